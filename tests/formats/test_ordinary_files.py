import gzip
import struct
import subprocess
import sys

import lzf
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal

import sample_files as samples
from spinscan.formats import words
from spinscan.formats.depth import unproject
from spinscan.formats.types import Mesh, PointCloud
from spinscan.formats.write import las_bytes, ply_bytes
from spinscan.schemas.layout import CloudLayout
from spinscan.schemas.problems import InputError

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
    "textured.obj": b"mtllib /no/such.mtl\nvt 0 1 # a\n  g part\n"
    + samples.obj(POINTS, []).replace(b"\n", b" 1 0 0\n")
    + "".join(f"f {a}/1/ {b}/1/1 {c}//1\n" for a, b, c in np.add(FACES, 1)).encode(),
    "powershell.obj": samples.obj(POINTS, FACES).decode().encode("utf-16"),
    "plain.off": samples.off(POINTS, FACES),
    "modelnet.OFF": samples.off(POINTS, FACES).replace(b"OFF\n", b"OFF"),
    "coloured.off": b"# a part\nCOFF\n\n4 4 0\n"
    + samples.off(POINTS, FACES)[10:].replace(b"\n", b" 0.5 0 1\n"),
    "a.glb": samples.glb(POINTS, FACES),
    "packed.Stl.GZ": gzip.compress(samples.binary_stl(POINTS, FACES)),
    "unpacked-by-a-browser.stl.gz": samples.binary_stl(POINTS, FACES),
    "commas.obj": samples.obj(POINTS, FACES).replace(b".", b","),
    "commas.ply": samples.ply(POINTS, FACES, "ascii").replace(b".", b","),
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


@pytest.mark.parametrize("encoding", ["binary", "binary_compressed"])
def test_an_organised_pcd_from_ros_is_read_whole(read, encoding):
    """Two rows of two points, one of them NaN, with padding before and after the intensity."""
    header = (
        "FIELDS x y z _ intensity _\nSIZE 4 4 4 1 4 1\nTYPE F F F U F U\nCOUNT 1 1 1 4 1 4\n"
        f"WIDTH 2\nHEIGHT 2\nPOINTS 4\nDATA {encoding}\n"
    )
    rows = np.c_[POINTS, np.full((4, 3), 7)].astype("<f4")
    rows[1, :3] = np.nan
    packed = lzf.compress(rows.T.tobytes(), 200)
    body = rows.tobytes() if encoding == "binary" else struct.pack("<II", len(packed), rows.nbytes) + packed
    cloud = read("a.pcd", header.encode() + body)
    assert_array_equal(cloud.points, POINTS[[0, 2, 3]])
    assert cloud.dropped == {"non_finite": 1}


def test_pcd_viewpoint_is_kept_but_not_applied(read):
    assert read("a.pcd", samples.pcd(POINTS)).viewpoint is None
    cloud = read("a.pcd", samples.pcd(POINTS, viewpoint="1 2 3 0 1 0 0"))
    assert cloud.viewpoint.tolist() == [1, 2, 3] and "VIEWPOINT" in cloud.notes[0]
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


@pytest.mark.parametrize("dtype", [np.uint16, np.float32])
def test_depth_may_be_a_tiff_or_an_array(read, dtype):
    depth = np.full((20, 20), 2, dtype)
    depth[0, 0] = 0
    expected = unproject(depth, np.eye(3), 1.0).points
    tiff = samples.written(lambda out: tifffile.imwrite(out, depth, compression="lzw"))
    for name, data in (("d.TIF", tiff), ("d.npy", samples.npy(depth))):
        assert_array_equal(read(name, data, K=np.eye(3), depth_scale=1.0).points, expected)


SWEEP = np.random.default_rng(0).uniform([-50, -50, -2], [50, 50, 1], (1200, 3)).round(2).astype(np.float32)


def sweep(width):
    extras = np.random.default_rng(1).integers(0, 32, (len(SWEEP), width - 3))
    return np.c_[SWEEP, extras].astype("<f4").tobytes()


