"""Surveys, from upload to download, and what becomes of a job's parts."""

import csv
import io
import json
from contextlib import contextmanager

import numpy as np
import pytest
import trimesh
from pyproj import Transformer
from redis import Redis
from scipy import ndimage

import sample_scene
import sample_survey
from servers import SMALL_MESH, WAIT, cli, is_gone, painted, until
from spinscan import local
from spinscan.client import ProblemError
from spinscan.formats.types import Articulated, Joint, PointCloud
from spinscan.formats.write import las_bytes
from spinscan.jobs.board import Board
from spinscan.jobs.processes import python_command, spawn, stop
from spinscan.schemas.settings import Settings

POINTS, POSES = sample_survey.scan()


@pytest.fixture(scope="module")
def tile(client, tmp_path_factory):
    client.add_model("field", "=lorry", sample_survey.model())
    path = tmp_path_factory.mktemp("survey") / "tile.laz"
    path.write_bytes(las_bytes(POINTS, sample_survey.CRS))
    return path


@pytest.fixture(scope="module")
def done(client, tile):
    return client.wait(client.submit_detect("field", tile))


@pytest.fixture
def redis_url(server):
    return server.find("cli gateway").environ()["SPINSCAN_REDIS_URL"]


@pytest.fixture
def board(server, redis_url):
    """The server's jobs. However the test's job ends, nothing of its parts may be left."""
    with Redis.from_url(redis_url) as redis:
        yield (board := Board(redis, Settings(lease_seconds=2)))
        until(lambda: not server.temporary_files())
        assert not board.unfinished()
        assert not redis.keys("spinscan:bell:*")
        assert len(redis.keys("spinscan:job:*")) == redis.zcard("spinscan:jobs")


@contextmanager
def held(server, client, board, tile):
    """A detection with parts that wait for a frozen recognition worker."""
    worker = server.find("worker recognition")
    worker.suspend()
    try:
        job = client.submit_detect("field", tile)
        until(lambda: len(board.get(job.id).parts) >= 2)
        yield job
    finally:
        worker.resume()


def test_a_survey_is_drawn_as_a_map_and_in_3d_without_losing_precision(client, tile, done):
    regions = client.wait(client.submit_detect("field", tile, identify=False))
    for job in (done, regions):
        assert ndimage.label(ndimage.maximum_filter(painted(client.overlay(job.id)), 31))[1] == len(POSES)
    scene = trimesh.load(io.BytesIO(client.overlay(done.id, "glb", points=9000)), "glb", process=False)
    scan, first, *_ = scene.geometry.values()
    assert (len(scan.vertices), scene.metadata["scan_points"]) == (9000, len(POINTS))
    corner = np.array(done.result.matches[0].T_scene_model)[:3, 3]
    assert np.abs(first.vertices[0] + scene.metadata["origin"] - corner).max() < 0.001


def test_every_object_is_found_where_it_stands(done):
    found = np.array([match.T_scene_model for match in done.result.matches])
    assert len(found) == len(POSES)
    assert np.abs(found[:, None] - POSES).max(axis=(2, 3)).min(axis=0).max() < 0.15
    assert (done.type, done.result.units) == ("detect", "m")
    assert "UTM zone 32N" in done.result.crs


def test_parts_give_what_one_process_gives(done, tile):
    assert local.detect(tile, [local.load_model("=lorry", sample_survey.model())]) == done.result


def test_search_detects_in_a_wide_scan_with_no_viewpoint(client, done, tile):
    job = client.wait(client.submit_search("field", tile))
    assert (job.type, job.result) == ("search", done.result)
    assert client.search("field", POINTS).regions
    strip = POINTS[(POINTS - sample_survey.CORNER)[:, 1] < 22][::4]
    narrow = client.search("field", PointCloud(strip, crs=sample_survey.CRS))
    assert (narrow.regions, narrow.crs) == (None, done.result.crs)
    assert client.search("field", POINTS[::20], viewpoint=sample_survey.CORNER + 90).regions is None


def test_detection_can_stop_at_the_regions(client, done, tile):
    job = client.wait(client.submit_detect("field", tile, identify=False))
    assert (job.result.matches, job.result.regions) == ([], done.result.regions)
    features = client.result_geojson(job.id)["features"]
    assert [feature["properties"]["points"] for feature in features] == [r.points for r in job.result.regions]
    assert client.result_csv(job.id).count(",region,") == len(features) >= len(POSES)


