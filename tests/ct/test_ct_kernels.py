import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from spinscan.ctsift.descriptors import describe
from spinscan.ctsift.filters import axis_weights, separable
from spinscan.ctsift.keypoints import find_keypoints
from spinscan.ctsift.matching import fit_rigid
from spinscan.ctsift.pyramid import Level, build_pyramid
from spinscan.ctsift.scan import air_level, prepare_scan
from spinscan.ctsift.solids import scan_of_mesh
from spinscan.ctsift.windows import ball, sum_histograms
from spinscan.formats.types import Mesh, Volume
from spinscan.geometry.transforms import apply, random_rotations, rigid
from spinscan.geometry.voxels import values_at
from spinscan.simulate.ct_scanner import Scanner, scan
from spinscan.simulate.shapes import rod

seeds = st.integers(0, 2**32 - 1)


def smooth_noise(seed, size=32):
    return ndimage.gaussian_filter(np.random.default_rng(seed).standard_normal((size,) * 3, np.float32), 2)


@given(seeds, st.tuples(*[st.integers(1, 40)] * 3), st.floats(0.8, 3))
def test_the_blur_is_scipys(seed, shape, sigma):
    values = np.random.default_rng(seed).random(shape, np.float32)
    blurred = separable(values, [axis_weights(n, np.arange(float(n)), sigma) for n in shape[::-1]])
    np.testing.assert_allclose(blurred, ndimage.gaussian_filter(values, sigma, mode="nearest"), atol=2e-3)


@given(seeds)
def test_reading_between_voxels_is_scipys(seed):
    rng = np.random.default_rng(seed)
    values, places = rng.random((5, 6, 7), np.float32), rng.uniform(-1, 7, (200, 3))
    plain = ndimage.map_coordinates(values, places.T[::-1], order=1, cval=np.nan)
    np.testing.assert_allclose(values_at(values, places), plain, atol=1e-6)


@given(seeds)
def test_three_pairs_give_their_pose(seed):
    rng = np.random.default_rng(seed)
    pose, points = rigid(random_rotations(rng, 1)[0], rng.normal(size=3)), rng.normal(size=(3, 3))
    np.testing.assert_allclose(fit_rigid(points, apply(pose, points), np.ones(3)), pose, atol=1e-6)


@pytest.mark.parametrize("air", [-1000, 0])
def test_air_is_recognised_in_a_volume_that_is_mostly_water(air):
    rng = np.random.default_rng(0)
    assert air_level(air + 1000 * (rng.random(9000) > 0.05) + rng.normal(0, 30, 9000)) == (air, True)


def test_a_blob_is_a_key_point_in_thick_slices_but_a_tube_and_a_plate_are_not():
    z, y, x = np.ix_(np.arange(24) * 4.0, np.arange(96.0), np.arange(96.0))
    blob = np.exp(-((x - 70.4) ** 2 + (y - 25.7) ** 2 + (z - 49) ** 2) / 32)
    tube, plate = np.exp(-((x - 65) ** 2 + (y - 70) ** 2) / 32), np.exp(-((x - 15) ** 2) / 32)
    values = 1000 * (blob + (tube + plate) * np.exp(-((z - 48) ** 2) / 5000))
    pyramid = build_pyramid(
        prepare_scan(Volume(values.astype(np.float32), np.diag([1, 1, 4.0, 1]))), range(2, 3)
    )
    points, strengths = find_keypoints(pyramid.levels[2])
    np.testing.assert_allclose(points[strengths > 10], [(70.4, 25.7, 49)], atol=0.4)


def test_histograms_equal_a_plain_sum():
    densities, centre, knee, radius = smooth_noise(0), np.array([15.3, 16.8, 14.1]), 0.02, 5.2
    frame, window = random_rotations(np.random.default_rng(0), 1), ball(radius)
    found, plain = np.empty((1, 8, 4, 8), np.float32), np.zeros((2, 2, 2, 4, 8))
    sum_histograms(densities, centre[None], np.array([knee]), frame.astype(np.float32), window, radius, found)
    gradients = 2 * np.stack(np.gradient(densities)[::-1], axis=-1)
    for cell in np.rint(centre).astype(int) + window.T:
        place, (x, y, z) = frame[0] @ (cell - centre) / radius, frame[0] @ gradients[tuple(cell[::-1])]
        size, upper = np.linalg.norm((x, y, z)), np.clip(0.5 + 1.4 * place, 0, 1)
        azimuth = (np.arctan2(y, x) / (np.pi / 4) - np.arange(8) + 4) % 8 - 4
        elevation = np.clip(np.arcsin(z / size) / (np.pi / 4) + 1.5, 0, 3) - np.arange(4)
        tents = (np.maximum(1 - np.abs(offset), 0) for offset in (elevation, azimuth))
        weight = max(1 - place @ place, 0) * size / (size + knee)
        plain += weight * np.einsum("i,j,k,e,a->kjiea", *np.column_stack([1 - upper, upper]), *tents)
    assert np.abs(found.ravel() - plain.ravel()).sum() < 0.12 * plain.sum()  # the angles are approximate


@pytest.mark.parametrize("seed", range(4))
def test_a_descriptor_ignores_a_turn_and_a_change_of_contrast(seed):
    densities, point = smooth_noise(seed, 33), np.full((1, 3), 16.0)
    turned = np.ascontiguousarray(3 * densities.transpose(1, 2, 0)[::-1, ::-1])
    ours = describe(Level(densities, densities, 1, 1.3), point, np.array([0.01]), every_reading=True)
    theirs = describe(Level(turned, turned, 1, 1.3), point, np.array([0.03]))
    assert (ours.descriptors @ theirs.descriptors.T).max() > 0.9999


@pytest.mark.parametrize("scrambled", [False, True])
def test_a_hollow_mesh_keeps_its_mass_however_it_is_wound(scrambled):
    pipe = rod((0, 0, 0), (10, 20, 50), 12, bore=9, sides=90)
    flipped = np.random.default_rng(0).random((len(pipe.triangles), 1)) < 0.5 * scrambled
    filled = scan_of_mesh(
        Mesh(pipe.vertices, np.where(flipped, pipe.triangles[:, ::-1], pipe.triangles)), 500
    )
    mass = filled.values.sum(dtype=float) * filled.spacing.prod()
    assert mass == pytest.approx(1500 * np.pi * (12**2 - 9**2) * np.sqrt(3000), rel=0.01)


def test_the_scanner_reads_water_as_zero_and_darkens_the_line_between_two_steel_pins():
    y, x = np.ogrid[-40:41, -40:41]
    densities = np.zeros((2, 3, 81, 81), np.float32)
    densities[0] = np.hypot(x, y) < 30
    densities[1, 1], densities[1, 2] = (
        7.8 * (np.hypot(abs(x) - 20, y) < 5),
        7.8 * (np.hypot(x, abs(y) - 20) < 5),
    )
    plain, across, down = scan(densities, Scanner(photons=1e6), np.random.default_rng(0)).values
    assert abs(plain[30:50, 30:50].mean()) < 30 and abs(plain[:5, 30:50].mean() + 1000) < 30
    assert across[40, 30] < -300 < across[30, 40] and down[30, 40] < -300 < down[40, 30]
