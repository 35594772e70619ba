from dataclasses import replace

import numpy as np
import pytest

import sample_files as samples
import sample_volumes as ct
from spinscan.ctsift.pipeline import find_items
from spinscan.ctsift.projections import draw_projections, items_of
from spinscan.ctsift.reference import Reference, build_reference
from spinscan.ctsift.warmup import warm_up
from spinscan.formats.types import Mesh, Volume
from spinscan.formats.volumes import read_volume
from spinscan.geometry.meshes import merge
from spinscan.geometry.transforms import apply, rigid, rotation_about
from spinscan.geometry.voxels import warp
from spinscan.schemas.problems import InputError
from spinscan.simulate import shapes
from spinscan.simulate.ct_solids import AIR, PLASTIC, STEEL, bar, block, paint

CORNERS = np.array([(-32, -18, -5), (32, 18, -5), (-32, 18, 32), (28, 18, 20)])


def error(match, truth):
    return np.linalg.norm(apply(np.array(match.T_scene_model) - truth, CORNERS), axis=1).max()


def assert_found(volume, references, *truths):
    matches = find_items(volume, references).matches
    assert len(matches) == len(truths)
    assert all(min(error(match, truth) for match in matches) < 2 for truth in truths)
    return matches


@pytest.fixture(scope="module")
def bag(small_bag, bracket):
    volume, (truth,) = small_bag(bracket)
    return volume, truth


def test_an_item_is_found_with_a_rigid_pose_and_the_same_way_twice(bag, library):
    (match,) = assert_found(bag[0], library, bag[1])
    rotation = np.array(match.T_scene_model)[:3, :3]
    np.testing.assert_allclose(rotation @ rotation.T, np.eye(3), atol=1e-9)
    assert np.linalg.det(rotation) > 0 and match.evidence.l1 < 0.2 and match.evidence.inliers >= 3
    assert find_items(bag[0], library).matches == [match]


def test_every_instance_is_found(small_bag, bracket, library):
    volume, truths = small_bag(*[bracket] * 8, seed=1)
    truths = [truth for truth in truths if truth is not None]
    assert len(truths) >= 7
    assert_found(volume, library, *truths)


@pytest.mark.parametrize("seed", range(3))
def test_a_clear_bag_has_no_match(small_bag, library, seed):
    assert_found(small_bag(seed=seed)[0], library)


@pytest.mark.parametrize("value", [-1000, 0, 500])
def test_a_uniform_volume_has_nothing(library, value):
    result = find_items(Volume(np.full((40, 40, 40), value, np.float32), np.diag([2.0, 2, 2, 1])), library)
    assert result.matches == result.candidates == []


def test_a_mirror_image_is_not_the_item(bag, library):
    assert_found(replace(bag[0], values=bag[0].values[::-1]), library)


def test_a_larger_size_is_not_the_item(bag, library):
    assert_found(replace(bag[0], T_world_voxel=np.diag([1.15] * 3 + [1]) @ bag[0].T_world_voxel), library)


def test_a_shorter_item_is_not_taken_for_one_that_the_field_cuts(bracket_solids, library):
    short = paint([*bracket_solids, block((0, 0, 40), (90, 60, 54), AIR)])
    values = np.pad(1000 * short.densities[0], 30) - 1000
    assert_found(Volume(values, np.eye(4)), library)


def test_the_same_shape_in_another_material_is_only_a_candidate(bag, library):
    result = find_items(replace(bag[0], values=(bag[0].values + 1000) * 4 - 1000), library)
    assert not result.matches and error(result.candidates[0], bag[1]) < 2
    assert "times its density" in result.notes[0]


def test_of_two_references_for_one_object_only_one_matches(bag, library):
    result = find_items(bag[0], {"a": library["bracket"], "b": library["bracket"]})
    assert [match.model for match in result.matches] == ["a"] and result.candidates[0].model == "b"
    assert result.candidates[0].confidence < 0.8 and "hardly tells" in result.notes[0]


