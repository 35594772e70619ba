"""Formats that place their parts: E57, glTF and STEP."""

import sys

import numpy as np
import pye57
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pye57 import libe57

import sample_files as samples
from spinscan.schemas.problems import InputError

POINTS, FACES = samples.TETRAHEDRON
QUARTER_TURN = [0.5**0.5, 0, 0, 0.5**0.5]
TURNED = POINTS[:, [1, 0, 2]] * [-1, 1, 1]
STATIONS = np.array([[500_000.001, 5_400_000.002, 300], [500_020, 5_400_000, 301]])


def test_e57_scans_are_posed_and_keep_their_stations(read):
    raw = np.vstack([[9, 9, 9], np.zeros((2, 3)), POINTS])
    first = {"rotation": QUARTER_TURN, "translation": STATIONS[0], "invalid": [2, 0, 0, 0, 0, 0, 0]}
    cloud = read("a.e57", samples.e57((raw, first), (POINTS, {"translation": STATIONS[1]})))
    assert_allclose(cloud.points, np.vstack([TURNED + STATIONS[0], POINTS + STATIONS[1]]), rtol=0, atol=1e-8)
    assert_array_equal(cloud.stations[cloud.station], STATIONS.repeat(4, axis=0))
    assert (cloud.viewpoint, cloud.units, cloud.dropped) == (None, "m", {"invalid": 1, "zero": 2})


def test_one_e57_station_is_the_viewpoint(read):
    assert_array_equal(
        read("a.E57", samples.e57((POINTS, {"translation": STATIONS[0]}))).viewpoint, STATIONS[0]
    )
    assert read("a.e57", samples.e57((POINTS, {}))).viewpoint is None


def posed_e57(path, columns, pose):
    """With just these fields and parts of a pose, where pye57's own writer would add the rest."""
    with pye57.E57(str(path), "w") as file:
        image = file.image_file

        def structure(children):
            node = libe57.StructureNode(image)
            for name, child in children.items():
                node.set(
                    name, structure(child) if isinstance(child, dict) else libe57.FloatNode(image, child)
                )
            return node

        scan = structure({"pose": pose})
        points = libe57.CompressedVectorNode(
            image, structure(dict.fromkeys(columns, 0.0)), libe57.VectorNode(image, True)
        )
        scan.set("points", points)
        file.data3d.append(scan)
        arrays, buffers = file.make_buffers(list(columns), len(POINTS))
        for name, values in columns.items():
            arrays[name][:] = values
        writer = points.writer(buffers)
        writer.write(len(POINTS))
        writer.close()
    return path.read_bytes()


def test_an_e57_pose_may_lack_a_part_and_its_points_be_spherical(read, tmp_path):
    (x, y, z), ranges = POINTS.T, np.linalg.norm(POINTS, axis=1)
    cartesian = {"cartesianX": x, "cartesianY": y, "cartesianZ": z}
    turn = {"rotation": {"x": 0.0, "y": 0.0, "z": 0.5**0.5, "w": 0.5**0.5}}
    assert_allclose(read("a.e57", posed_e57(tmp_path / "a", cartesian, turn)).points, TURNED, atol=1e-9)

    angles = {"sphericalAzimuth": np.arctan2(y, x), "sphericalElevation": np.arcsin(z / ranges)}
    shift = {"translation": {"z": 3.0, "y": 2.0, "x": 1.0}}
    cloud = read("a.e57", posed_e57(tmp_path / "b", {"sphericalRange": ranges, **angles}, shift))
    assert_allclose(cloud.points - [1, 2, 3], POINTS, atol=1e-9)


def test_a_cut_or_damaged_e57_is_refused(read):
    data = samples.e57((POINTS, {}))
    for bad, code in ((data[:-1024], "truncated-file"), (data[:99] + b"?" + data[100:], "malformed-file")):
        with pytest.raises(InputError) as caught:
            read("a.e57", bad)
        assert caught.value.code == code


