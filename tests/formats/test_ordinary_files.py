import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal

import sample_files as samples
from spinscan.formats.depth import unproject
from spinscan.formats.types import Mesh, PointCloud
from spinscan.formats.write import ply_bytes

POINTS, FACES = samples.TETRAHEDRON
clouds = arrays(float, st.tuples(st.integers(1, 20), st.just(3)), elements=st.floats(-1e7, 1e7).filter(bool))


@given(clouds, st.sampled_from(samples.PLY_ENCODINGS), st.sampled_from(["\n", "\r\n", "\r"]))
def test_ply_keeps_every_digit(read, points, encoding, newline):
    assert_array_equal(read("a.PLY", samples.ply(points, encoding=encoding, newline=newline)).points, points)


@given(clouds, st.sampled_from(samples.PCD_ENCODINGS), st.sampled_from(["\n", "\r\n"]))
def test_pcd_keeps_every_digit(read, points, encoding, newline):
    assert_array_equal(read("a.pcd", samples.pcd(points, encoding, newline=newline)).points, points)


@given(clouds)
def test_written_clouds_read_back(read, points):
    cloud = read("a.ply", ply_bytes(PointCloud(points, normals=-points)))
    assert_array_equal([cloud.points, cloud.normals], [points, -points])


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_binary_ply_may_start_with_a_line_feed(read, newline):
    x = np.frombuffer(b"\n\0\0\0\0\0\xf0?", "<f8")[0]
    assert read("a.ply", samples.ply([[x, 2, 3]], newline=newline)).points.tolist() == [[x, 2, 3]]


MESHES = {
    **{f"{encoding}.ply": samples.ply(POINTS, FACES, encoding) for encoding in samples.PLY_ENCODINGS},
    "written.ply": ply_bytes(Mesh(POINTS, np.array(FACES))),
    "binary.STL": samples.binary_stl(POINTS, FACES),
    "text.stl": samples.text_stl(POINTS, FACES),
    "shouting.stl": samples.text_stl(POINTS, FACES).upper().replace(b"\n", b"\r\n"),
    "two-solids.stl": samples.text_stl(POINTS, FACES[:1]) + samples.text_stl(POINTS, FACES[1:]),
    "plain.obj": samples.obj(POINTS, FACES),
    "notepad.obj": b"\xef\xbb\xbf" + samples.obj(POINTS, FACES).replace(b"\n", b"\r\n").replace(b" ", b"\t"),
    "commas.obj": samples.obj(POINTS, FACES).replace(b".", b","),
    "relative.obj": b"".join(samples.obj(POINTS[face], []) + b"f -3//1 -2//1 \\\n -1//1\n" for face in FACES),
}


@pytest.mark.parametrize("name", MESHES)
def test_every_mesh_format_gives_the_same_triangles(read, name):
    mesh = read(name, MESHES[name])
    assert_array_equal(mesh.vertices[mesh.triangles], POINTS[FACES])
    assert not mesh.notes


@pytest.mark.parametrize("encoding", samples.PLY_ENCODINGS)
def test_a_concave_polygon_keeps_its_area_beside_a_triangle(read, encoding):
    corner = [[2, 1, 0], [1, 1, 0], [1, 2, 0], [0, 2, 0], [0, 0, 0], [2, 0, 0], [0, 0, 1]]
    mesh = read("a.ply", samples.ply(corner, [[0, 1, 2, 3, 4, 5], [4, 5, 6]], encoding))
    a, b, c = mesh.vertices[mesh.triangles].transpose(1, 0, 2)
    assert np.linalg.norm(np.cross(b - a, c - a), axis=1).sum() / 2 == pytest.approx(3 + 1)


def test_nan_and_a_pile_of_zeros_are_dropped_and_noted(read):
    cloud = read(
        "a.pcd", samples.pcd([[1, 2, 3], [np.nan, 0, 1], [0, 0, 0], [0, 0, 0], [4, 0, np.inf]], "ascii")
    )
    assert cloud.points.tolist() == [[1, 2, 3]]
    assert cloud.dropped == {"non_finite": 2, "zero": 2}
    assert len(cloud.notes) == 2


def test_one_point_at_the_origin_stays(read):
    assert len(read("a.ply", samples.ply([[0, 0, 0], [1, 1, 1]])).points) == 2


def test_triangles_with_nan_corners_go(read):
    mesh = read("a.ply", samples.ply([*POINTS[:3], [np.nan] * 3], FACES))
    assert_array_equal(mesh.vertices[mesh.triangles], POINTS[FACES[:1]])
    assert mesh.dropped == {"non_finite": 3}


def test_pcd_viewpoint_is_kept_but_not_applied(read):
    assert read("a.pcd", samples.pcd(POINTS)).viewpoint is None
    cloud = read("a.pcd", samples.pcd(POINTS, viewpoint="1 2 3 0 1 0 0"))
    assert cloud.viewpoint.tolist() == [1, 2, 3]
    assert_array_equal(cloud.points, POINTS)


@pytest.mark.parametrize("skew", [0, 3])
def test_depth_pixels_project_back_to_where_they_were(read, skew):
    K = np.array([[500, skew, 3.5], [0, 480, 2.0], [0, 0, 1]])
    depth = np.random.default_rng(0).integers(500, 60000, (5, 8)).astype(np.uint16)
    depth[1, 2], depth[3, 4] = 0, 65535
    cloud = read("d.png", samples.png(depth), K=K, depth_scale=0.001, units="m")
    rows, columns = np.nonzero((depth > 0) & (depth < 65535))
    assert_allclose(cloud.points @ K.T / cloud.points[:, 2:], np.c_[columns, rows, np.ones(38)], atol=1e-9)
    assert_allclose(cloud.points[:, 2], depth[rows, columns] / 1000)
    assert (cloud.units, cloud.viewpoint.tolist()) == ("m", [0, 0, 0])


def test_float_depth_skips_nan_and_infinity():
    cloud = unproject(np.array([[np.nan, 2.0, np.inf, -1.0]], np.float32), np.eye(3), 1.0, None)
    assert cloud.points.tolist() == [[2, 0, 2]]
