"""Coregistration on simulated captures with known answers, and its kernels against plain references."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image as Pictures
from scipy.spatial import KDTree

from cases import Suite
from multisensor import SHAPES, library, photos_of
from refinement import edge_errors, inputs_of
from spinscan.coregistration.colour.training import Example, train
from spinscan.coregistration.multisensor.adjustment import Equations, least_median_fit
from spinscan.coregistration.multisensor.colour_cues import favoured_points
from spinscan.coregistration.multisensor.edge_field import edge_field, score_shifts
from spinscan.coregistration.multisensor.prediction import predict_edges
from spinscan.coregistration.pipeline import Photo, coregister
from spinscan.formats.types import Calibration, Image
from spinscan.geometry.attitude import degrees_between
from spinscan.geometry.lens import to_pixels, to_rays
from spinscan.geometry.transforms import apply, random_rotations, rigid, rotation_about
from spinscan.schemas.coregister import Start
from spinscan.schemas.problems import InputError
from spinscan.simulate.rigs import field_capture, rough_pose
from spinscan.simulate.shapes import box
from spinscan.surface.stack import build_stack


@pytest.fixture(scope="module")
def models():
    return list(library().values())


def capture_of(name, pixels=300, screened=False, seed=0):
    return field_capture(np.random.default_rng(seed), SHAPES[name], name, pixels, screened)


@pytest.fixture(scope="module")
def tanker():
    return capture_of("tanker")


def assert_found(result, truth):
    [match] = result.matches
    pose = np.array(match.T_scene_model)
    assert match.model == truth.name
    assert degrees_between(pose, truth.T_scene_model) < 5
    assert np.linalg.norm((pose - truth.T_scene_model)[:3, 3]) < 0.3
    return match


def assert_offsets(result, shots, within=2):
    for shot in shots:
        assert np.linalg.norm(result.offsets[shot.kind] - shot.offset) < within


@pytest.mark.parametrize(
    ("name", "pixels", "screened"),
    [("pickup", 200, False), ("tow-truck", 200, False), ("van", 70, False), ("tanker", 400, True)],
)
def test_identity_pose_and_offsets_with_no_start(models, name, pixels, screened):
    capture = capture_of(name, pixels, screened, seed=1)
    result = coregister(capture.scan, models, photos_of(capture), sun=capture.sun)
    evidence = assert_found(result, capture.truths[0]).evidence
    assert_offsets(result, capture.shots, 3)
    assert evidence.hidden_share == pytest.approx(capture.hidden, abs=0.15)
    assert set(evidence.images) == {"color", "thermal"}


@pytest.mark.parametrize("kept", [[], [0], [1]], ids=["range alone", "colour", "thermal"])
def test_any_subset_of_the_images(models, tanker, kept):
    result = coregister(tanker.scan, models, [photos_of(tanker)[k] for k in kept])
    assert_found(result, tanker.truths[0])
    assert list(result.offsets) == [tanker.shots[k].kind for k in kept]


def test_an_absent_model_is_not_matched(models, tanker):
    result = coregister(tanker.scan, [m for m in models if m.name != "tanker"], photos_of(tanker))
    assert (result.matches, result.offsets) == ([], {})


@pytest.mark.parametrize("turn", [0, np.pi], ids=["rough", "back to front"])
def test_only_the_start_that_verifies_comes_back(models, tanker, turn):
    [truth] = tanker.truths
    turned = truth.T_scene_model @ rigid(rotation_about((0, 0, 1), turn))
    rough = rough_pose(np.random.default_rng(0), SHAPES["tanker"], turned, 30, 0.15).tolist()
    starts = [Start(model=name, T_scene_model=rough) for name in ("van", "tanker")]
    assert assert_found(coregister(tanker.scan, models, photos_of(tanker), starts=starts), truth).start == 1


def test_a_start_far_from_the_object_finds_nothing(models, tanker):
    start = Start(
        model="tanker", T_scene_model=(rigid(shift=(900, 0, 0)) @ tanker.truths[0].T_scene_model).tolist()
    )
    result = coregister(tanker.scan, models, starts=[start])
    assert result.matches == result.candidates == []
    assert "no points near the starts" in result.notes[-1]


def test_the_scene_may_be_in_any_frame_and_unit(models, tanker):
    to_map = rigid(random_rotations(np.random.default_rng(1), 1)[0], (5e8, 4e9, 3e5))
    scan = replace(
        tanker.scan, points=apply(to_map, 1000 * tanker.scan.points), viewpoint=to_map[:3, 3], units="mm"
    )
    photos = []
    for photo in photos_of(tanker):
        mount = rigid(shift=1000 * photo.camera.T_camera_scene[:3, 3]) @ np.linalg.inv(to_map)
        photos.append(photo._replace(camera=replace(photo.camera, T_camera_scene=mount)))
    result = coregister(scan, models, photos)
    pose = np.linalg.inv(to_map) @ result.matches[0].T_scene_model
    result.matches[0].T_scene_model = rigid(pose[:3, :3], pose[:3, 3] / 1000).tolist()
    assert_found(result, tanker.truths[0])
    assert_offsets(result, tanker.shots)


def test_a_large_image_through_a_distorting_lens(models, tanker):
    shot, zoom = tanker.shots[0], 4
    K = np.array([[zoom, 0, (zoom - 1) / 2], [0, zoom, (zoom - 1) / 2], [0, 0, 1]]) @ shot.camera.K
    # The view is narrow, so only an absurd coefficient bends it by several pixels.
    lens = replace(shot.camera, K=K, distortion=np.array([-40.0, 0, 0.3, 0, 0, 0, 0, 0]))
    rows, columns = np.indices(np.multiply(shot.image.pixels.shape[:2], zoom))
    source = to_pixels(shot.camera, to_rays(lens, np.dstack([columns, rows]) - (12.0, -9.0))) + shot.offset
    x, y = (
        np.clip(np.rint(source), 0, np.subtract(shot.image.pixels.shape[1::-1], 1))
        .astype(int)
        .transpose(2, 0, 1)
    )
    result = coregister(tanker.scan, models, [Photo("big", "color", Image(shot.image.pixels[y, x]), lens)])
    assert np.linalg.norm(np.subtract(result.offsets["big"], (12, -9))) < zoom


@pytest.mark.parametrize("blank", [True, False], ids=["blank", "of another scene"])
def test_an_image_that_does_not_show_the_object_gets_no_offset(models, tanker, blank):
    photo = photos_of(tanker)[0]
    size = photo.image.pixels.shape[1::-1]
    other = np.asarray(Pictures.fromarray(capture_of("van", seed=5).shots[0].image.pixels[::-1]).resize(size))
    result = coregister(
        tanker.scan, models, [photo._replace(image=Image(other * (not blank)))], min_confidence=0.1
    )
    assert_found(result, tanker.truths[0])
    assert result.offsets == {}
    assert "No offset for color" in result.notes[-1]


def test_a_colour_classifier_picks_out_the_returns_on_its_object():
    pixels = np.random.default_rng(0).integers(0, 120, (120, 160, 3)).astype(np.uint8)
    pixels[40:70, 90:130] = 230, 40, 40
    table, _ = train([Example(Image(pixels), boxes=[(90, 40, 40, 30)])])
    camera = Calibration(np.array([[100.0, 0, 80], [0, 100, 60], [0, 0, 1]]))
    points = (5 * to_rays(camera, np.argwhere(np.ones((160, 120))).astype(float))).astype(np.float32)
    [region, *_] = favoured_points(
        points, np.zeros(3), [Photo("c", "color", Image(pixels), camera)], {"red": table}
    )["red"]
    assert to_pixels(camera, region).mean(axis=0) == pytest.approx((110, 55), abs=3)


def test_bad_input_names_its_cause(models, tanker):
    with pytest.raises(InputError, match="'bus'"):
        coregister(tanker.scan, models, starts=[Start(model="bus", T_scene_model=np.eye(4).tolist())])
    doubled = replace(tanker.scan, points=np.vstack([tanker.scan.points, 1.5 * tanker.scan.points]))
    with pytest.raises(InputError, match="one view"):
        coregister(doubled, models)


@settings(max_examples=15)
@given(st.integers(0, 10_000))
def test_predicted_edges_lie_on_the_visible_edges_of_a_box(seed):
    stack, eye = BOX, 80 * random_rotations(np.random.default_rng(seed), 1)[0, 0]
    to_file = np.linalg.inv(stack.frame.to_stack)
    edges = predict_edges(stack.skin, stack.radius, eye, np.zeros(3))
    points, seen_from = (stack.step * apply(to_file, array) for array in (edges.points, eye[None]))
    along = np.linspace(-1, 1, 400)
    lines = [
        np.roll(np.c_[along, np.tile(ends, (400, 1))], k, 1)
        for k in range(3)
        for ends in product((-1, 1), repeat=2)
    ]
    shown = [line * HALF for line in lines if ((line[0] == line[-1]) & (line[0] * seen_from > HALF)).any()]
    # Seen from the eye: on a face that is nearly edge on, a point's depth is uncertain, and does not matter.
    true, found = (
        rays / np.linalg.norm(rays, axis=1)[:, None]
        for rays in (np.vstack(shown) - seen_from, points - seen_from)
    )
    assert len(points) > 100
    assert 80 * KDTree(true).query(found)[0].max() < 0.3


HALF = np.array([2.0, 1.5, 1.0])
BOX = build_stack(box(-HALF, HALF))


@settings(max_examples=15)
@given(st.integers(0, 10_000))
def test_shift_scores_match_a_plain_sum_and_ignore_polarity(seed):
    rng = np.random.default_rng(seed)
    pixels = rng.integers(0, 256, (20, 30), dtype=np.uint8)
    field, angles, weights = edge_field(pixels), rng.uniform(0, 7, 9), rng.random(9)
    np.testing.assert_allclose(edge_field(255 - pixels), field, atol=1e-4)
    places, scores = rng.integers(-3, 33, (9, 2)), np.zeros((7, 7), np.float32)
    score_shifts(
        field, places.astype(float), np.column_stack([np.cos(angles), np.sin(angles)]), weights, scores
    )
    padded = np.pad(field, ((0, 0), (6, 30), (6, 30)))
    windows = np.array([padded[:, y + 3 : y + 10, x + 3 : x + 10] for x, y in places])
    expected = np.einsum("n,cn,ncij->ij", weights, [np.cos(2 * angles), np.sin(2 * angles)], windows)
    np.testing.assert_allclose(scores, expected, atol=1e-4)


@settings(max_examples=15)
@given(st.integers(0, 10_000))
def test_the_least_median_fit_ignores_gross_errors(seed):
    rng = np.random.default_rng(seed)
    rows, true = 10 * rng.normal(size=(300, 8)), rng.normal(0, 0.1, 8)
    targets = rows @ true + rng.normal(size=300) + 40 * (np.arange(300) % 4 == 0)
    found, _ = least_median_fit(Equations(rows, targets, np.ones(300)), (np.zeros(8), np.ones(8)))
    assert np.abs(found - true).max() < 0.04


def test_the_edge_score_aligns_real_colour_and_thermal_pairs(test_data):
    assert sum(error < 3 for error in edge_errors(test_data / "thermal")) >= 10


def test_real_frames_with_rough_starts(test_data):
    suite = Suite(test_data / "cases" / "coregister.json")
    models = list(suite.library().values())
    for case in suite.cases[1::10]:
        scene, photos, starts = inputs_of(suite, case)
        result = coregister(scene, models, photos, starts=starts)
        found = [suite.truth_of(case, match.model, match.T_scene_model) for match in result.matches]
        assert None not in found and len(found) >= max(len(case["truth"]) - 1, 1)
        assert np.linalg.norm(np.subtract(result.offsets["colour"], case["offsets"]["colour"])) < 3
