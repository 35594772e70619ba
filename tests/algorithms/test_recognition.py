"""The whole pipeline, on simulated scans with known answers."""

from dataclasses import replace

import numpy as np
import pytest

from spinscan.formats.depth import unproject
from spinscan.formats.types import PointCloud
from spinscan.geometry.meshes import merge, scaled
from spinscan.geometry.sampling import cloud_from_mesh
from spinscan.geometry.transforms import apply, random_rotations, rigid
from spinscan.recognition.pipeline import LibraryModel, recognize
from spinscan.schemas.problems import InputError
from spinscan.simulate.objects import machine_parts, vehicles
from spinscan.simulate.scenes import World, any_side_up, upright
from spinscan.simulate.scoring import pose_errors
from spinscan.simulate.sensor import RangeSensor, camera_at, direction
from spinscan.simulate.shapes import box, prism, sheet
from spinscan.simulate.workbench import DEPTH_SCALE, workbench
from spinscan.surface.stack import build_stack

PARTS = machine_parts()


def library_of(meshes, units="m"):
    return [LibraryModel(name, build_stack(mesh), units) for name, mesh in meshes.items()]


@pytest.fixture(scope="module")
def parts():
    return library_of(PARTS)


def scan_of(things, seed=0, views=1, ground=True, width=0.35, turn=upright, tries=30):
    rng, world = np.random.default_rng(seed), World(width)
    for name, mesh in things:
        world.drop(rng, mesh, turn(rng), name, spread=0.6, tries=tries)
    if ground:
        world.add_ground(rng, size=2)
    places = [3 * width * direction(40 + 360 * view / views, 50) for view in range(views)]
    cloud, truths = world.scan(
        rng, RangeSensor(0.3), [camera_at(p, (0, 0, 0), 1.5 * width, (240, 300)) for p in places]
    )
    return replace(cloud, units="m"), truths


def named(*names):
    return [(name, PARTS[name]) for name in names]


def errors_of(result, truths, models):
    """For each match, its error against the nearest truth, in diameters, and which truth that is."""
    stacks = {model.name: model.stack for model in models}
    return [
        min(
            (
                pose_errors(stacks[m.model], np.array([m.T_scene_model]), t.T_scene_model)[0]
                if t.name == m.model
                else 9,
                k,
            )
            for k, t in enumerate(truths)
        )
        for m in result.matches
    ]


def assert_finds_exactly(scene, truths, models, within=0.02):
    result = recognize(scene, models)
    errors = errors_of(result, truths, models)
    assert sorted(index for _, index in errors) == list(range(len(truths)))
    assert max(error for error, _ in errors) < within
    return result


@pytest.mark.parametrize("seed", [1, 2])
def test_a_cluttered_bench(seed):
    bench = workbench(seed)
    models = library_of(bench.models)
    result = recognize(unproject(bench.depth, bench.K, DEPTH_SCALE, "m"), models)
    assert len(result.matches) >= len(bench.truths) - 1
    assert max(error for error, _ in errors_of(result, bench.truths, models)) < 0.02


@pytest.mark.parametrize("ground", [True, False], ids=["on a table", "in the air"])
@pytest.mark.parametrize("views", [1, 4], ids=["one view", "merged"])
def test_with_and_without_a_viewpoint_and_a_plane(parts, views, ground):
    assert_finds_exactly(*scan_of(named("bracket", "valve"), views=views, ground=ground), parts)


def test_absent_models_are_not_matched(parts):
    scene, _ = scan_of([*named("bracket", "valve"), (None, box((0, 0, 0), (0.1, 0.07, 0.05)))])
    assert not recognize(scene, [model for model in parts if model.name not in ("bracket", "valve")]).matches


def test_a_heap_of_one_part(parts):
    scene, truths = scan_of(named(*["pipe-elbow"] * 9), width=0.45, turn=any_side_up, tries=4)
    errors = errors_of(recognize(scene, parts), truths, parts)
    assert len({index for _, index in errors}) == len(errors) >= 7
    assert max(error for error, _ in errors) < 0.03


def test_a_symmetric_object_is_one_match_with_its_free_axis(parts):
    result = assert_finds_exactly(*scan_of(named("funnel", "gear")), parts)
    symmetry = {match.model: match.symmetry for match in result.matches}
    assert (symmetry["gear"].order, symmetry["gear"].free_axes) == (9, [])
    assert abs(symmetry["funnel"].free_axes[0].direction[2]) == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("present", ["van", "ambulance"])
def test_a_look_alike_loses_to_the_true_model(present):
    twins = {name: vehicles()[name] for name in ("van", "ambulance")}
    [match] = assert_finds_exactly(*scan_of([(present, twins[present])], width=7), library_of(twins)).matches
    assert match.evidence.margin is None or match.evidence.margin > 1
    assert 0.2 < match.evidence.visible_share < 0.7
    assert match.evidence.residual < 0.06
    assert match.evidence.free_space_conflict < 0.03
    assert 0 < match.evidence.r_gof_normalised <= 1


