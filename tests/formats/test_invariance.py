"""How a scan or a model was saved does not change the pose."""

import gzip

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import sample_files as samples
from spinscan.formats.read import read_model
from spinscan.formats.types import Mesh, PointCloud
from spinscan.formats.write import las_bytes, ply_bytes
from spinscan.geometry.meshes import merge
from spinscan.geometry.sampling import cloud_from_mesh
from spinscan.geometry.transforms import apply
from spinscan.recognition.pipeline import recognize
from spinscan.schemas.units import METRES
from spinscan.simulate.objects import machine_parts
from spinscan.simulate.scenes import World, upright
from spinscan.simulate.sensor import RangeSensor, camera_at, direction
from spinscan.simulate.shapes import box, diameter
from spinscan.surface.library import LibraryModel, build_model

PART = machine_parts()["bracket"]
TOLERANCE = 0.01 * diameter(PART)

# Those that keep double precision, and so may lie anywhere.
ANYWHERE = {
    "a.ply": lambda points: ply_bytes(PointCloud(points)),
    "a.pcd": lambda points: samples.pcd(points, "binary_compressed"),
    "a.csv.gz": lambda points: gzip.compress(b"Z Y X\n" + samples.text_rows(points[:, ::-1]).encode(), 1),
    "a.npy": samples.npy,
    "a.laz": las_bytes,
}
NEAR_THE_ORIGIN = {
    "a.bin": lambda points: np.c_[points, np.ones(len(points))].astype("<f4").tobytes(),
    "a.e57": lambda points: samples.e57((points, {})),
}
MODELS = {
    "a.stl": samples.binary_stl,
    "a.obj": samples.obj,
    "a.off": samples.off,
    "a.glb": samples.glb,
    "a.ply": samples.ply,
}
few = settings(max_examples=3, phases=[Phase.generate])


@pytest.fixture(scope="module")
def scan():
    rng, world = np.random.default_rng(0), World(0.3)
    world.drop(rng, PART, upright(rng), "part", spread=0.3)
    world.add_ground(rng, size=1)
    return world.scan(rng, RangeSensor(0.3), [camera_at(direction(40, 50), (0, 0, 0), 0.35, (120, 150))])


@pytest.fixture(scope="module")
def library():
    return [LibraryModel("part", build_model(PART), "m")]


def placed(scene, models, metres=1):
    """The part's vertices where they are found, in metres."""
    [match] = recognize(scene, models).matches
    return apply(np.array(match.T_scene_model), PART.vertices / metres) * metres


@pytest.fixture(scope="module")
def plain(scan, library):
    cloud, [truth] = scan
    vertices = placed(PointCloud(cloud.points, viewpoint=cloud.viewpoint, units="m"), library)
    assert np.abs(vertices - apply(truth.T_scene_model, PART.vertices)).max() < TOLERANCE
    return vertices


@pytest.mark.parametrize("name", ANYWHERE | NEAR_THE_ORIGIN)
@few
@given(st.integers(0, 2**32))
def test_format_unit_origin_order_and_duplicates_of_the_scene(read, scan, library, plain, name, seed):
    rng, cloud = np.random.default_rng([seed, *name.encode()]), scan[0]
    unit = rng.choice(["cm", "mm", "in"] if name == "a.laz" else list(METRES))  # its steps are 0.001
    origin = rng.uniform(-1, 1, 3) * (5e6 if name in ANYWHERE else 5)
    points = rng.permutation(cloud.points.repeat(rng.integers(1, 4), axis=0))
    scene = read(name, (ANYWHERE | NEAR_THE_ORIGIN)[name]((points + origin) / METRES[unit]), units=str(unit))
    scene = PointCloud(scene.points, viewpoint=(cloud.viewpoint + origin) / METRES[unit], units=scene.units)
    assert np.abs(placed(scene, library, METRES[unit]) - origin - plain).max() < TOLERANCE


@pytest.mark.parametrize("name", MODELS)
@few
@given(st.integers(0, 2**32))
def test_format_unit_winding_and_inner_faces_of_the_model(saved, scan, plain, name, seed):
    rng, cloud = np.random.default_rng([seed, *name.encode()]), scan[0]
    # Shells inside the base plate, with more area than the outside has.
    low, high = np.array([[0.002, 0.002, 0.002], [0.118, 0.078, 0.008]]) + PART.vertices.min(axis=0)
    mesh = merge([PART, *(box(low + k * (high - low) / 40, high - k * (high - low) / 40) for k in range(8))])
    flipped = rng.random(len(mesh.triangles)) < rng.choice([0.5, 1])
    triangles = rng.permutation(np.where(flipped[:, None], mesh.triangles[:, ::-1], mesh.triangles))
    unit = str(rng.choice(list(METRES)))
    model = read_model(saved(MODELS[name](mesh.vertices / METRES[unit], triangles.tolist())), name=name)
    assert isinstance(model, Mesh)
    scene = PointCloud(cloud.points, viewpoint=cloud.viewpoint, units="m")
    assert np.abs(placed(scene, [LibraryModel("part", build_model(model), unit)]) - plain).max() < TOLERANCE


@pytest.mark.parametrize("spoil", [0, np.nan, -7], ids=["zero", "NaN", "inward and long"])
def test_the_normals_of_a_cloud_model(read, scan, plain, spoil):
    whole, cloud = cloud_from_mesh(PART, 20_000), scan[0]
    outward = whole.points - whole.points.mean(axis=0) if whole.normals is None else whole.normals
    model = build_model(read("a.ply", ply_bytes(PointCloud(whole.points, spoil * outward))))
    scene = PointCloud(cloud.points, viewpoint=cloud.viewpoint, units="m")
    assert np.abs(placed(scene, [LibraryModel("part", model, "m")]) - plain).max() < 2 * TOLERANCE
