import json
from dataclasses import replace

import numpy as np
import pytest

from spinscan.coregistration.horizon.overlay import draw_skyline
from spinscan.coregistration.horizon.pipeline import orient
from spinscan.formats.dem import read_dem
from spinscan.formats.images import read_image
from spinscan.formats.types import Calibration, Image
from spinscan.geometry.attitude import angles_of, degrees_between, rotation_of
from spinscan.schemas.horizon import Orientation
from spinscan.schemas.problems import InputError
from spinscan.simulate.landscape import Weather, photograph, pinhole
from spinscan.simulate.terrain import mountains
from spinscan.simulate.views import KINDS, fair_view


@pytest.fixture(scope="module")
def land():
    return mountains(np.random.default_rng(1), 2000)


@pytest.fixture(scope="module")
def view(land):
    return fair_view(np.random.default_rng(1), land, Weather(trees=1))


def run(view, **options):
    return orient(view.photo, view.camera, view.dem, view.position, **options)


def error(result, angles):
    return degrees_between(rotation_of(result.orientation.angles), rotation_of(angles))


def test_no_prior_is_needed_and_ranges_land_on_the_terrain(land, view):
    result = run(view, pixels=[(400, 0), (400, 599)])
    assert error(result, view.angles) < 0.2
    sky, ground = result.ranges
    assert sky.range is None
    east, north, height = np.array(ground.position)[:, None]
    assert abs(land.height_at(east, north) - height) < 15
    assert ground.range == pytest.approx(np.linalg.norm(ground.position - view.position), rel=1e-3)


def test_a_wrong_prior_is_overruled_and_noted(view):
    result = run(view, prior=Orientation.of(view.angles + np.array([120, 0, 0])))
    assert error(result, view.angles) < 0.2 and "from the prior" in result.notes[-1]


def test_a_grey_16_bit_photo_from_a_distorting_camera_on_its_side(land, view):
    camera = replace(pinhole(45, (500, 700)), distortion=np.array([-0.15, 0.03, 0, 0, 0, 0, 0, 0]))
    angles = angles_of(rotation_of(view.angles) @ [[0, -1, 0], [1, 0, 0], [0, 0, 1]])
    photo = photograph(np.random.default_rng(0), land, view.position, angles, camera, Weather())
    grey = Image(photo.pixels.sum(axis=2, dtype=np.uint16) + 20_000)
    assert (
        error(run(replace(view, photo=grey, camera=camera), prior=Orientation.of(angles + 5)), angles) < 0.3
    )


@pytest.mark.parametrize("kind", ["somewhere else", "flat land", "sea", "repeating ridges"])
def test_views_that_fix_nothing_give_a_reason(land, view, kind):
    misleading = KINDS[kind](np.random.default_rng(0), land, view)
    result = run(misleading, prior=Orientation.of(misleading.angles + 3), pixels=[(400, 599)])
    assert result.orientation is None and result.reason and not result.ranges


@pytest.mark.parametrize("kind", ["small DEM", "fog"])
def test_poor_requests_are_right_or_null(land, view, kind):
    poor = KINDS[kind](np.random.default_rng(0), land, view)
    result = run(poor)
    assert result.orientation is None or error(result, poor.angles) < 1


def test_a_wrong_position_is_refused_if_the_skyline_has_depth(land):
    deep = fair_view(np.random.default_rng(2), land, Weather())
    result = run(replace(deep, position=deep.position + np.array([300, 0, 150])))
    assert result.orientation is None and "check the position" in result.reason.lower()


def test_a_position_that_one_far_ridge_cannot_confirm_is_noted(view):
    result = run(replace(view, position=view.position + np.array([400, 0, 0])))
    assert "rests on the position" in result.notes[0]
    assert error(result, view.angles) < 4.4 * result.evidence.parallax


def test_a_blank_photo_gives_a_reason(view):
    result = run(replace(view, photo=Image(np.full((600, 800), 200, np.uint8))))
    assert result.orientation is None and "fogged" in result.reason


@pytest.mark.parametrize(
    ("change", "pixels", "code"),
    [
        ({"photo": Image(np.zeros((8, 8), np.uint8))}, [], "small-photo"),
        ({"camera": Calibration(np.array([[35.0, 0, 400], [0, 35, 300], [0, 0, 1]]))}, [], "camera-mismatch"),
        ({"camera": pinhole(50, (4000, 3000))}, [], "camera-mismatch"),
        ({}, [(100, 700)], "pixel-off-photo"),
    ],
)
def test_bad_requests_are_named(view, change, pixels, code):
    with pytest.raises(InputError) as caught:
        run(replace(view, **change), pixels=pixels)
    assert caught.value.code == code


def test_the_overlay_runs_between_sky_and_ground(land, view):
    dark = Weather(1e9, 0)
    photo = photograph(np.random.default_rng(0), land, view.position, view.angles, view.camera, dark)
    drawn = np.array(draw_skyline(photo, view.camera, view.dem, view.position, Orientation.of(view.angles)))
    changed = (drawn != photo.pixels).any(axis=2)
    first_edge = (np.abs(np.diff(photo.pixels.astype(int), axis=0)).sum(axis=2) > 35).argmax(axis=0)
    assert changed.any(axis=0).all()
    assert np.median(np.abs(changed.argmax(axis=0) - first_edge)) < 4


def test_a_real_photograph(test_data):
    for case in json.loads((test_data / "cases/horizon.json").read_text())["cases"][-2:]:
        request = case["request"]
        photo, dem = (
            read_image(test_data / request["photo"]["file"]),
            read_dem(test_data / request["dem"]["file"]),
        )
        result = orient(
            photo, Calibration(np.array(request["photo"]["camera"]["K"])), dem, request["position"]
        )
        if case["orientation"]:
            assert error(result, Orientation(**case["orientation"]).angles) < 1.5
        else:
            assert result.orientation is None
