"""The short forms of the scripts in benchmarks/production that need a server with short retention."""

import pytest

from production import api_fuzz, soak
from servers import SMALL_MESH, WAIT, started, until


@pytest.fixture(scope="module")
def forgetful(tmp_path_factory):
    with started(tmp_path_factory.mktemp("forgetful"), **soak.SETTINGS) as server:
        yield server


def test_clean_up_takes_what_is_unused_and_nothing_else(forgetful):
    model = forgetful.register("kept", "a", "model.ply", SMALL_MESH + b"\n")["result"]["file"]
    running, child = forgetful.stuck_job()
    queued = forgetful.inspect("queued.ply", SMALL_MESH + b"\n\n", headers={})
    done, unused = forgetful.get("/v1/jobs").json()[2], forgetful.upload("unused.ply", b"ply")
    until(lambda: forgetful.get(f"/v1/files/{unused}").status_code == 404)
    assert "expired" in forgetful.job(done)["detail"]
    child.resume()
    assert [forgetful.job(job, WAIT)["status"] for job in (running, queued)] == ["succeeded"] * 2
    assert forgetful.get(f"/v1/files/{model}/content").content == SMALL_MESH + b"\n"
    forgetful.delete("/v1/libraries/kept")


def test_many_jobs_leave_nothing_behind(forgetful):
    first, last = soak.run(forgetful, rounds=2, jobs_in_round=40)
    assert soak.is_flat(first, last), (first, last)
    assert not forgetful.temporary_files()
    assert len(list(forgetful.data_dir.glob("store/stacks/*"))) == 2


def test_schemathesis_finds_no_fault(forgetful):
    finished = api_fuzz.run(forgetful, examples=3, phases="examples,fuzzing")
    assert finished.returncode == 0, finished.stdout
