"""Idempotent submits, archives, metrics, polling and the sharing of cores."""

import io
import json
import os
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families

import sample_scene
from production import polling
from servers import SMALL_MESH, WAIT, cli
from spinscan.client import ProblemError
from spinscan.jobs.cores import Seats


def test_a_key_gives_one_job_however_often_it_is_sent(server):
    body, key = {"scene": {"file": server.upload("a.ply", SMALL_MESH)}}, {"Idempotency-Key": "once"}
    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(lambda _: server.post("/v1/jobs/inspect", json=body, headers=key), range(8)))
    assert len({reply.json()["id"] for reply in replies}) == 1
    assert server.post("/v1/jobs/inspect", json=body, headers=key | WAIT).json()["status"] == "succeeded"
    body["scene"]["units"] = "mm"
    assert server.post("/v1/jobs/inspect", json=body, headers=key).json()["code"] == "key-reused"


def test_an_overlong_json_body_is_refused(server):
    assert server.post("/v1/jobs/inspect", json={"scene": "x" * 5_000_000}).status_code == 413


def test_a_library_moves_whole_in_one_archive(server, client, tmp_path):
    picture = np.random.default_rng(0).integers(0, 255, (240, 320, 3), np.uint8)
    model, archive = sample_scene.model(), tmp_path / "a.zip"
    file = client.add_model("here", "..\\blöcks", type(model)(model.vertices + 2, model.triangles, "mm")).file
    client.train_colours("here", "..\\blöcks", [{"file": picture, "boxes": [[120, 80, 80, 80]]}])
    before, scan = client.library("here"), sample_scene.scan()[0]
    found = client.search("here", scan, **sample_scene.DEPTH_OPTIONS)
    assert cli("export", "here", archive, "--url", server.url).returncode == 0
    client.delete_library("here")
    for needed in (file, before.models[0].colours):
        client.delete_file(needed)

    run = cli("import", "there", archive, "--url", server.url, "--json")
    assert json.loads(run.stdout)[0]["models"] == before.model_dump(mode="json")["models"]
    assert client.search("there", scan, **sample_scene.DEPTH_OPTIONS) == found


@pytest.mark.parametrize("damage", ["cut", "altered", "missing"])
def test_a_damaged_archive_changes_nothing(client, library, tmp_path, damage):
    client.export_library(library, path := tmp_path / "a.zip")
    data = path.read_bytes()
    with zipfile.ZipFile(io.BytesIO(data)) as good, zipfile.ZipFile(path, "w") as bad:
        for name in good.namelist()[: 1 if damage == "missing" else None]:
            bad.writestr(name, good.read(name) + b" ")
    if damage == "cut":
        path.write_bytes(data[:-30])
    with pytest.raises(ProblemError, match="damaged"):
        client.import_library("broken", path)
    assert "broken" not in [each.name for each in client.libraries()]


def test_metrics_count_jobs_waits_and_stages(server):
    def figures():
        families = text_string_to_metric_families(server.get("/metrics").text)
        return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}

    before, job, after = figures(), server.inspect(), figures()
    growth = {key: value - before.get(key, 0) for key, value in after.items()}
    assert growth["spinscan_jobs_total", "succeeded", "inspect"] == 1
    assert growth["spinscan_wait_seconds_bucket", "+Inf", "ingest"] == 1
    assert growth["spinscan_stage_seconds_sum", "total", "inspect"] == pytest.approx(job["timings"]["total"])
    assert (after["spinscan_workers", "ctsift"], after["spinscan_queue_depth", "ctsift"]) == (1, 0)


def test_fifty_clients_are_answered_while_the_workers_are_busy(server):
    times, _ = polling.run(server, seconds=0.5, pauses=[0], backlog=5)
    assert len(times[0]) >= polling.CLIENTS


def test_jobs_split_the_cores_and_wait_when_each_has_one(tmp_path):
    code = f"""
import pathlib, spinscan.jobs.cores as cores
seats = cores.Seats(pathlib.Path({os.fspath(tmp_path)!r}), 2)
seats.take(lambda: print("waits", flush=True))
print(seats.threads(), flush=True)
input()"""
    (mine := Seats(tmp_path, 2)).take()
    assert mine.threads() == 2
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", code], **pipes) as second:
        assert (second.stdout.readline(), mine.threads()) == ("1\n", 1)
        with subprocess.Popen([sys.executable, "-c", code], **pipes) as third:
            assert third.stdout.readline() == "waits\n"
            second.kill()
            assert third.stdout.readline() == "1\n"
            third.kill()
    assert mine.threads() == 2
