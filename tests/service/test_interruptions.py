"""Jobs that are canceled, or whose processes die."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx
import numpy as np
import psutil
import pytest
from redis import Redis

import sample_scene
from production import chaos, reactions
from servers import SMALL_MESH, WAIT, is_gone, until
from spinscan.formats.types import Mesh, PointCloud
from spinscan.formats.write import ply_bytes


def test_cancel_stops_a_running_job_and_wakes_those_who_wait(server):
    job, child = server.stuck_job()
    assert server.job(job, {"Prefer": "wait=0.1"})["status"] == "running"
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(server.job, job, WAIT)
        assert server.post(f"/v1/jobs/{job['id']}/cancel").json()["status"] == "canceled"
        assert waiting.result(30)["status"] == "canceled"
    until(lambda: is_gone(child))
    assert server.inspect()["status"] == "succeeded"
    assert server.job(job)["status"] == "canceled"


def test_a_queued_job_holds_its_file_until_canceled(server):
    running, child = server.stuck_job()
    queued = server.inspect("held.ply", SMALL_MESH + b"\n", headers={})
    file = f"/v1/files/{server.upload('held.ply', SMALL_MESH + bytes([10]))}"
    assert server.delete(file).json()["code"] == "file-in-use"
    server.post(f"/v1/jobs/{queued['id']}/cancel")
    assert server.delete(file).status_code == 204
    child.resume()
    assert server.job(running, WAIT)["status"] == "succeeded"
    assert server.job(queued)["status"] == "canceled"


def test_a_job_outlives_one_crash(server):
    job, child = server.stuck_job()
    child.kill()
    assert server.job(job, WAIT)["result"]["triangles"] == 4


def test_a_second_crash_fails_the_job_and_no_other(server):
    job, child = server.stuck_job()
    child.kill()
    until(lambda: is_gone(child))
    # The next child is killed long before it has imported what it needs.
    until(lambda: server.find("spinscan.ingest.tasks")).kill()
    error = server.job(job, WAIT)["error"]
    assert error["code"] == "worker-crashed"
    assert "signal 9" in error["detail"]
    assert server.inspect()["status"] == "succeeded"


def test_a_killed_workers_job_runs_again(server):
    job, child = server.stuck_job()
    server.find("worker ingest").kill()
    assert server.job(job, WAIT)["status"] == "succeeded"
    assert is_gone(child)


@pytest.mark.parametrize("victim", ["redis.sock", "cli gateway"])
def test_a_running_job_survives_the_death_of_another_service(server, victim):
    job, child = server.stuck_job()
    process = server.find(victim)
    process.kill()
    until(lambda: is_gone(process))
    child.resume()
    # On a new connection, since the old one may have died with the gateway.
    until(lambda: httpx.get(f"{server.url}/readyz", timeout=60, trust_env=False).is_success)
    assert server.job(job, WAIT)["status"] == "succeeded"
    assert server.inspect()["status"] == "succeeded"


def test_a_deleted_or_replaced_model_leaves_an_accepted_job_whole(server, client):
    model = sample_scene.model()
    file = client.add_model("fleeting", "blocks", Mesh(model.vertices + 1, model.triangles, "mm")).file
    _, child = server.stuck_job()
    job = client.submit_search("fleeting", sample_scene.scan()[0], **sample_scene.DEPTH_OPTIONS)
    client.delete_library("fleeting")
    assert job.id in server.delete(f"/v1/files/{file}").json()["detail"]
    child.resume()
    assert [match.model for match in client.wait(job).result.matches] == ["blocks"]
    client.delete_file(file)


def test_sigterm_lets_a_worker_end_its_job_and_take_no_other(server):
    job, child = server.stuck_job()
    worker, waiting = child.parent(), server.inspect(headers={})
    worker.terminate()
    assert server.job(job, {"Prefer": "wait=0.5"})["status"] == "running"
    assert not is_gone(child)
    child.resume()
    assert server.job(job, WAIT)["status"] == "succeeded"
    assert server.job(waiting, WAIT)["status"] == "succeeded"
    assert is_gone(worker) and server.find("spinscan.ingest.tasks").parent() != worker


def test_a_write_that_fails_for_lack_of_room_is_told_and_leaves_nothing(server, client):
    big = ply_bytes(PointCloud(np.random.default_rng(0).random((3000, 3)) * [3, 2, 1]))
    client.add_model("cramped", "blocks", sample_scene.model())
    gateway, child = server.find("cli gateway"), server.find("spinscan.recognition.tasks")
    with file_size_limit(gateway, 50_000):
        reply = server.post("/v1/files?name=big.ply", content=big)
    with file_size_limit(child, 50_000):
        job = server.register("cramped", "blocks", "big.ply", big)
    assert (reply.status_code, reply.json()["code"], job["error"]["code"]) == (507, "disk-full", "disk-full")
    until(lambda: not server.temporary_files())
    assert client.library("cramped").models[0].units == "mm"
    assert server.register("cramped", "blocks", "big.ply", big)["status"] == "succeeded"


@contextmanager
def file_size_limit(process, size):
    before = process.rlimit(psutil.RLIMIT_FSIZE)
    process.rlimit(psutil.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        process.rlimit(psutil.RLIMIT_FSIZE, before)


def test_a_full_redis_refuses_new_jobs_and_loses_none(server):
    job, child = server.stuck_job()
    with Redis.from_url(server.find("cli gateway").environ()["SPINSCAN_REDIS_URL"]) as redis:
        redis.config_set("maxmemory", 1)
        try:
            child.resume()
            reply = server.post("/v1/files?name=a.ply", content=SMALL_MESH)
            assert server.job(job, {"Prefer": "wait=0.5"})["status"] == "running"
        finally:
            redis.config_set("maxmemory", 0)
    assert reply.json()["code"] == "disk-full"
    assert server.job(job, WAIT)["status"] == "succeeded"
    assert not is_gone(child)


def test_mixed_jobs_give_their_undisturbed_results_among_random_kills(server):
    verdicts, kills = chaos.run(server, jobs=24, kills=4)
    assert kills.keys() == chaos.VICTIMS.keys()
    assert verdicts.keys() <= {"as undisturbed", "worker-crashed"}
    assert verdicts["as undisturbed"] >= 23


def test_a_kernel_is_canceled_and_a_lost_job_runs_again(server):
    call = reactions.long_call(server)
    assert reactions.recovery_seconds(server, call) < 60
    assert reactions.cancel_seconds(server, call) < 60
