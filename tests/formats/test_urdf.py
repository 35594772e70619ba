import io
import math
import zipfile

import numpy as np
import pytest
import trimesh

import sample_files as samples
from spinscan.formats.read import read_model
from spinscan.formats.write import urdf_zip_bytes
from spinscan.schemas.limits import FILE_LIMITS
from spinscan.schemas.problems import InputError

URDF = """<?xml version="1.0"?>
<robot name="digger">
  <joint name="reach" type="prismatic">
    <parent link="mast"/><child link="arm"/><origin xyz="1 0 0"/><axis xyz="0 2 0"/><limit upper="0.5"/>
  </joint>
  <link name="world"/>
  <link name="base">
    <visual><geometry><!-- the hull --><box size="4 2 1"/></geometry><material name="red"/></visual>
    <collision><geometry><sphere radius="9"/></geometry></collision>
  </link>
  <link name="house"><collision><geometry><cylinder radius="1" length="3"/></geometry></collision></link>
  <link name="mast"><visual><origin xyz="0 0 1"/><geometry><sphere radius="0.5"/></geometry></visual></link>
  <link name="arm"><visual><geometry><mesh filename="MESH" scale="2 3 4"/></geometry></visual></link>
  <joint name="weld" type="fixed"><parent link="world"/><child link="base"/><origin xyz="0 0 0.5"/></joint>
  <joint name="slew" type="continuous">
    <parent link="base"/><child link="house"/><origin xyz="0 0 1"/><axis xyz="0 0 1"/>
  </joint>
  <joint name="bolt" type="fixed">
    <parent link="house"/><child link="mast"/><origin xyz="0 0 2" rpy="0 0 1.5707963267948966"/>
  </joint>
  <gazebo><sensor:camera name="undeclared prefix"/></gazebo>
</robot>"""
CUBE = trimesh.creation.box()


def zipped(urdf=URDF, mesh="../meshes/arm.stl", more=None):
    files = {
        "digger-main/urdf/digger.urdf": urdf.replace("MESH", mesh),
        "__MACOSX/digger-main/urdf/._digger.urdf": b"\0\5",
        "digger-main/meshes/arm.stl": CUBE.export(file_type="stl"),
        "digger-main/meshes/coarse/arm.stl": trimesh.creation.box([9, 9, 9]).export(file_type="stl"),
    }
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as out:
        for path, data in (files | (more or {})).items():
            out.writestr(path, data)
    return stream.getvalue()


@pytest.fixture
def load(tmp_path):
    def load(data):
        (tmp_path / "digger.zip").write_bytes(data)
        return read_model(tmp_path / "digger.zip")

    return load


def box_of(mesh):
    return np.round([mesh.vertices.min(axis=0), mesh.vertices.max(axis=0)], 6).tolist()


def test_fixed_joints_are_merged_and_parents_come_first(load):
    model = load(zipped())
    assert (model.root, list(model.links), model.units) == ("world", ["world", "house", "arm"], "m")
    assert box_of(model.links["world"]) == [[-2, -1, 0], [2, 1, 1]]
    assert box_of(model.links["house"]) == [[-1, -1, -1.5], [1, 1, 3.5]]
    slew, reach = model.joints
    assert (slew.kind, slew.parent, slew.lower, slew.upper) == ("revolute", "world", -math.pi, math.pi)
    assert slew.origin[:3, 3].tolist() == [0, 0, 1.5]
    assert (reach.kind, reach.parent, reach.lower, reach.upper) == ("prismatic", "house", 0, 0.5)
    assert np.allclose(reach.origin[:3], [[0, -1, 0, 0], [1, 0, 0, 1], [0, 0, 1, 2]])
    assert reach.axis.tolist() == [0, 1, 0]