def bent_sheet():
    x, y = np.meshgrid(np.linspace(0, 0.15, 20), np.linspace(0, 0.1, 12))
    return sheet(np.stack([x, y * (1 - 2 * x), 0.02 * np.sin(40 * x) + 3 * y * y], axis=-1))


@pytest.mark.parametrize(
    "mesh",
    [
        prism([(0, 0), (0.15, 0), (0.15, 0.03), (0.08, 0.055), (0.05, 0.12), (0, 0.09)], 0, 0.006),
        bent_sheet(),
        merge([box((0, 0, 0), (0.16, 0.11, 0.05)), box((0, 0, 0), (0.05, 0.06, 0.08))]),
    ],
    ids=["flat", "open", "large faces"],
)
def test_awkward_models(mesh):
    assert_finds_exactly(*scan_of([("it", mesh)]), library_of({"it": mesh}), within=0.03)


def test_models_given_as_clouds():
    whole = cloud_from_mesh(PARTS["valve"], 20_000)
    assert_finds_exactly(*scan_of(named("valve")), library_of({"valve": whole}))
    one_side, [before] = scan_of(named("valve"), ground=False)
    scene, [after, _] = scan_of(named("valve", "gear"))
    truth = after._replace(T_scene_model=after.T_scene_model @ np.linalg.inv(before.T_scene_model))
    assert_finds_exactly(scene, [truth], library_of({"valve": replace(one_side, viewpoint=None)}))


@pytest.mark.parametrize("seed", range(4))
def test_the_pose_follows_the_frame_the_unit_and_not_the_order(parts, seed):
    rng = np.random.default_rng(seed)
    scene, [truth] = scan_of(named("bracket"))
    frame = rigid(random_rotations(rng, 1)[0], rng.uniform(-5e6, 5e6, 3))
    points, viewpoint = rng.permutation(apply(frame, scene.points)), apply(frame, scene.viewpoint[None])[0]
    [match] = recognize(PointCloud(1000 * points, viewpoint=1000 * viewpoint, units="mm"), parts).matches
    corners = PARTS["bracket"].vertices
    moved = apply(np.array(match.T_scene_model), 1000 * corners)
    assert np.abs(moved - 1000 * apply(frame @ truth.T_scene_model, corners)).max() < 1


def test_the_same_request_gives_the_same_result(parts):
    scene, _ = scan_of(named("bracket", "gear"), views=3)
    assert recognize(scene, parts) == recognize(scene, parts)


def test_the_origin_is_the_viewpoint_only_if_the_scan_looks_taken_from_there(parts):
    scene, [truth] = scan_of(named("valve"), ground=False)
    for origin, note in ((scene.viewpoint, "from its origin"), (-scene.viewpoint, "merged scan")):
        shifted = truth._replace(T_scene_model=rigid(shift=-origin) @ truth.T_scene_model)
        result = assert_finds_exactly(PointCloud(scene.points - origin, units="m"), [shifted], parts)
        assert note in result.notes[-1]


def test_stray_points_far_away_change_nothing(parts):
    scene, truths = scan_of(named("bracket"))
    strays = [(3e38, 3e38, 3e38), (1e7, 0, 0), (0, -900, 40), scene.viewpoint]
    assert_finds_exactly(replace(scene, points=np.vstack([strays, scene.points])), truths, parts)


@pytest.mark.parametrize(("factor", "hint"), [(1000, "1000"), (0.001, "1000"), (25.4, "25.4")])
def test_a_wrong_assumed_unit_names_the_factor(factor, hint):
    scene, _ = scan_of(named("bracket"), ground=False)
    with pytest.raises(InputError, match=f"factor of {hint}"):
        recognize(scene, library_of({"bracket": scaled(PARTS["bracket"], factor)}, units=None))


def test_a_model_too_small_for_the_scan_is_skipped_with_a_note(parts):
    scene, truths = scan_of(named("bracket"))
    result = assert_finds_exactly(scene, truths, parts + library_of({"pin": scaled(PARTS["valve"], 0.03)}))
    assert any("Skipped pin" in note for note in result.notes)


@pytest.mark.parametrize(
    "spread", [(1, 1, 0), (1, 0, 0), (0.2, 0.2, 0.2)], ids=["a bare plane", "a line", "fog"]
)
@pytest.mark.parametrize("viewpoint", [None, np.array([0.5, 0.5, 2])], ids=["merged", "one view"])
def test_a_scan_with_no_objects_has_no_matches(parts, spread, viewpoint):
    points = np.random.default_rng(0).random((30_000, 3)) * spread
    assert recognize(PointCloud(points, viewpoint=viewpoint, units="m"), parts).matches == []
