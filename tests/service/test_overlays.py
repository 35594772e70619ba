"""Results, drawn over range scans. Those of CT and of images are tested beside their jobs."""

import io
from dataclasses import replace

import numpy as np
import pytest
import trimesh

import sample_scene
from servers import cli, painted
from spinscan.client import ProblemError
from spinscan.formats.types import Articulated, Joint, Mesh, PointCloud
from spinscan.formats.write import ply_bytes, urdf_zip_bytes
from spinscan.geometry.overlay import Posed
from spinscan.geometry.standpoint import draw_cloud, standpoint_of
from spinscan.geometry.transforms import apply
from spinscan.recognition.drawing.thinning import lightened, thin
from spinscan.schemas.drawing import Selection
from spinscan.store.files import Fetched
from spinscan.store.posed import posed_models

DEPTH, POSE = sample_scene.scan()
CORNERS = apply(POSE, sample_scene.model().vertices / 1000)
POINTS = sample_scene.points(DEPTH)


@pytest.fixture(scope="module")
def job(client, library):
    return client.wait(client.submit_search(library, DEPTH, **sample_scene.DEPTH_OPTIONS))


def solids(glb):
    scene = trimesh.load(io.BytesIO(glb), "glb", process=False)
    return {name: shape.vertices + scene.metadata["origin"] for name, shape in scene.geometry.items()}


def test_the_picture_paints_the_object_and_drawing_is_no_job(server, client, job):
    reply = server.get(f"/v1/jobs/{job.id}/overlay.png")
    share = (sample_scene.scan(with_object=False)[0] != DEPTH).mean()
    assert reply.headers["content-type"] == "image/png"
    assert painted(reply.content).mean() == pytest.approx(share, rel=0.3)
    assert painted(client.overlay(job.id, only=1)).mean() > share
    assert client.jobs(limit=1) == [job]
    assert (job.about.library, job.about.file) == ("parts", "depth.png")


def test_the_3d_files_hold_the_model_in_the_scans_frame_and_unit(server, job, tmp_path):
    run = cli(
        "overlay",
        job.id,
        tmp_path / "a.glb",
        tmp_path / "a.PLY",
        tmp_path / "a.png",
        "--points",
        5000,
        "--url",
        server.url,
    )
    assert run.returncode == 0, run.stderr
    scan, model = solids((tmp_path / "a.glb").read_bytes()).values()
    assert len(scan) == 5000 and np.abs(model - CORNERS).max() < 0.003
    rows = trimesh.load(tmp_path / "a.PLY", "ply").metadata["_ply_raw"]["vertex"]["data"]
    assert np.count_nonzero(rows["scalar_object"] == 0) == 5000
    assert rows["z"][rows["scalar_object"] == 1].max() == pytest.approx(CORNERS[:, 2].max(), abs=0.01)


def test_a_cloud_is_drawn_as_a_model_and_a_candidate_as_doubtful(server, client, tmp_path):
    near = POINTS[(sample_scene.scan(with_object=False)[0] != DEPTH).ravel()]
    client.add_model("seen", "blocks", PointCloud(near, units="m"))
    (tmp_path / "scan.ply").write_bytes(ply_bytes(PointCloud(POINTS)))
    options = ("--units", "m", "--min-confidence", 1, "--url", server.url)
    run = cli("search", "seen", tmp_path / "scan.ply", "--overlay", tmp_path / "a.glb", *options)
    assert run.returncode == 1, run.stderr
    name, tiles = list(solids((tmp_path / "a.glb").read_bytes()).items())[1]
    assert name.startswith("1: blocks? ") and np.abs(tiles.min(axis=0) - near.min(axis=0)).max() < 0.015


