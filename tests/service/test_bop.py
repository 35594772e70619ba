import csv
import json

import numpy as np
import pytest

import sample_files as samples
import sample_scene
from servers import cli
from spinscan.cli.bop_dataset import read_dataset

DEPTH, POSE = sample_scene.scan()
CAMERA = {"cam_K": np.ravel(sample_scene.K).tolist(), "depth_scale": 0.1}
TARGETS = [{"scene_id": 2, "im_id": n, "obj_id": 5, "inst_count": 1} for n in (3, 8, 17)]
DEFAULTS = dict.fromkeys(("split", "models", "targets", "sensor"))


@pytest.fixture
def dataset(tmp_path):
    """Image 8 is cut short, image 17 has its own scale, and image 20 is no target."""
    model, scene = sample_scene.model(), "test_primesense/000002"
    cameras = {3: CAMERA, 8: CAMERA, 17: CAMERA | {"depth_scale": 0.05}, 20: CAMERA}
    files = {
        "models_cad/obj_000005.ply": samples.ply(model.vertices, model.triangles.tolist(), "ascii"),
        "models_cad/obj_000006.ply": samples.ply(*samples.TETRAHEDRON),
        f"{scene}/depth/000003.png": samples.png(DEPTH),
        f"{scene}/depth/000008.png": samples.png(DEPTH)[:-20],
        f"{scene}/depth/000017.png": samples.png(2 * DEPTH),
        f"{scene}/depth/000020.png": samples.png(DEPTH),
        f"{scene}/scene_camera.json": json.dumps(cameras).encode(),
        "test_targets_bop19.json": json.dumps(TARGETS).encode(),
    }
    for name, data in files.items():
        (path := tmp_path / "blocks" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    return tmp_path / "blocks"


def assert_poses(table, ids):
    header, *rows = csv.reader(table.splitlines())
    assert header == ["scene_id", "im_id", "obj_id", "score", "R", "t", "time"]
    assert [tuple(map(int, row[:3])) for row in rows] == ids
    for *_, score, R, t, seconds in rows:
        assert float(score) > 0.8 and float(seconds) > 0
        assert np.array(R.split(" "), float) == pytest.approx(POSE[:3, :3].ravel(), abs=0.01)
        assert np.array(t.split(" "), float) == pytest.approx(1000 * POSE[:3, 3], abs=1)


def test_a_dataset_is_run_past_its_bad_image(server, client, dataset, tmp_path):
    run = cli("bop", dataset, "--parallel", 2, "--url", server.url, cwd=tmp_path)
    client.delete_library("bop-blocks")
    assert run.returncode == 2 and "Scene 2, image 8" in run.stderr and "cut short" in run.stderr
    assert "2 poses from 2 of 3 images" in run.stdout
    assert_poses((tmp_path / "spinscan_blocks-test-primesense.csv").read_text(), [(2, 3, 5), (2, 17, 5)])


def test_a_job_in_metres_downloads_in_millimetres(server, client, library):
    def download(library):
        job = client.wait(client.submit_search(library, DEPTH, **sample_scene.DEPTH_OPTIONS))
        return server.get(f"/v1/jobs/{job.id}/result.bop.csv?scene_id=2&im_id=3")

    assert "'blocks' does not end in a BOP object id" in download(library).json()["detail"]
    client.add_model("numbered", "obj_000012", sample_scene.model())
    table = download("numbered").text
    client.delete_library("numbered")
    assert_poses(table, [(2, 3, 12)])


def test_without_objects_named_every_model_is_looked_for(dataset):
    assert list(read_dataset(dataset, **DEFAULTS).models) == ["obj_000005"]
    (dataset / "test_targets_bop19.json").unlink()
    (dataset / "test_targets_bop24.json").write_text('[{"scene_id": 2, "im_id": 20}]')
    listed = read_dataset(dataset, **DEFAULTS)
    assert ([(frame.im_id, frame.counts) for frame in listed.frames], len(listed.models)) == ([(20, {})], 2)


def test_another_split_is_run_whole_with_the_chosen_sensor(dataset):
    scene = (dataset / "test_primesense").rename(dataset / "val") / "000002"
    (scene / "depth").rename(scene / "depth_xyz")
    (scene / "scene_camera.json").rename(scene / "scene_camera_xyz.json")
    with pytest.raises(ValueError, match="Give --split; its folders are: models_cad, val"):
        read_dataset(dataset, **DEFAULTS)
    with pytest.raises(ValueError, match="Give --sensor; its folders are: depth_xyz"):
        read_dataset(dataset, **DEFAULTS | {"split": "val"})
    whole = read_dataset(dataset, **DEFAULTS | {"split": "val", "sensor": "xyz"})
    assert [frame.im_id for frame in whole.frames] == [3, 8, 17, 20]


@pytest.mark.parametrize(
    ("targets", "said"),
    [
        ([TARGETS[0] | {"im_id": 4}], r"no .*000004\.png"),
        ([TARGETS[0] | {"obj_id": 7}], r"no .*obj_000007\.ply"),
        ([{"scene_id": 2}], "im_id: Field required"),
        ([], "names no depth image"),
    ],
)
def test_what_is_missing_is_named_before_any_search(dataset, targets, said):
    (dataset / "test_targets_bop19.json").write_text(json.dumps(targets))
    with pytest.raises(ValueError, match=said):
        read_dataset(dataset, **DEFAULTS)