def test_gltf_nodes_and_instances_are_placed(read):
    nodes = [
        {"translation": [10, 0, 0], "children": [1, 2]},
        {"mesh": 0, "scale": [2, 2, 2]},
        {"mesh": 0, "rotation": np.roll(QUARTER_TURN, -1).tolist()},
    ]
    mesh = read("a.glb", samples.glb(POINTS, FACES, nodes=nodes))
    corners = mesh.vertices[mesh.triangles].reshape(-1, 3) - [10, 0, 0]
    expected = np.vstack([(2 * POINTS)[FACES], TURNED[FACES]]).reshape(-1, 3)
    assert sorted(corners.round(9).tolist()) == sorted(expected.tolist())
    assert mesh.units == "m"


def test_gltf_that_cannot_be_read_whole_is_refused(read, tmp_path):
    (tmp_path / "outside.bin").write_bytes(samples.glb(POINTS, FACES)[-96:])
    outside = [{"byteLength": 96, "uri": str(tmp_path / "outside.bin")}]
    with pytest.raises(InputError, match="in another file"):
        read("a.glb", samples.glb(POINTS, FACES, buffers=outside))
    with pytest.raises(InputError, match="KHR_draco_mesh_compression"):
        read("a.glb", samples.glb(POINTS, FACES, extensionsUsed=["KHR_draco_mesh_compression"]))
    with pytest.raises(InputError, match="cut short"):
        read("a.glb", samples.glb(POINTS, FACES)[:-4])


BALL = """
APPLICATION_CONTEXT('')
PRODUCT_CONTEXT('',#1,'')
PRODUCT('ball','ball','',(#2))
PRODUCT_DEFINITION_FORMATION('','',#3)
PRODUCT_DEFINITION_CONTEXT('',#1,'design')
PRODUCT_DEFINITION('','',#4,#5)
PRODUCT_DEFINITION_SHAPE('','',#6)
(LENGTH_UNIT()NAMED_UNIT(*)SI_UNIT(.MILLI.,.METRE.))
(NAMED_UNIT(*)PLANE_ANGLE_UNIT()SI_UNIT($,.RADIAN.))
(GEOMETRIC_REPRESENTATION_CONTEXT(3)GLOBAL_UNIT_ASSIGNED_CONTEXT((#8,#9))REPRESENTATION_CONTEXT('',''))
CARTESIAN_POINT('',(0.,0.,0.))
AXIS2_PLACEMENT_3D('',#11,$,$)
SPHERICAL_SURFACE('',#12,5.)
CARTESIAN_POINT('',(0.,0.,-5.))
VERTEX_POINT('',#14)
VERTEX_LOOP('',#15)
FACE_BOUND('',#16,.T.)
ADVANCED_FACE('',(#17),#13,.T.)
CLOSED_SHELL('',(#18))
MANIFOLD_SOLID_BREP('',#19)
ADVANCED_BREP_SHAPE_REPRESENTATION('',(#12,#20),#10)
SHAPE_DEFINITION_REPRESENTATION(#7,#21)
"""


def step_ball(more=""):
    """Of radius 5, drawn in millimetres."""
    entities = (BALL + more).split()
    header = "FILE_DESCRIPTION((''),'2;1');FILE_NAME('','',(''),(''),'','','');"
    header += "FILE_SCHEMA(('AUTOMOTIVE_DESIGN'));"
    body = "".join(f"#{number}={entity};\n" for number, entity in enumerate(entities, 1))
    return f"ISO-10303-21;\nHEADER;{header}ENDSEC;\nDATA;\n{body}ENDSEC;\nEND-ISO-10303-21;\n".encode()


def test_step_arrives_in_metres_and_says_so(read):
    mesh = read("ball.STP", step_ball())
    assert_allclose(np.linalg.norm(mesh.vertices, axis=1), 0.005, rtol=1e-5)
    assert mesh.units == "m"


def test_step_opens_no_other_file(read):
    with pytest.raises(InputError, match="refers to other files"):
        read("a.step", step_ball("DOCUMENT_FILE('part.stp','','',$,'',$)"))


def test_step_without_its_extra_gives_the_install_line(read, monkeypatch):
    monkeypatch.setitem(sys.modules, "cascadio", None)
    with pytest.raises(InputError, match=r"pip install '\.\[step\]'"):
        read("a.step", step_ball())