CLOUDS = {
    "kitti.bin": sweep(4),
    "nuscenes.PCD.bin.gz": gzip.compress(sweep(5)),
    "rows.npy": samples.npy(SWEEP),
    "coloured.npy": samples.npy(np.c_[SWEEP, SWEEP].astype(">f8")),
    "columns.npy": samples.npy(SWEEP.T.copy()),
    "organised.npy": samples.npy(SWEEP.reshape(30, 40, 3)),
    "batch.npy": samples.npy(SWEEP[None]),
    "records.npy": samples.npy(np.rec.fromarrays(SWEEP.T[::-1], names="Z,Y,X")),
    "a.laz.gz": gzip.compress(las_bytes(SWEEP.astype(float))),
    "a.e57.gz": gzip.compress(samples.e57((SWEEP.astype(float), {}))),
    "a.off": samples.off(SWEEP, []),
    "a.ply": samples.ply(SWEEP),
    "text.ply": samples.ply(SWEEP, encoding="ascii", newline="\r\n"),
    "text.pcd": samples.pcd(SWEEP, "ascii"),
    "a.obj": samples.obj(SWEEP, []),
}


@pytest.mark.parametrize("name", CLOUDS)
def test_every_cloud_format_gives_the_same_points(read, as_if_large, name):
    cloud = read(name, CLOUDS[name])
    assert_allclose(cloud.points, SWEEP, atol=1e-5)
    assert (
        cloud.points.dtype == np.float64 and cloud.points.flags.writeable and cloud.points.flags.c_contiguous
    )


def test_large_meshes_read_as_small_ones_do(read, as_if_large, monkeypatch):
    monkeypatch.setattr(words, "BLOCK_BYTES", 50)
    for name, data in MESHES.items():
        mesh = read(name, data)
        assert_array_equal(mesh.vertices[mesh.triangles], POINTS[FACES], name)


@pytest.mark.parametrize("place", [0, 650, 1198])
@pytest.mark.parametrize("value", [np.nan, -np.inf, 0])
def test_no_block_escapes_the_checks(read, as_if_large, place, value):
    points = SWEEP.copy()
    points[place : place + 2] = value
    for dtype in (np.float32, np.float64):
        assert len(read("a.npy", samples.npy(points.astype(dtype))).points) == len(SWEEP) - 2


@pytest.mark.parametrize("width", [3, 5, 6])
def test_a_bin_of_another_width_is_not_read_as_garbage(read, width):
    with pytest.raises(InputError, match=f"groups of {width},"):
        read("a.bin", sweep(width))
    cloud = read("a.bin", sweep(width), layout=CloudLayout(floats_per_point=width))
    assert_array_equal(cloud.points, SWEEP)
    assert f"{width} float32 values" in cloud.notes[0]


def test_float32_too_coarse_for_its_points_gets_a_warning(read):
    utm = SWEEP + np.array([500_000, 5_400_000, 0])
    assert "steps of 0.5" in read("a.npy", samples.npy(utm.astype(np.float32))).notes[0]
    for fine in (utm, SWEEP, SWEEP + np.float32(5000)):
        assert not read("a.npy", samples.npy(fine)).notes


def test_text_declared_as_float_keeps_its_digits(read):
    data = samples.ply([[500_000.001, 5_400_000.002, 3]], encoding="ascii").replace(b"double", b"float")
    assert read("a.ply", data).points.tolist() == [[500_000.001, 5_400_000.002, 3]]


def test_uncompressed_bytes_may_be_labelled_compressed(read):
    header = b"FIELDS x y z\nPOINTS 1200\nDATA binary_compressed\n" + np.array([14400] * 2, "<u4").tobytes()
    assert_array_equal(read("a.pcd", header + SWEEP.T.tobytes()).points, SWEEP)


def test_no_point_is_dropped_for_its_normal(read):
    normals = np.array([[0, 0, 0], [np.nan, 0, 0], [0, 0, 5], [0, 0, -1]])
    assert_array_equal(read("a.ply", ply_bytes(PointCloud(POINTS, normals))).points, POINTS)


def test_importing_the_readers_imports_no_heavy_library():
    code = "import sys, spinscan.formats.read, spinscan.formats.volumes; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not loaded & {
        "laspy",
        "numba",
        "polars",
        "pydicom",
        "pye57",
        "pyproj",
        "scipy",
        "tifffile",
        "trimesh",
    }
