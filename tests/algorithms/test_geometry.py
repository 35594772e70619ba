"""Each geometry kernel against a plain reference."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import KDTree

from spinscan.formats.depth import unproject
from spinscan.geometry.cells import voxel_means
from spinscan.geometry.neighbours import ball, build_grid, point_spacing, thin
from spinscan.geometry.normals import voxelise
from spinscan.geometry.orientation import outward_signs
from spinscan.geometry.planes import find_planes
from spinscan.geometry.range_image import build_range_image, hidden_share
from spinscan.geometry.rendering import render_depth
from spinscan.geometry.threads import parallel_map
from spinscan.geometry.transforms import random_rotations, spread_directions

seeds = st.integers(0, 10_000)


def scatter(seed, count=400, size=10):
    return np.random.default_rng(seed).uniform(-size, size, (count, 3)).astype(np.float32)


@given(seeds, st.floats(0.5, 8))
def test_voxel_means_match_grouping_by_floor(seed, size):
    points = scatter(seed)
    _, labels = np.unique(np.floor(points.astype(float) * (1 / size)), axis=0, return_inverse=True)
    expected = np.array([points[labels == label].mean(axis=0) for label in range(labels.max() + 1)])
    means = voxel_means(points, size)
    assert len(means) == len(expected)
    assert KDTree(means).query(expected)[0].max() < 1e-4


@given(seeds, st.floats(0.5, 9), st.floats(2, 8))
def test_ball_matches_a_kd_tree(seed, radius, cell):
    points, centre, found = scatter(seed), scatter(seed + 1, 1)[0].tolist(), np.empty(500, np.int32)
    count = ball(build_grid(points, cell), tuple(centre), radius, found)
    assert sorted(found[:count]) == sorted(KDTree(points).query_ball_point(centre, radius))


def test_ball_never_writes_past_its_buffer():
    buffer = np.full(20, -7, np.int32)
    assert ball(build_grid(scatter(0), 4.0), (0.0, 0.0, 0.0), 30.0, buffer[:10]) < 10
    assert (buffer[10:] == -7).all()


@given(seeds, st.floats(1, 5))
def test_thinning_matches_a_greedy_loop(seed, radius):
    points, normals = (
        scatter(seed, 150),
        random_rotations(np.random.default_rng(seed), 150)[:, 0].astype(np.float32),
    )
    alike = (np.linalg.norm(points[:, None] - points, axis=2) < radius) & (normals @ normals.T > 0.3)
    expected = []
    for index in range(len(points)):
        if not alike[index, expected].any():
            expected.append(index)
    kept, keepers = thin(points, normals, radius)
    assert kept.tolist() == expected
    assert alike[np.arange(len(points)), kept[keepers]].all()


@pytest.mark.parametrize("side", [40, 600])
def test_spacing_of_a_lattice(side):
    points = np.dstack([*np.meshgrid(*[np.arange(side) * 0.25] * 2), np.zeros((side, side))]).reshape(-1, 3)
    assert point_spacing(points.astype(np.float32)) == pytest.approx(0.25, rel=0.2)


@pytest.mark.parametrize("count", [600, 40_000], ids=["sparse", "dense"])
def test_normals_of_a_sphere_are_radial_and_turn_outward(count):
    voxels, _ = voxelise((10 * spread_directions(count)).astype(np.float32))
    signs = outward_signs(voxels, np.arange(len(voxels.points), dtype=np.int32))
    radial = voxels.points / np.linalg.norm(voxels.points, axis=1, keepdims=True)
    assert ((voxels.normals * radial).sum(axis=1) * signs).min() > 0.99


def test_roughness_is_the_noise():
    rng = np.random.default_rng(0)
    points = np.column_stack([rng.uniform(0, 30, (30_000, 2)), rng.normal(0.5, 0.1, 30_000)])
    assert np.median(voxelise(points.astype(np.float32))[0].roughness) == pytest.approx(0.1, rel=0.1)


def test_only_planes_wider_than_the_model_are_background():
    rng = np.random.default_rng(0)
    floor = np.column_stack([rng.uniform(-30, 30, (40_000, 2)), rng.normal(0, 0.03, 40_000)])
    lid = np.column_stack([rng.uniform(-6, 6, (2000, 2)), rng.normal(5, 0.03, 2000)])
    turn = random_rotations(rng, 1)[0]
    voxels, _ = voxelise((np.vstack([floor, lid]) @ turn.T).astype(np.float32))
    background, planes = find_planes(voxels, 25.0, 0.03)
    assert (background == (voxels.points @ turn[:, 2] < 2)).mean() > 0.995
    assert abs(planes.frames[0, 2, :3] @ turn[:, 2]) == pytest.approx(1, abs=1e-4)


@given(seeds)
def test_rendering_matches_casting_each_ray(seed):
    corners = scatter(seed, 15, 2).astype(float).reshape(5, 3, 3) + np.array([0, 0, 5])
    K = np.array([[20, 0, 7.5], [0, 22, 5.5], [0, 0, 1]])
    depth, _ = render_depth(corners.reshape(-1, 3), np.arange(15).reshape(5, 3), K, (12, 16))
    rays = unproject(np.ones((12, 16)), K, 1).points
    expected = np.full(len(rays), np.inf)
    for triangle in corners:
        weights = np.linalg.solve(triangle.T, rays.T)
        expected = np.minimum(expected, np.where((weights >= 0).all(axis=0), 1 / weights.sum(axis=0), np.inf))
    np.testing.assert_allclose(depth.ravel(), np.where(np.isinf(expected), 0, expected), rtol=1e-6)


def test_a_range_image_tells_one_view_from_two_layers_even_all_around():
    room = (50 * spread_directions(20_000)).astype(np.float32)
    assert hidden_share(build_range_image(room, np.zeros(3)), 2.0) == 0
    assert hidden_share(build_range_image(np.vstack([room, room[::-1, ::-1] * 2]), np.zeros(3)), 2.0) > 0.05


def test_parallel_map_keeps_order_nests_and_raises():
    assert parallel_map(lambda n: sum(parallel_map(abs, range(-n, 0))), range(30)) == [
        n * (n + 1) // 2 for n in range(30)
    ]
    with pytest.raises(ZeroDivisionError):
        parallel_map(lambda n: 1 / n, range(-20, 20))


def rings():
    azimuth, elevation = np.meshgrid(np.radians(np.arange(0, 90, 0.05)), np.radians(np.arange(-15, 15, 0.7)))
    return np.dstack(
        [np.cos(azimuth) * np.cos(elevation), np.sin(azimuth) * np.cos(elevation), np.sin(elevation)]
    )


def repeated_frames():
    return np.tile(unproject(np.ones((60, 80)), [[90, 0, 40], [0, 90, 30], [0, 0, 1]], 1).points, (10, 1))


@pytest.mark.parametrize("rays", [rings(), repeated_frames()], ids=["a spinning lidar", "repeated frames"])
def test_a_range_image_has_few_gaps_whatever_the_pattern_of_rays(rays):
    filled = build_range_image(20 * rays.reshape(-1, 3).astype(np.float32), np.zeros(3)).nearest >= 0
    height, width = filled.shape
    assert filled[height // 3 : -height // 3, width // 3 : -width // 3].mean() > 0.75
