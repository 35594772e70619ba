"""A server with keys and tight limits."""

import gzip
import secrets
import socket

import numpy as np
import pytest
from playwright.sync_api import expect
from pydantic import ValidationError

from servers import SMALL_MESH, WAIT, cli, is_gone, started, until
from spinscan.client import Client, ProblemError
from spinscan.schemas.problems import InputError
from spinscan.schemas.settings import Settings

KEYS = secrets.token_hex(24), secrets.token_hex(24)


@pytest.fixture(scope="module")
def strict(tmp_path_factory):
    limits = {
        "SPINSCAN_API_KEYS": ",".join(KEYS),
        "SPINSCAN_MAX_QUEUED": "2",
        "SPINSCAN_JOB_MEMORY_BYTES": "200000000",
        "SPINSCAN_JOB_TIME_LIMIT": "6",
        "SPINSCAN_IDLE_MEMORY_BYTES": "1",
    }
    with started(tmp_path_factory.mktemp("strict"), **limits) as server:
        server.headers["Authorization"] = f"Bearer {KEYS[0]}"
        yield server


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "example.com"])
def test_an_address_other_than_loopback_needs_keys(host):
    with pytest.raises(InputError, match="SPINSCAN_API_KEYS"):
        Settings(host=host).permitted_host()
    assert Settings(host=host, api_keys=KEYS[0]).permitted_host() == host


@pytest.mark.parametrize("keys", ["hunter2", ",", f"{KEYS[0]},hunter2"], ids=["short", "none", "second"])
def test_a_weak_key_is_refused_and_not_repeated(keys):
    with pytest.raises(ValidationError, match="16 or more") as caught:
        Settings(api_keys=keys)
    assert "hunter2" not in str(caught.value)


def test_every_route_but_the_probes_and_the_pages_needs_a_key(strict):
    for header in ("", f"Bearer {KEYS[0][:-1]}", f"Basic {KEYS[0]}"):
        for path, methods in strict.get("/openapi.json").json()["paths"].items():
            for method in methods:
                reply = strict.request(method, path, headers={"Authorization": header})
                expected = (200, None) if path in ("/healthz", "/readyz") else (401, "Bearer")
                assert (reply.status_code, reply.headers.get("www-authenticate")) == expected
    assert strict.get("/docs", headers={"Authorization": ""}).is_success
    assert strict.get("/v1/files", headers={"Host": "scans.example"}).is_success


def test_the_page_asks_for_a_key_until_it_has_the_right_one(strict, page):
    page.goto(f"{strict.url}/#/jobs")
    page.get_by_label("API key").fill("not-the-key")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_have_text("The server refused that key.")
    page.get_by_label("API key").fill(KEYS[0])
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Jobs")).to_be_visible()
    page.reload()
    expect(page.get_by_role("heading", name="Jobs")).to_be_visible()


def test_the_client_and_the_commands_send_a_key(strict, monkeypatch):
    with Client(strict.url) as client, pytest.raises(ProblemError, match="SPINSCAN_API_KEY"):
        client.limits()
    with Client(strict.url, api_key=KEYS[1]) as client:
        assert client.limits().upload_bytes == 8 * 2**30
    monkeypatch.setenv("SPINSCAN_API_KEY", KEYS[0])
    assert cli("jobs", "--url", strict.url).returncode == 0


def test_a_url_is_never_fetched(strict):
    with socket.create_server(("127.0.0.1", 0)) as bystander:
        url = f"http://127.0.0.1:{bystander.getsockname()[1]}/a.ply"
        assert strict.post("/v1/jobs/inspect", json={"scene": {"file": url}}).json()["code"] == "unknown-file"
        assert strict.inspect(url)["result"]["triangles"] == 4
        bystander.setblocking(False)
        with pytest.raises(BlockingIOError):
            bystander.accept()


def test_a_full_queue_refuses_new_jobs_and_a_stuck_job_times_out(strict):
    stuck, child = strict.stuck_job()
    body = {"scene": {"file": strict.upload("a.ply", SMALL_MESH)}}
    replies = [strict.post("/v1/jobs/inspect", json=body, headers={"Idempotency-Key": key}) for key in "abca"]
    assert [reply.status_code for reply in replies] == [202, 202, 429, 202]
    assert int(replies[2].headers["retry-after"]) > 0
    assert 'spinscan_queue_depth{queue="ingest"} 2.0' in strict.get("/metrics").text

    error = strict.job(stuck, WAIT)["error"]
    assert (error["code"], error["status"], is_gone(child)) == ("time-limit", 504, True)
    assert strict.job(replies[1].json(), WAIT)["status"] == "succeeded"
    assert 'spinscan_failures_total{code="time-limit",type="inspect"} 1.0' in strict.get("/metrics").text


def test_a_job_over_the_memory_limit_fails_and_harms_no_other(strict):
    header = b"NRRD0004\ntype: uchar\ndimension: 3\nsizes: 1000 1000 600\nspacings: 1 1 1\nencoding: gzip\n\n"
    job = strict.inspect("a.nrrd", header + gzip.compress(np.zeros(10**7, np.uint8), 1) * 60)
    assert job["error"]["code"] == "memory-limit"
    assert strict.inspect()["status"] == "succeeded"


def test_an_idle_server_over_its_memory_ends_a_child_and_starts_it_again(strict):
    strict.inspect()
    until(lambda: not strict.find("spinscan.ingest.tasks"))
    assert strict.inspect()["status"] == "succeeded"
