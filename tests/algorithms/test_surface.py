"""Spin images, voting, ICP, symmetries and stacks."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import KDTree

from spinscan.formats.types import Mesh, PointCloud
from spinscan.geometry.icp import align
from spinscan.geometry.meshes import merge, moved
from spinscan.geometry.neighbours import build_grid
from spinscan.geometry.transforms import apply, random_rotations, rigid, rotation_about
from spinscan.schemas.problems import InputError
from spinscan.simulate.objects import machine_parts
from spinscan.simulate.shapes import box, ellipsoid, rod
from spinscan.surface import spin
from spinscan.surface.consistency import enrol_voters, poses_from_turns, vote
from spinscan.surface.stack import Stack, build_stack

seeds = st.integers(0, 10_000)
PARTS = machine_parts()


@pytest.fixture(scope="module")
def bracket():
    return build_stack(PARTS["bracket"])


def posed(pose, points, normals):
    return apply(pose, points).astype(np.float32), (normals @ pose[:3, :3].T).astype(np.float32)


def in_file(stack):
    return posed(np.linalg.inv(stack.frame.to_stack), stack.surface.points, stack.surface.normals)


@given(seeds)
def test_spin_images_match_their_definition(seed):
    rng = np.random.default_rng(seed)
    points = rng.uniform(-6, 6, (200, 3)).astype(np.float32)
    normals = random_rotations(rng, 200)[:, 0].astype(np.float32)
    offsets = points - points[0]
    near = (np.linalg.norm(offsets, axis=1) <= spin.RADIUS) & (normals @ normals[0] > spin.MIN_COSINE)
    alpha, beta = np.linalg.norm(np.cross(offsets[near], normals[0]), axis=1), offsets[near] @ normals[0]

    def tents(values, low, count):
        centres = np.linspace(low, spin.RADIUS, count)
        return np.maximum(1 - np.abs(values[:, None] - centres) / (centres[1] - centres[0]), 0)

    bins = tents(alpha, 0, spin.ALPHA_BINS).T @ tents(beta, -spin.RADIUS, spin.BETA_BINS)
    image = spin.spin_images(points[:1], normals[:1], build_grid(points, 8.0), points, normals)[0]
    np.testing.assert_allclose(image**2, bins.ravel() / bins.sum(), atol=1e-3)


@given(seeds)
def test_best_matches_are_the_best_of_each_quarter(seed):
    rng = np.random.default_rng(seed)
    scene, model = rng.random((300, 24), np.float32), rng.random((24, 400), np.float32)
    likeness = scene @ model
    found = np.take_along_axis(likeness, spin.best_matches(scene, model)[0], axis=1)
    np.testing.assert_allclose(found, likeness.reshape(300, 4, 100).max(axis=2), rtol=1e-3)


@given(seeds)
def test_true_correspondences_vote_for_the_true_pose(bracket, seed):
    rng = np.random.default_rng(seed)
    true = rigid(random_rotations(rng, 1)[0], rng.uniform(-50, 50, 3))
    model = bracket.keys.points.copy(), bracket.keys.normals.copy()
    scene = posed(true, *model)
    voters = enrol_voters(*scene, build_grid(scene[0], 8.0), *scene)
    turns, _ = vote(
        bracket.turns, voters, np.repeat(np.arange(len(model[0]), dtype=np.int32), 2).reshape(-1, 2)
    )
    residual_turns = (poses_from_turns(scene, model, turns) @ true)[:, :3, :3]
    assert np.mean(np.trace(residual_turns, axis1=1, axis2=2) > 1 + 2 * np.cos(np.radians(12))) > 0.9


@given(seeds)
def test_icp_recovers_a_small_motion(bracket, seed):
    rng = np.random.default_rng(seed)
    true = rigid(rotation_about(rng.normal(size=3), 0.12), rng.uniform(-0.6, 0.6, 3))
    points, normals = posed(true, bracket.surface.points[:300], bracket.surface.smooth[:300])
    pose = np.eye(4)
    align(bracket.surface, points, normals, True, np.arange(300, dtype=np.int32), pose, (2.4, 0.6), 20, 0.0)
    assert np.abs(apply(pose, points) - bracket.surface.points[:300]).max() < 0.1
    np.testing.assert_allclose(pose[:3, :3] @ pose[:3, :3].T, np.eye(3), atol=1e-9)


def test_the_closest_point_grid_matches_a_kd_tree(bracket):
    surface = bracket.surface
    cells = np.argwhere(surface.nearest >= 0)[::37]
    centres = surface.corner + (cells + 0.5) * 0.4
    gaps = np.linalg.norm(surface.points[surface.nearest[tuple(cells.T)]] - centres, axis=1)
    np.testing.assert_allclose(gaps, KDTree(surface.points).query(centres)[0], atol=1e-3)


@pytest.mark.parametrize(
    ("mesh", "order", "free_axes"),
    [
        (PARTS["bracket"], 1, 0),
        (PARTS["bearing-block"], 2, 0),
        (PARTS["gear"], 9, 0),
        (PARTS["funnel"], 1, 1),
        (box((0, 0, 0), (1, 2, 3)), 4, 0),
        (box((0, 0, 0), (1, 1, 1)), 24, 0),
        (rod((0, 0, 0), (0, 0, 3), 1, sides=48), 2, 1),
        (ellipsoid((0, 0, 0), (1, 1, 1)), 1, 3),
    ],
    ids=["bracket", "bearing-block", "gear", "funnel", "brick", "cube", "cylinder", "ball"],
)
def test_symmetries(mesh, order, free_axes):
    turned = moved(mesh, rigid(random_rotations(np.random.default_rng(1), 1)[0], (5, 6, 7)))
    symmetries = build_stack(turned).symmetries
    assert (len(symmetries.exact), len(symmetries.free_axes)) == (order, free_axes)


def test_samples_lie_outside_and_face_out_whatever_the_winding_and_inner_faces():
    mesh = merge([box((-1, -1, -1), (1, 1, 1)), box((-0.9, -0.9, -0.9), (0.9, 0.9, 0.9))])
    flipped = np.random.default_rng(0).random((len(mesh.triangles), 1)) < 0.5
    stack = build_stack(Mesh(mesh.vertices, np.where(flipped, mesh.triangles[:, ::-1], mesh.triangles)))
    points, normals = in_file(stack)
    np.testing.assert_allclose((points * normals).sum(axis=1) * stack.step, 1, atol=1e-3)


def test_a_stack_survives_as_arrays_and_is_the_same_each_time(bracket):
    again = Stack.from_arrays(build_stack(PARTS["bracket"]).to_arrays()).to_arrays()
    for name, array in bracket.to_arrays().items():
        np.testing.assert_array_equal(array, again[name])


@pytest.mark.parametrize(
    "model",
    [
        PointCloud(np.eye(3)),
        PointCloud(np.ones((100, 3))),
        PointCloud(np.linspace((0, 0, 0), (1, 2, 3), 500)),
        Mesh(np.linspace((0, 0, 0), (1, 2, 3), 3), np.array([[0, 1, 2]])),
    ],
    ids=["three points", "one point", "a line", "a flat triangle"],
)
def test_a_model_with_no_surface_is_refused(model):
    with pytest.raises(InputError, match="no surface"):
        build_stack(model)
