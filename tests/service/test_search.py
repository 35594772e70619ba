"""From upload to pose, through the client and real workers."""

import shutil

import numpy as np
import pytest

import sample_files as samples
import sample_scene
from sample_scene import DEPTH_OPTIONS, K
from servers import SMALL_MESH, WAIT, started
from spinscan import local
from spinscan.client import Client, ProblemError, Unreachable
from spinscan.formats.depth import unproject
from spinscan.formats.types import Mesh
from spinscan.schemas.requests import RecognizeRequest

DEPTH, POSE = sample_scene.scan()
CLOUD = unproject(DEPTH, K, 0.0001, "m")


def assert_found(result, pose=POSE, name="blocks"):
    (match,) = result.matches
    assert (match.model, result.units) == (name, "m")
    corners = np.c_[sample_scene.model().vertices / 1000, np.ones(24)]
    assert np.abs(corners @ (np.array(match.T_scene_model) - pose).T).max() < 0.005


def test_a_depth_image_gives_the_same_result_by_every_route(client, library):
    one_call = client.search(library, DEPTH, **DEPTH_OPTIONS)
    assert_found(one_call)
    scene = {"file": client.upload(DEPTH).id, "units": "m", "camera": {"K": K}, "depth_scale": 0.0001}
    job = client.wait(client.submit_recognize(RecognizeRequest(library=library, scene=scene)))
    assert job.result == one_call
    assert job.timings["total"] >= job.timings["reading the scan"] > 0
    assert (
        local.search(DEPTH, [local.load_model("blocks", sample_scene.model())], **DEPTH_OPTIONS) == one_call
    )


def test_a_cloud_in_map_coordinates_keeps_its_frame(client, library):
    origin = np.array([500_000.0, 5_400_000.0, 300.0])
    points = np.vstack([CLOUD.points + origin, [[np.nan] * 3]])
    result = client.search(library, points, units="m", viewpoint=origin)
    assert_found(result, POSE + np.pad(origin[:, None], ((0, 1), (3, 0))))
    assert any("Dropped 1 of" in note for note in result.notes)


def test_a_mesh_can_be_the_scene(client, library):
    model = sample_scene.model()
    assert_found(client.search(library, Mesh(model.vertices / 1000, model.triangles, "m")), np.eye(4))


def test_nothing_found_is_a_success(client, library):
    assert client.search(library, sample_scene.scan(with_object=False)[0], **DEPTH_OPTIONS).matches == []


def test_min_confidence_turns_a_match_into_a_candidate(client, library):
    result = client.search(library, CLOUD, min_confidence=1)
    assert (result.matches, result.candidates[0].model) == ([], "blocks")


@pytest.mark.parametrize(
    ("scan", "options", "words"),
    [
        (np.eye(3), {}, r"\b3 .*points"),
        (DEPTH, {}, "intrinsics"),
        (CLOUD, {"models": ["blocks", "cog"]}, "no model 'cog'"),
    ],
    ids=["three points", "no camera", "unknown model"],
)
def test_a_bad_search_names_its_cause_and_the_next_runs(client, library, scan, options, words):
    with pytest.raises(ProblemError, match=words) as caught:
        client.search(library, scan, **options)
    assert 400 <= caught.value.problem.status < 500
    assert_found(client.search(library, CLOUD))


def test_a_library_is_filled_searched_and_emptied(client, server):
    library, name = "my [b]parts? 100% #1", "..\\pi\xe8ce <i>"
    added = client.add_model(library, name, sample_scene.model())
    client.add_model(library, "twin", sample_scene.model())
    assert (added.name, added.units) == (name, "mm")
    assert client.library(library).models[0] == added
    assert client.library(library) in client.libraries()
    assert_found(client.search(library, CLOUD, models=[name]), name=name)
    with pytest.raises(ProblemError, match="needs this file"):
        client.delete_file(added.file)

    client.delete_model(library, name)
    client.delete_model(library, "twin")
    with pytest.raises(ProblemError, match="has no models"):
        client.search(library, CLOUD)
    client.delete_library(library)
    with pytest.raises(ProblemError, match="no library"):
        client.library(library)


@pytest.mark.parametrize(
    ("name", "data"), [("cut.ply", SMALL_MESH[:-9]), ("line.ply", samples.ply(np.eye(3)[:2]))]
)
def test_a_failed_replacement_keeps_the_old_model(server, client, library, name, data):
    before = client.library(library)
    job = server.register(library, "blocks", name, data)
    assert (job["status"], job["error"]["status"]) == ("failed", 422)
    assert client.library(library) == before


def test_only_the_searching_children_load_numba(server, library):
    server.inspect()
    processes = [server.supervisor, *server.supervisor.children(recursive=True)]
    loaded = [p for p in processes if any("llvmlite" in mapping.path for mapping in p.memory_maps())]
    assert server.find("spinscan.ingest.tasks") not in loaded
    assert all("spinscan.jobs.runner" in process.cmdline() for process in loaded)


def test_libraries_survive_the_loss_of_redis_and_of_the_stack_cache(tmp_path, library):
    with started(tmp_path) as server, Client(server.url) as client:
        client.add_model("kept", "blocks", sample_scene.model())
    with Client(server.url) as client, pytest.raises(Unreachable, match="spinscan serve"):
        client.libraries()
    shutil.rmtree(tmp_path / "redis")
    shutil.rmtree(tmp_path / "store/stacks")
    with started(tmp_path) as server, Client(server.url) as client:
        query = "name=d.png&units=m&intrinsics=500,500,159.5,119.5&depth_scale=0.0001"
        job = server.post(
            f"/v1/libraries/kept/search?{query}", content=samples.png(DEPTH), headers=WAIT
        ).json()
        assert any("compiling" in stage for stage in job["timings"])
        assert_found(client.job(job["id"]).result)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda client: client.library("a/b"), "'/'"),
        (lambda client: client.delete_model("parts", ".."), "Bad name"),
        (lambda client: client.upload(np.zeros((4, 5))), "shape"),
        (lambda client: client.search("parts", CLOUD, models=[]), "one or more"),
        (lambda client: client.search("parts", CLOUD, unit="m"), "unit"),
    ],
)
def test_the_client_refuses_what_it_cannot_send_faithfully(client, call, words):
    with pytest.raises(ValueError, match=words):
        call(client)
