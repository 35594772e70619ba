"""The deployment files: checked by schema, and their commands and variables run as plain processes.

Only what names a container's own place is changed: addresses become loopback, and paths temporary.
"""

import json
import os
import re
import secrets
import shlex
import shutil
import socket
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
import kubernetes_validate
import pytest
import yaml

import sample_scene
import sample_survey
from servers import SMALL_MESH, until
from spinscan.client import Client, ProblemError
from spinscan.jobs.processes import python_command
from spinscan.schemas.kinds import WORKER_KINDS
from spinscan.schemas.settings import Settings

ROOT = Path(__file__).parents[2]
KEY, PASSWORD = secrets.token_hex(24), secrets.token_hex(24)
COMPOSE = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
MANIFESTS = [
    item
    for name in yaml.safe_load((ROOT / "deploy/kustomization.yaml").read_text())["resources"]
    for document in yaml.safe_load_all((ROOT / "deploy" / name).read_text())
    for item in document.get("items", [document])
]
CONTAINERS = {
    item["metadata"]["name"]: item["spec"]["template"]["spec"]["containers"][0]
    for item in MANIFESTS
    if "template" in item["spec"]
}
_ENV_LINE = re.search(r"^ENV (.*)", (ROOT / "Dockerfile").read_text().replace("\\\n", ""), re.MULTILINE)[1]
IMAGE_ENV = dict(word.split("=", 1) for word in shlex.split(_ENV_LINE) if word.startswith("SPINSCAN_"))


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not on PATH")


def free_ports(count):
    with ExitStack() as held:
        return [
            held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)
        ]


def answers(url, **options):
    with suppress(httpx.TransportError):
        return httpx.get(url, trust_env=False, **options).is_success


class Containers(ExitStack):
    """Each is a process with a folder of its own."""

    def __init__(self, folder):
        super().__init__()
        self.folder, self.envs, (self.redis_port,) = folder, {}, free_ports(1)

    def start(self, name, command, env):
        (home := self.folder / name).mkdir()
        self.envs[name] = {
            key: value for key, value in os.environ.items() if not key.startswith("AWS_")
        } | env
        log = self.enter_context((home / "log").open("w"))
        process = self.enter_context(
            subprocess.Popen(command, env=self.envs[name], cwd=home, stdout=log, stderr=log)
        )
        self.callback(process.kill)

    def redis(self, command, env):
        self.start(
            "redis",
            [program(command[0]), *command[1:], "--bind", "127.0.0.1", "--port", str(self.redis_port)],
            env,
        )

    def spinscan(self, name, arguments, env, volume):
        assert {
            key.removeprefix("SPINSCAN_").lower() for key in IMAGE_ENV | env if key.startswith("SPINSCAN_")
        } <= {
            *Settings.model_fields,
            *("threads", "cache_dir"),
        }
        (port,) = free_ports(1)
        here = {
            "SPINSCAN_HOST": "127.0.0.1",
            "SPINSCAN_PORT": str(port),
            "SPINSCAN_DATA_DIR": str(self.folder / volume),
            "SPINSCAN_CACHE_DIR": os.environ["SPINSCAN_CACHE_DIR"],
            "SPINSCAN_HEARTBEAT_FILE": str(self.folder / name / "heartbeat"),
            "SPINSCAN_REDIS_URL": env["SPINSCAN_REDIS_URL"].replace(
                "@redis:6379", f"@127.0.0.1:{self.redis_port}"
            ),
        }
        self.start(name, python_command("spinscan.cli", *arguments), IMAGE_ENV | env | here)
        return f"http://127.0.0.1:{port}"

    def passes(self, name, probe):
        assert probe[0] == "spinscan"
        return subprocess.run(python_command("spinscan.cli", *probe[1:]), env=self.envs[name]).returncode == 0

    def log(self, name):
        lines = (self.folder / name / "log").read_text().splitlines()
        return [json.loads(line) for line in lines if not line.startswith("The gateway listens")]


def test_compose_accepts_the_file_only_with_secrets():
    command = [program("docker-compose"), "--file", ROOT / "docker-compose.yml", "config", "--quiet"]
    given = {"SPINSCAN_API_KEYS": KEY, "SPINSCAN_REDIS_PASSWORD": PASSWORD}
    assert subprocess.run(command, env=given).returncode == 0
    for name in given:
        assert name in subprocess.run(command, env=given | {name: ""}, capture_output=True, text=True).stderr


def test_the_manifests_fit_the_schema_and_scale_every_kind():
    for item in MANIFESTS:
        if not item["apiVersion"].startswith("keda.sh"):
            kubernetes_validate.validate(item, kubernetes_validate.latest_version(), strict=True)
    scaled = {item["spec"]["scaleTargetRef"]["name"] for item in MANIFESTS if item["kind"] == "ScaledObject"}
    assert (
        scaled
        == set(WORKER_KINDS)
        == CONTAINERS.keys() - {"redis", "gateway"}
        == COMPOSE.keys() - {"redis", "gateway"}
    )
    assert all({"livenessProbe", "resources"} <= container.keys() for container in CONTAINERS.values())