def test_a_job_is_drawn_with_its_own_model_and_says_which_file_is_gone(client):
    mesh = replace(sample_scene.model(), vertices=sample_scene.model().vertices + 1)
    old = client.add_model("changing", "blocks", mesh)
    job = client.wait(client.submit_search("changing", DEPTH + 1, **sample_scene.DEPTH_OPTIONS))
    client.add_model("changing", "blocks", sample_scene.model(), units="cm")
    assert np.abs(list(solids(client.overlay(job.id, "glb")).values())[1] - CORNERS).max() < 0.003

    client.delete_file(client.upload(DEPTH + 1).id)
    with pytest.raises(ProblemError, match=r"expired or been deleted.*upload the same file again"):
        client.overlay(job.id, "glb")
    client.upload(DEPTH + 1)
    client.delete_file(old.file)
    with pytest.raises(ProblemError, match="'blocks' has been replaced or deleted"):
        client.overlay(job.id)
    client.upload(mesh)
    assert painted(client.overlay(job.id)).any()


def test_what_cannot_be_drawn_is_named(server, client, job, tmp_path):
    for job_id, form, options, message in [
        (job.id, "nrrd", {}, "It has overlay.png, overlay.glb, overlay.ply"),
        (job.id, "png", {"only": 99}, "no object 99"),
        (job.id, "png", {"image": "rgb"}, "no image 'rgb'"),
        (job.id, "glb", {"points": 5}, "points"),
        (server.inspect()["id"], "png", {}, "Only a search or a horizon job"),
    ]:
        with pytest.raises(ProblemError, match=message):
            client.overlay(job_id, form, **options)
    with pytest.raises(ValueError, match=r"ends in one of \.png"):
        client.save_overlay(job.id, tmp_path / "a.jpg")


def test_a_sliding_joint_moves_by_its_value_in_the_scans_unit(client, job, library, tmp_path):
    mesh, slide = sample_scene.model(), Joint("slide", "prismatic", "a", "b", np.eye(4), np.eye(3)[0], 0, 900)
    (tmp_path / "a.zip").write_bytes(urdf_zip_bytes(Articulated({"a": mesh, "b": mesh}, (slide,), "a")))
    result = job.result.model_copy(deep=True)
    result.matches[0].joints = {"slide": 0.5}
    entries, file = client.library(library).models, Fetched(tmp_path / "a.zip", "a.zip")
    [posed] = posed_models(result, Selection(only=1), entries, lambda _: file)
    assert posed.mesh.vertices[:, 0].max() == pytest.approx(0.16 + 0.5)


def test_thinning_spares_the_objects_and_favours_no_chunk():
    points = np.random.default_rng(0).uniform(0, 100, (400_000, 3)) * (1, 1, 0)
    cube = Posed(1, "cube", Mesh(np.array([[40.0, 40, 0], [42, 42, 2]]), np.zeros((0, 3), int)), np.eye(4), 1)
    scan = thin(np.array_split(points[points[:, 0].argsort()], 7), [cube], 4000)
    assert (len(scan.points), scan.total) == (4000, 400_000)
    assert len(scan.near) == np.count_nonzero(np.linalg.norm(points - (41, 41, 1), axis=1) < 1.5 * 3**0.5)
    assert scan.far[:, 0].mean() == pytest.approx(50, abs=2)


def test_a_heavy_mesh_is_lightened_in_place():
    ball = trimesh.creation.icosphere(5)
    light = lightened(Mesh(ball.vertices + 5e6, np.array(ball.faces)), 1000)
    assert 300 < len(light.triangles) <= 1000
    assert np.linalg.norm(light.vertices - 5e6, axis=1) == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize("viewpoint", [np.zeros(3), None])
def test_a_cameras_cloud_stands_on_its_table(viewpoint):
    assert standpoint_of(POINTS, viewpoint).up @ POSE[:3, 2] > 0.999


@pytest.mark.parametrize(
    "points", [np.ones((1, 3)), np.outer(np.arange(99.0), (0, 0, 1))], ids=["point", "line"]
)
def test_a_degenerate_cloud_is_still_drawn(points):
    assert np.array(draw_cloud(points, standpoint_of(points, None), [])).max() > 50