@pytest.mark.parametrize("convert", [lambda v: v + 1000, lambda v: np.clip((v + 1000) / 12, 0, 255).round()])
def test_air_at_zero_and_eight_bits_give_the_same_pose(bag, library, convert):
    assert_found(replace(bag[0], values=convert(bag[0].values)), library, bag[1])


def test_mirrored_swapped_and_distant_axes_give_the_same_item(bag, library):
    volume, truth = bag
    world = rigid(rotation_about((1, 2, 3), 1), (5e5, -3e5, 1e4))
    T_old_new = rigid([[0, 0, 1], [0, -1, 0], [1, 0, 0]], (0, volume.values.shape[1] - 1, 0))
    for values, T in ((volume.values.T[:, ::-1], T_old_new), (volume.values.T, np.eye(4)[[2, 1, 0, 3]])):
        assert_found(Volume(values, world @ volume.T_world_voxel @ T), library, world @ truth)


def test_a_nifti_reference_is_found_in_a_dicom_scene(tmp_path, bag, bracket_scan):
    (volume, truth), item, scene = bag, tmp_path / "item.nii", tmp_path / "bag.zip"
    item.write_bytes(ct.nifti(bracket_scan.values, bracket_scan.T_world_voxel))
    slices = ct.dicom_series(volume.values.round().astype(np.int16), volume.T_world_voxel)
    scene.write_bytes(samples.zipped(slices))
    assert_found(read_volume(scene), {"bracket": build_reference(read_volume(item))}, truth)


def test_a_tilted_gantry_gives_the_same_pose(bag, library):
    volume, truth = bag
    shear = rigid([[1, 0, 0], [0, 1, 0.7], [0, 0, 1]], (0, -36, 0))
    values = warp(volume.values, shear, np.add(volume.values.shape, (0, 36, 0)))
    assert_found(Volume(values, volume.T_world_voxel @ shear), library, truth)


@pytest.mark.parametrize("beyond", [None, np.nan, -3024])
def test_an_item_partly_outside_the_field_is_found(bag, bracket, library, beyond):
    volume, truth = bag
    end = int(np.quantile(apply(truth, bracket.points)[:, 0], 0.8) / 1.6)
    values = volume.values.copy()
    values[..., end:] = beyond or 0
    (match,) = assert_found(replace(volume, values=values if beyond else values[..., :end]), library, truth)
    assert 0.6 < match.evidence.scanned_share < 0.9


def test_a_reference_cropped_from_one_bag_is_found_in_another(small_bag, bracket, bag):
    volume, (pose,) = small_bag(bracket, seed=5, spacing=(1.5, 1.5, 1.5))
    in_item_frame = replace(volume, T_world_voxel=np.linalg.inv(pose) @ volume.T_world_voxel)
    reference = build_reference(in_item_frame, crop=((-35, -21, -8), (35, 21, 35)))
    assert_found(bag[0], {"crop": reference}, bag[1])


def test_a_part_matches_beside_its_whole(bag, bracket_scan, library):
    part = build_reference(bracket_scan, crop=((-45, -30, -15), (8, 30, 45)))
    assert "edge" in part.notes[0]
    assert_found(bag[0], {**library, "part": part}, bag[1], bag[1])


def test_a_box_that_hugs_the_item_serves(small_bag):
    plate = paint([block((0, 0, 0), (70, 20, 6), PLASTIC), block((25, 20, 0), (20, 30, 6), PLASTIC)])
    scan = Volume(1000 * plate.densities[0] - 1000, rigid(shift=plate.origin))
    volume, (truth,) = small_bag(plate)
    assert_found(volume, {"plate": build_reference(scan, crop=((-35, -10, -2.5), (35, 35, 2.5)))}, truth)


def test_a_symmetric_item_is_found_once(small_bag):
    spool = paint([bar((0, 0, -30), (0, 0, 30), 9, PLASTIC), bar((0, 0, 20), (0, 0, 30), 24, PLASTIC)])
    reference = build_reference(Volume(1000 * spool.densities[0] - 1000, rigid(shift=spool.origin)))
    volume, (truth,) = small_bag(spool)
    (match,) = find_items(volume, {"spool": reference}).matches
    np.testing.assert_allclose(np.array(match.T_scene_model) @ (0, 0, 30, 1), truth @ (0, 0, 30, 1), atol=1)


