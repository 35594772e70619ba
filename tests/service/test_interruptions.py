"""Jobs that are canceled, or whose processes die."""

from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from servers import SMALL_MESH, WAIT, is_gone, started, until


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


def test_a_job_over_the_time_limit_fails(tmp_path):
    with started(tmp_path, SPINSCAN_JOB_TIME_LIMIT="0.01") as server:
        error = server.inspect()["error"]
        assert (error["code"], error["status"]) == ("time-limit", 504)
        assert not server.find("spinscan.ingest.tasks")
