import hashlib
import re
from typing import get_args

import pytest

from servers import SMALL_MESH, WAIT, until
from spinscan.schemas.jobs import JobType
from spinscan.schemas.kinds import WORKER_KINDS

NO_FILE = "0" * 32


def code_of(reply):
    assert reply.headers["content-type"] == "application/problem+json"
    assert reply.json()["status"] == reply.status_code
    return reply.status_code, reply.json()["code"]


def test_a_file_is_stored_listed_read_and_deleted(server):
    name = '../<b>"sc\xe4n" 1.PLY'
    reply = server.post("/v1/files", params={"name": name}, content=b"some bytes")
    info, address = reply.json(), reply.headers["location"]
    assert (reply.status_code, info["name"], info["size"]) == (201, name, 10)
    assert server.get(address).json() == info
    assert info in server.get("/v1/files").json()
    download = server.get(f"{address}/content")
    assert download.content == b"some bytes"
    assert download.headers["content-disposition"].startswith("attachment")
    assert server.delete(address).status_code == 204
    assert code_of(server.get(address)) == (404, "unknown-file")


def test_a_file_id_follows_from_content_and_extension(server):
    first = server.upload("a.ply", b"same")
    assert server.upload("other.PLY", b"same") == first
    assert len({first, server.upload("a.pcd", b"same"), server.upload("a.ply", b"different")}) == 3


def test_a_chunked_upload_arrives_whole(server):
    chunks = [bytes([i]) * 1_000_003 for i in range(10)]
    stored = server.get(f"/v1/files/{server.upload('a.ply', iter(chunks))}/content").content
    assert hashlib.sha256(stored).digest() == hashlib.sha256(b"".join(chunks)).digest()


def test_an_upload_over_the_limit_leaves_nothing(server):
    reply = server.post("/v1/files?name=a.ply", content=iter([bytes(1_000_000)] * 31))
    assert code_of(reply) == (413, "too-large")
    until(lambda: not list((server.data_dir / "store/scratch").iterdir()))  # a job may have just ended


@pytest.mark.parametrize(
    ("line", "options", "expected", "words"),
    [
        ("POST /v1/files?name=a.ply", {}, (422, "empty-file"), "a.ply"),
        ("POST /v1/files", {"content": b"x"}, (422, "invalid-request"), "query.name"),
        ("POST /v1/files?name=a%1B.ply", {"content": b"x"}, (422, "invalid-request"), "control"),
        ("POST /v1/files?name=a.ply", {"files": {"file": b"x"}}, (415, "form-upload"), "--data-binary"),
        ("GET /v1/files/..format", {}, (404, "unknown-file"), "..format"),
        ("POST /v1/libraries/no/search?name=a.ply", {"content": b"x"}, (404, "unknown-library"), "'no'"),
        ("POST /v1/libraries/no/search?name=a.ply&unit=m", {}, (422, "invalid-request"), "query.unit"),
        ("POST /v1/libraries/no/search?name=a.png&intrinsics=1,2", {}, (422, "invalid-request"), "fx,fy"),
        ("POST /v1/libraries/no/search?name=a.ply&viewpoint=0,nan,0", {}, (422, "invalid-request"), "x,y,z"),
        ("PUT /v1/libraries/no/models/a", {"json": {"file": NO_FILE}}, (404, "unknown-file"), NO_FILE),
        ("PUT /v1/libraries/no/models/a", {"data": {"a": "b"}}, (422, "invalid-request"), "Content-Type"),
        ("DELETE /v1/libraries/no", {}, (404, "unknown-library"), "'no'"),
        ("POST /v1/jobs/nothing/cancel", {}, (404, "unknown-job"), "nothing"),
        ("GET /v2", {}, (404, "not-found"), "/docs"),
        ("PUT /healthz", {}, (405, "method-not-allowed"), "PUT"),
        ("GET /v1/files", {"headers": {"Host": "localhost.example"}}, (403, "foreign-host"), "127.0.0.1"),
        (
            "GET /v1/files",
            {"headers": {"Origin": "http://localhost:1"}},
            (403, "foreign-origin"),
            "other sites",
        ),
    ],
)
def test_bad_requests_get_a_problem_that_names_the_cause(server, line, options, expected, words):
    reply = server.request(*line.split(), **options)
    assert code_of(reply) == expected
    assert words in reply.json()["detail"]


def test_a_transposed_camera_is_refused(server):
    scene = {"file": NO_FILE, "camera": {"K": [[500, 0, 0], [0, 500, 0], [320, 240, 1]]}}
    assert "transposed" in server.post("/v1/jobs/inspect", json={"scene": scene}).json()["detail"]


def test_the_docs_page_may_call_the_api(server):
    assert server.get("/readyz", headers={"Origin": server.url}).json()["workers"] == dict.fromkeys(
        WORKER_KINDS, 1
    )


def test_a_job_is_submitted_awaited_listed_and_deleted(server):
    reply = server.post("/v1/jobs/inspect", json={"scene": {"file": server.upload("a.ply", SMALL_MESH)}})
    assert (reply.status_code, reply.json()["status"]) == (202, "queued")
    address = reply.headers["location"]
    job = server.get(address, headers=WAIT).json()
    assert (job["status"], job["progress"]["fraction"], job["result"]["triangles"]) == ("succeeded", 1, 4)
    assert job["timings"].keys() == {"reading the file", "total"}
    assert server.get("/v1/jobs?limit=1").json() == [job]
    assert server.post(f"{address}/cancel").json() == job
    assert server.delete(address).status_code == 204
    assert code_of(server.get(address)) == (404, "unknown-job")


def test_docs_need_no_other_host(server):
    addresses = re.findall(r'(?:src|href)="([^"]+)"', server.get("/docs").text)
    assert len(addresses) >= 2
    assert all(address.startswith("/") and server.get(address).is_success for address in addresses)


def test_openapi_has_stable_ids_examples_and_typed_jobs(server):
    reply = server.get("/openapi.json")
    spec = reply.json()
    operations = [operation for path in spec["paths"].values() for operation in path.values()]
    assert {operation["operationId"] for operation in operations} == {
        *("upload_file", "list_files", "get_file", "download_file", "delete_file"),
        *("list_libraries", "get_library", "delete_library", "search"),
        *("list_models", "put_model", "get_model", "delete_model"),
        *("recognize", "inspect", "list_jobs", "get_job", "cancel_job", "delete_job"),
        *("detect", "coregister", "download_csv", "download_bop_csv", "download_geojson"),
        *("overlay_png", "overlay_ply", "overlay_glb", "overlay_nrrd", "make_demo_files"),
        *("get_health", "get_readiness", "get_metrics", "get_limits"),
        *("ct", "horizon", "put_colours", "delete_colours", "export_library", "import_library"),
    }
    assert all("curl " in operation["description"] for operation in operations)
    assert (
        set(re.findall(r"#/components/schemas/([\w-]+)", reply.text)) <= spec["components"]["schemas"].keys()
    )
    job = spec["paths"]["/v1/jobs/{job}"]["get"]["responses"]["200"]["content"]["application/json"]["schema"]
    assert job["discriminator"]["mapping"].keys() == set(get_args(JobType))
