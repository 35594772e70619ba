from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spinscan.coregistration.horizon.skyline import render_skyline
from spinscan.coregistration.horizon.terrain import cast, stand
from spinscan.formats.types import Dem
from spinscan.geometry.attitude import angles_of, rotation_of
from spinscan.schemas.problems import InputError
from spinscan.simulate.landscape import sweep
from spinscan.simulate.terrain import mountains, viewpoint


def plain(height=0.0, cell=200.0):
    """401 cells wide, around the origin."""
    T = np.array([[cell, 0, -200 * cell], [0, -cell, 200 * cell], [0, 0, 1]])
    return Dem(np.full((401, 401), height, np.float32), T)


def test_angles_follow_the_convention():
    right, down, ahead = rotation_of([90, 0, 0]).T
    assert np.allclose([right, down, ahead], [(0, -1, 0), (0, 0, -1), (1, 0, 0)])
    assert rotation_of([0, 10, 0])[2, 2] > 0
    assert rotation_of([0, 0, 10])[2, 0] < 0


@given(st.floats(1, 359), st.floats(-85, 85), st.floats(-179, 179))
def test_angles_survive_a_round_trip(yaw, pitch, roll):
    assert np.allclose(angles_of(rotation_of([yaw, pitch, roll])), [yaw, pitch, roll])


def test_the_sea_horizon_dips_as_navigators_tables_say():
    skyline = render_skyline(stand(plain(), np.array([0.0, 0, 49])), 1e-3)
    assert np.allclose(60 * np.degrees(skyline.elevation), -1.76 * np.sqrt(49), rtol=0.03)


def test_the_skyline_is_that_of_a_plain_sweep():
    rng = np.random.default_rng(0)
    land = mountains(rng, 1500, 256, 160.0)
    position = viewpoint(rng, land) + np.array([0, 0, 100])
    side = len(land.heights) * land.cell
    dem = Dem(np.tile(land.heights, (3, 3)), np.array([[160, 0, -side], [0, 160, -side], [0, 0, 1]]))
    skyline = render_skyline(stand(dem, position), 1e-2)
    expected = np.arctan(sweep(land, position, np.radians(np.arange(360)))[2][:, -1])
    known = skyline.known[::10] > 0.9
    assert known.sum() > 100
    assert np.degrees(np.percentile(np.abs(skyline.elevation[::10] - expected)[known], 90)) < 0.1


@pytest.mark.parametrize("hole", [False, True])
def test_a_slope_that_the_dem_cuts_off_is_unknown(hole):
    dem = plain(cell=20.0)
    dem.heights[100] = 900
    dem.heights[:, 201:] += 2 * np.arange(200)
    if hole:
        dem.heights[:, 300:] = np.nan
    north, east = render_skyline(stand(dem, np.array([0.0, 0, 5])), 1e-2).known[[0, 900]]
    assert north > 0.9 and east == 0


def test_rays_end_on_the_ground_in_the_dems_unit():
    terrain = stand(replace(plain(100), metres_per_unit=0.3048), np.array([0.0, 0, 400]))
    ranges, places = cast(terrain, np.array([(0.8, 0, -0.6), (0, 0, -1), (0, 0.8, 0.6)]))
    assert np.allclose(ranges, [500, 300, np.nan], atol=0.1, equal_nan=True)
    assert np.allclose(places[0], [400 / 0.3048, 0, 100], atol=0.1)


def test_a_camera_just_underground_is_lifted():
    terrain = stand(plain(100), np.array([0.0, 0, 90]))
    assert terrain.position[2] == 102 and "lifted" in terrain.notes[0]


@pytest.mark.parametrize(
    ("height", "position", "code"),
    [
        (900, (0, 0, 2), "position-underground"),
        (0, (50_000, 0, 2), "position-off-dem"),
        (np.nan, (0, 0, 2), "empty-dem"),
    ],
)
def test_impossible_positions_are_named(height, position, code):
    with pytest.raises(InputError) as caught:
        stand(plain(height), np.array(position, float))
    assert caught.value.code == code