def test_the_result_downloads(client, done):
    first = done.result.matches[0]
    row = next(csv.DictReader(io.StringIO(client.result_csv(done.id))))
    assert (row["model"], row["status"], float(row["y"])) == ("'=lorry", "match", first.T_scene_model[1][3])
    ring = client.result_geojson(done.id)["features"][0]["geometry"]["coordinates"][0]
    back = Transformer.from_crs(4326, sample_survey.CRS, always_xy=True).itransform(ring[:-1])
    assert np.abs(np.array(list(back)) - first.footprint).max() < 1e-3


def test_the_command_line_writes_both_downloads(server, client, done, tile, tmp_path):
    table, footprints = tmp_path / "a.csv", tmp_path / "a.geojson"
    run = cli("search", "field", tile, "--csv", table, "--geojson", footprints, "--url", server.url)
    assert (run.returncode, run.stdout.count("=lorry") >= len(POSES)) == (0, True)
    assert table.read_bytes().decode() == client.result_csv(done.id)
    assert json.loads(footprints.read_text()) == client.result_geojson(done.id)
    run = cli("search", "field", tile, "--regions-only", "--url", server.url)
    assert (run.returncode, run.stdout.split()[0]) == (0, "Regions")


@pytest.mark.parametrize(
    ("name", "data", "code"),
    [
        ("a.zip", b"PK", "truncated-file"),
        ("a.ply", SMALL_MESH, "not-a-survey"),
        ("a.laz", las_bytes(POINTS[:99] / 1e5, "EPSG:4326"), "geographic-coordinates"),
        ("a.laz", las_bytes(POINTS[:99])[:-50], "truncated-file"),
    ],
    ids=["zip", "mesh", "degrees", "cut"],
)
def test_a_bad_scene_fails_and_has_nothing_to_download(server, tile, name, data, code):
    body = {"library": "field", "scene": {"file": server.upload(name, data)}}
    job = server.post("/v1/jobs/detect", json=body, headers=WAIT).json()
    assert (job["error"]["code"], job["error"]["detail"].split(":")[0]) == (code, name)
    assert server.get(f"/v1/jobs/{job['id']}/result.csv").status_code == 409


def test_an_articulated_model_registers(client):
    body, origin = sample_scene.model(), np.eye(4)
    origin[2, 3] = 110
    turn = Joint("turn", "revolute", "base", "top", origin, np.array([0.0, 0, 1]), -1, 1)
    model = Articulated({"base": body, "top": body}, (turn,), "base", "mm")
    info = client.add_model("machines", "stack", model)
    assert (info.units, info.diameter > 220) == ("mm", True)
    assert info.diameter == pytest.approx(local.load_model("stack", model).stack.diameter)


def test_callers_see_one_job_and_canceling_it_removes_its_parts(server, client, board, done, tile):
    with held(server, client, board, tile) as job:
        parts = board.get(job.id).parts
        assert client.jobs(limit=1)[0].id == job.id
        assert server.get(f"/v1/jobs/{parts[0]}").status_code == 404
        assert 0 < client.job(job.id).progress.fraction < 1
        assert client.cancel(job.id).status == "canceled"
        assert not board.parts(parts)


def test_another_worker_takes_the_parts(server, client, board, done, tile, redis_url):
    with held(server, client, board, tile) as job:
        command = python_command("spinscan.cli", "worker", "recognition", "--data-dir", str(server.data_dir))
        second = spawn(command, env={"SPINSCAN_REDIS_URL": redis_url})
        try:
            assert client.wait(job).result == done.result
        finally:
            stop([second], 10)


def test_a_failed_part_fails_the_job_with_its_cause(server, client, board, tile):
    with held(server, client, board, tile) as job:
        part = board.parts(board.get(job.id).parts)[1]
        part.request["models"][0]["file"] = "0" * 32
        board.redis.set(f"spinscan:job:{part.id}", part.model_dump_json())
    with pytest.raises(ProblemError, match=r"A part of the job failed\. There is no file '0000"):
        client.wait(job)


@pytest.mark.parametrize("victim", ["spinscan.detection.tasks", "worker detection"])
def test_a_detection_that_dies_starts_afresh(server, client, board, done, tile, victim):
    with held(server, client, board, tile) as job:
        parts, process = board.get(job.id).parts, server.find(victim)
        process.kill()
        until(lambda: is_gone(process) and not board.parts(parts))
    assert client.wait(job).result == done.result