@pytest.mark.parametrize(
    "mesh",
    [
        "../meshes/arm.stl",
        "package://digger/meshes/arm.stl",
        "file:///home/someone/digger/meshes/arm.stl",
        r"meshes\Arm.STL",
        "package://digger/meshes/arm%20one.dae",
    ],
)
def test_a_mesh_is_found_however_it_is_named(load, mesh):
    collada = trimesh.creation.box([100] * 3).export(file_type="dae")
    in_cm = collada.replace(b"</asset>", b'<unit name="cm" meter="0.01"/></asset>')
    model = load(zipped(mesh=mesh, more={"digger-main/meshes/arm one.dae": in_cm}))
    assert box_of(model.links["arm"]) == [[-1, -1.5, -2], [1, 1.5, 2]]


def test_a_joint_with_no_travel_is_fixed_where_it_stands(load):
    model = load(zipped(URDF.replace('upper="0.5"', 'lower="5" upper="5"')))
    assert [joint.name for joint in model.joints] == ["slew"]
    assert box_of(model.links["house"])[0][0] == -6.5
    assert "'reach'" in model.notes[0]


def test_what_is_written_reads_back(load):
    model = load(
        zipped(URDF.replace('"fixed"><parent link="world"/>', '"continuous"><parent link="world"/>'))
    )
    again = load(urdf_zip_bytes(model))
    assert (again.root, len(again.links["world"].triangles)) == ("world", 0)
    for name, mesh in model.links.items():
        assert np.array_equal(
            again.links[name].vertices[again.links[name].triangles], mesh.vertices[mesh.triangles]
        )
    for joint, read in zip(model.joints, again.joints, strict=True):
        for field, value in vars(joint).items():
            assert getattr(read, field) == pytest.approx(value, abs=1e-12)


def test_nothing_outside_the_zip_is_opened(load, tmp_path):
    (tmp_path / "outside.ply").write_bytes(samples.ply(*samples.TETRAHEDRON))
    with pytest.raises(InputError, match=r"outside\.ply' is not in the zip"):
        load(zipped(mesh=str(tmp_path / "outside.ply")))


def test_the_unpacked_size_is_limited(load, monkeypatch):
    monkeypatch.setattr(FILE_LIMITS, "unpacked_bytes", len(URDF) + 100)
    with pytest.raises(InputError, match="unpacked bytes, and the limit"):
        load(zipped())


BAD = {
    "mimic joint": zipped(URDF.replace("<limit", '<mimic joint="slew"/><limit')),
    "is planar": zipped(URDF.replace("continuous", "planar")),
    "is floating": zipped(URDF.replace("continuous", "floating")),
    "several URDFs": zipped(more={"other.urdf": URDF}),
    "not valid XML": zipped(URDF[: URDF.index('<joint name="bolt"')]),
    "no <robot>": zipped("<sdf/>"),
    "XML: line": zipped(""),
    "macros": zipped(URDF.replace("<gazebo>", '<xacro:wheel side="left"/><gazebo>')),
    "incomplete or wrong": zipped(URDF.replace('xyz="1 0 0"', 'xyz="${reach} 0 0"')),
    "no <limit>": zipped(URDF.replace('<limit upper="0.5"/>', "")),
    "no direction": zipped(URDF.replace("0 2 0", "0 0 0")),
    "not a finite": zipped(URDF.replace("2 3 4", "2 nan 4")),
    "'hull', which is not there": zipped(URDF.replace('<parent link="base"', '<parent link="hull"')),
    "form a loop": zipped(URDF.replace('<parent link="base"', '<parent link="arm"')),
    "one tree": zipped(URDF.replace("<gazebo>", '<link name="spare"/><gazebo>')),
    "arm.stl: the file is cut short": zipped(
        more={"digger-main/meshes/arm.stl": CUBE.export(file_type="stl")[:-9]}
    ),
    "no table of contents": zipped()[:-40],
    "not a zip": URDF.encode(),
}


@pytest.mark.parametrize("cause", BAD)
def test_a_bad_model_is_refused_with_its_cause(load, cause):
    with pytest.raises(InputError, match=rf"^digger\.zip: .*{cause}"):
        load(BAD[cause])


def test_a_zip_is_no_scene(read):
    with pytest.raises(InputError, match=r"digger\.zip: a URDF is read only as a model"):
        read("digger.zip", zipped())