def test_the_compose_services_run_and_log_each_job(tmp_path):
    def filled(text):
        given = {"SPINSCAN_API_KEYS": KEY, "SPINSCAN_REDIS_PASSWORD": PASSWORD}
        return re.sub(r"\$\{(\w+):[?-][^}]*\}", lambda found: given.get(found[1], ""), text)

    with Containers(tmp_path) as containers:
        containers.redis(list(map(filled, COMPOSE["redis"]["command"])), {})
        names, urls = COMPOSE.keys() - {"redis"}, {}
        for name in names:
            env = {key: filled(value) for key, value in COMPOSE[name]["environment"].items()}
            urls[name] = containers.spinscan(name, COMPOSE[name]["command"], env, "store")
        until(lambda: answers(f"{urls['gateway']}/readyz"))
        for name in ("gateway", "ctsift"):
            until(lambda name=name: containers.passes(name, COMPOSE[name]["healthcheck"]["test"][1:]))
        (tmp_path / "a.ply").write_bytes(SMALL_MESH)
        with Client(urls["gateway"], api_key=KEY) as client:
            job = client.wait(client.submit_inspect(tmp_path / "a.ply"))
        until(lambda: containers.log("ingest")[-1].get("status") == "succeeded")
    assert not containers.passes("gateway", COMPOSE["gateway"]["healthcheck"]["test"][1:])
    told = [
        (line["service"], line["message"])
        for name in sorted(names)
        for line in containers.log(name)
        if line.get("job") == job.id
    ]
    assert told == [("gateway", "Accepted"), ("ingest", "Started"), ("ingest", "Stopped")]
    assert not any(secret in str(containers.log(name)) for secret in (KEY, PASSWORD) for name in names)


def start_s3(containers):
    """The variables that reach a new bucket."""
    names = [
        f"{part}.port{grpc}"
        for part in ("master", "volume", "filer", "s3", "admin")
        for grpc in ("", ".grpc")
    ]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    credentials = {"AWS_ACCESS_KEY_ID": secrets.token_hex(8), "AWS_SECRET_ACCESS_KEY": secrets.token_hex(16)}
    quiet = ["-master.telemetry=false", "-webdav=false", "-admin.ui=false", "-s3.port.iceberg=0"]
    command = [program("weed"), "mini", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", *quiet]
    containers.start("s3", command + [f"-{name}={port}" for name, port in ports.items()], credentials)
    endpoint = f"http://127.0.0.1:{ports['s3.port']}"
    until(lambda: answers(f"{endpoint}/healthz"))
    httpx.post(f"http://127.0.0.1:{ports['filer.port']}/buckets/scans/", trust_env=False).raise_for_status()
    return credentials | {
        "SPINSCAN_STORE_URL": "s3://scans/spinscan",
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ALLOW_HTTP": "true",
    }


def pod_env(container):
    secret, env = {"redis-password": PASSWORD, "api-keys": KEY}, {}
    for entry in container["env"]:
        value = entry["value"] if "value" in entry else secret[entry["valueFrom"]["secretKeyRef"]["key"]]
        env[entry["name"]] = expanded(value, env)
    return env


def expanded(text, env):
    return re.sub(r"\$\((\w+)\)", lambda found: env[found[1]], text)


def test_the_pods_run_on_s3_with_two_gateways_and_no_shared_disk(tmp_path):
    with Containers(tmp_path) as containers:
        redis_env = pod_env(CONTAINERS["redis"])
        containers.redis([expanded(word, redis_env) for word in CONTAINERS["redis"]["args"]], redis_env)
        store = start_s3(containers) | {"SPINSCAN_STACK_CACHE_BYTES": "1", "SPINSCAN_UPLOAD_RETENTION": "4"}
        urls = {}
        for name in ("gateway", "gateway-2", "ingest", "detection", "recognition"):
            container = CONTAINERS[name.removesuffix("-2")]
            urls[name] = containers.spinscan(name, container["args"], pod_env(container) | store, name)
        for name in ("gateway", "gateway-2"):
            until(
                lambda name=name: answers(
                    urls[name] + CONTAINERS["gateway"]["readinessProbe"]["httpGet"]["path"]
                )
            )
        one, other = (
            containers.enter_context(Client(urls[name], api_key=KEY)) for name in ("gateway", "gateway-2")
        )

        one.add_model("parts", "blocks", sample_scene.model())
        other.add_model("field", "lorry", sample_survey.model())
        job = other.submit_search("parts", sample_scene.scan()[0], **sample_scene.DEPTH_OPTIONS)
        assert [match.model for match in one.wait(job).result.matches] == ["blocks"]
        points, poses = sample_survey.scan()
        assert len(one.detect("field", points).matches) == len(poses)
        assert containers.passes("detection", CONTAINERS["detection"]["livenessProbe"]["exec"]["command"])

        one.export_library("parts", tmp_path / "parts.zip")
        assert other.import_library("copy", tmp_path / "parts.zip").models == one.library("parts").models
        other.delete_library("parts")
        with pytest.raises(ProblemError, match="no library"):
            one.library("parts")
        until(
            lambda: (
                {file.id for file in one.files()} == {m.file for each in one.libraries() for m in each.models}
            )
        )

    assert len(list(tmp_path.glob("recognition/store/copies/*"))) == 1
    assert {path.name for path in tmp_path.glob("*/store/*")} == {"scratch", "copies"}
    assert not list(tmp_path.glob("*/store/scratch/*"))