@pytest.mark.parametrize(("material", "density"), [(PLASTIC, 250), (STEEL, 12000)])
def test_a_mesh_of_overlapping_solids_is_found(small_bag, bracket_solids, material, density):
    solids = [solid._replace(material=material) for solid in bracket_solids[:3]]
    mesh = merge([shapes.box(s.T_item_solid[:3, 3] - s.half, s.T_item_solid[:3, 3] + s.half) for s in solids])
    volume, (truth,) = small_bag(paint(solids))
    assert_found(volume, {"mesh": build_reference(mesh, density=density)}, truth)


def test_a_reference_survives_being_mapped_from_disk(tmp_path, bag, library):
    arrays = {}
    for name, array in library["bracket"].to_arrays().items():
        np.save(tmp_path / f"{name}.npy", array)
        arrays[name] = np.asarray(np.load(tmp_path / f"{name}.npy", mmap_mode="r"))
    mapped = {"bracket": Reference.from_arrays(arrays)}
    assert find_items(bag[0], mapped) == find_items(bag[0], library)


def test_an_item_too_small_for_the_voxels_is_skipped_and_if_alone_refused(bag, bracket_scan, library):
    tiny = build_reference(replace(bracket_scan, T_world_voxel=np.diag([0.05, 0.05, 0.05, 1])))
    assert "'tiny' was skipped" in find_items(bag[0], {**library, "tiny": tiny}).notes[0]
    with pytest.raises(InputError, match="spacing"):
        find_items(bag[0], {"tiny": tiny})


def test_a_volume_in_metres_is_refused(bag, library):
    with pytest.raises(InputError, match="1000"):
        find_items(replace(bag[0], T_world_voxel=np.diag([0.0016, 0.0016, 0.003, 1])), library)


@pytest.mark.parametrize("shape", [(4, 4, 60), (4, 60, 60), (12, 12, 12)])
def test_a_sliver_of_a_volume_has_no_match(library, shape):
    values = np.random.default_rng(0).normal(0, 300, shape).astype(np.float32)
    assert_found(Volume(values, np.diag([1.5, 1.5, 1.5, 1])), library)


BOX = shapes.box((0, 0, 0), (40, 30, 20))
NOISE = np.random.default_rng(0).normal(-1000, 20, (30, 30, 30)).astype(np.float32)


@pytest.mark.parametrize(
    ("source", "options", "code"),
    [
        (BOX, {}, "missing-density"),
        (Mesh(BOX.vertices, BOX.triangles[:16]), {"density": 0}, "open-mesh"),
        (Volume(NOISE, np.eye(4)), {}, "no-structure"),
        (Volume(NOISE * 0, np.eye(4)), {}, "no-structure"),
        (Volume(NOISE * np.nan, np.eye(4)), {}, "no-volume"),
        (Volume(NOISE[:1], np.eye(4)), {}, "no-volume"),
        (Volume(NOISE, np.eye(4)), {"density": 0}, "unused-density"),
        (Volume(NOISE, np.eye(4)), {"crop": ((40, 0, 0), (60, 9, 9))}, "empty-crop"),
    ],
)
def test_a_bad_reference_is_refused(source, options, code):
    with pytest.raises(InputError) as caught:
        build_reference(source, **options)
    assert caught.value.code == code


def test_the_outline_lies_around_the_item(bag, bracket, library):
    volume, truth = bag
    picture = np.array(draw_projections(volume, items_of(find_items(volume, library), library, 1))).astype(
        int
    )
    rows, columns = np.nonzero(np.ptp(picture[:560, :560], axis=2) > 100)
    points = apply(truth, bracket.points) * 560 / (1.6 * volume.values.shape[2])
    assert abs(columns.max() - points[:, 0].max()) < 20 and abs(rows.max() - points[:, 1].max()) < 20


def test_warming_up_reports_progress():
    stages = []
    warm_up(lambda stage, done: stages.append(stage))
    assert set(stages) == {"compile"}
