"""Ground, tiles, and whole surveys with known answers."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import KDTree

from cases import Suite
from spinscan import local
from spinscan.detection import pipeline
from spinscan.detection.ground import heights_above_ground
from spinscan.detection.strays import find_strays
from spinscan.detection.tiles import Tiles
from spinscan.formats.read import read_file
from spinscan.formats.types import PointCloud
from spinscan.geometry.meshes import scaled
from spinscan.geometry.transforms import rigid
from spinscan.schemas.problems import InputError
from spinscan.schemas.units import METRES
from spinscan.simulate.objects import vehicles
from spinscan.simulate.scenes import World
from spinscan.simulate.sensor import RangeSensor, camera_at, direction
from spinscan.simulate.survey import Terrain, airborne_survey
from trials import Trial

SHAPES = vehicles()
PARKED = ("van", "ambulance", "tanker", "tractor", "car")
UTM = np.array([512_000.0, 5_403_000.0, 300.0])


@pytest.fixture(scope="module")
def models():
    return [local.load_model(name, SHAPES[name]) for name in (*PARKED, "pickup")]


@pytest.fixture(scope="module")
def survey():
    """Five library vehicles and an unlisted one, on a slope, in UTM."""
    parked = [(name, SHAPES[name]) for name in PARKED] + [(None, SHAPES["excavator"])]
    cloud, truths = airborne_survey(np.random.default_rng(3), parked, width=57, slope=0.25)
    moved = [truth._replace(T_scene_model=rigid(shift=UTM) @ truth.T_scene_model) for truth in truths]
    return replace(cloud, points=cloud.points + UTM), moved


def assert_is_the_inventory(result, truths, models):
    trial = Trial(None, models, truths, {model.name: model.stack for model in models})
    assert sorted(match.model for match in result.matches) == sorted(truth.name for truth in truths)
    assert (
        max(trial.errors(match.model, np.array([match.T_scene_model]))[0] for match in result.matches) < 0.015
    )


@given(st.integers(0, 10_000))
def test_strays_match_counting_the_voxels_around(seed):
    points = np.random.default_rng(seed).uniform(-9, 9, (300, 3)).astype(np.float32)
    cells = np.floor(points)
    assert (
        find_strays(points, 1.0) == (KDTree(cells).query_ball_point(cells, 1, np.inf, return_length=True) < 3)
    ).all()


@settings(max_examples=10)
@given(st.integers(0, 10_000))
def test_each_tile_holds_exactly_the_points_within_its_overlap(tmp_path_factory, seed):
    rng = np.random.default_rng(seed)
    points, ground = rng.uniform(-30, 50, (2000, 3)) + UTM, rng.random(2000) < 0.5
    tiles = Tiles(tmp_path_factory.mktemp("tiles"), UTM, 20.0, 4.0)
    for part in (slice(0, 700), slice(700, 700), slice(700, None)):
        tiles.add(PointCloud(points[part], ground=ground[part]))
    for tile in tiles:
        inside = (np.abs(points - tile.origin - 10)[:, :2] < 14).all(axis=1)
        np.testing.assert_allclose(tile.points + tile.origin, points[inside], atol=1e-4, rtol=0)
        assert (tile.ground == ground[inside]).all()


@pytest.mark.parametrize("slope", [0, 0.3, 0.6])
@pytest.mark.parametrize("classed", [False, True])
def test_ground_holds_on_slopes_under_roofs_and_crowns(slope, classed):
    rng = np.random.default_rng(0)
    terrain, places = Terrain.random(rng, slope), rng.uniform(0, 60, (100_000, 2))
    heights = np.where((np.abs(places - 20) < (3.5, 1.5)).all(axis=1), 2.0, 0)
    leaves = (places[:, 0] > 35) & (rng.random(len(places)) < 0.9)
    heights[leaves] = rng.uniform(3, 20, leaves.sum())
    points = np.column_stack([places, terrain.height(places) + heights + rng.normal(0, 0.04, len(places))])
    found = heights_above_ground(
        points.astype(np.float32), (heights == 0) & classed, heights > -1, 1.0, 15.0, 0.25
    )
    assert np.quantile(np.abs(found - heights)[heights == 0], 0.99) < 0.2
    assert np.abs(found - heights)[heights == 2].max() < 0.5


@pytest.mark.parametrize("name", ["Megaplot", "autzen_trim"])
def test_ground_of_real_surveys_agrees_with_their_own_class(test_data, name):
    cloud = read_file(test_data / "survey" / "real" / f"{name}.laz")
    points = ((cloud.points - cloud.points[0]) * METRES[cloud.units]).astype(np.float32)
    heights = heights_above_ground(
        points, np.zeros(len(points), bool), ~find_strays(points, 2.4), 1.6, 15.0, 0.25
    )
    assert np.mean(np.abs(heights[cloud.ground]) < 0.5) > 0.99


def test_a_survey_in_utm(survey, models):
    cloud, truths = survey
    result = local.detect(cloud, models)
    assert_is_the_inventory(result, truths, models)
    for match in result.matches:
        assert np.linalg.norm(np.mean(match.footprint, axis=0) - np.array(match.T_scene_model)[:2, 3]) < 1.5


def test_objects_on_the_borders_of_tiles_are_reported_once(survey, models, monkeypatch):
    cloud, truths = survey
    for truth in truths[:3]:
        corner = truth.T_scene_model[:3, 3]
        monkeypatch.setattr(pipeline, "_tiles_for", lambda *args, at=corner: Tiles(args[-1], at, 28.0, 10.0))
        result = local.detect(cloud, models)
        assert_is_the_inventory(result, truths, models)
        assert (
            sum((np.abs(np.mean(region.bounds, axis=0) - corner)[:2] < 2).all() for region in result.regions)
            == 1
        )


def test_a_full_car_park_is_cut_into_windows_and_each_car_counted_once(models):
    from_origin = [rigid(shift=(5.6 * x - 11, 2.7 * y - 15, 0)) for x in range(5) for y in range(12)]
    world = World(44)
    for pose in from_origin[::2] + from_origin[1::4]:
        world.add(SHAPES["car"], pose, "car")
    rng = np.random.default_rng(0)
    world.add_ground(rng)
    cameras = [camera_at(500 * direction(90 * k + 20, 70), (0, 0, 0), 46, (190, 190)) for k in range(4)]
    cloud, truths = world.scan(rng, RangeSensor(0.15), cameras)
    result = local.detect(replace(cloud, units="m"), models)
    places = np.array([match.T_scene_model for match in result.matches])[:, :2, 3]
    gaps, nearest = KDTree([truth.T_scene_model[:2, 3] for truth in truths]).query(places)
    assert gaps.max() < 0.2
    assert len(set(nearest)) == len(places) >= 0.9 * len(truths)


def test_without_identifying_there_are_only_ranked_regions(survey, models):
    cloud, truths = survey
    result = local.detect(cloud, models, identify=False)
    assert result.matches == result.candidates == []
    scores = [region.atd_gof_normalised for region in result.regions]
    assert scores == sorted(scores, reverse=True) and scores[0] == 1
    bounds = np.array([region.bounds for region in result.regions])[:, :, :2]
    for truth in truths:
        place = truth.T_scene_model[:2, 3]
        assert ((bounds[:, 0] < place) & (place < bounds[:, 1])).all(axis=1).any()


def test_bare_ground_has_nothing_in_it(models):
    points = np.random.default_rng(0).random((100_000, 3)) * (60, 60, 0.05)
    result = local.detect(points, models, units="m")
    assert (result.matches, result.regions) == ([], [])


def test_a_wrong_assumed_unit_is_named_before_any_tile_is_cut(survey):
    with pytest.raises(InputError, match="factor of 1000"):
        local.detect(survey[0], [local.load_model("van", replace(scaled(SHAPES["van"], 0.001), units=None))])


def test_the_survey_case_file(test_data):
    suite = Suite(test_data / "cases" / "survey.json")
    models = list(suite.library().values())
    truths = [
        (case["name"], suite.truth_of(case, match.model, match.T_scene_model))
        for case in suite.cases
        for match in local.detect(suite.data / case["request"]["scene"]["file"], models, units="m").matches
    ]
    found = {truth for truth in truths if truth[1] is not None}
    assert len(found) >= 44
    assert len(truths) - len(found) <= 1
