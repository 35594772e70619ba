"""A real server on loopback, and ways to reach into it."""

import time
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import psutil

from spinscan.cli.background import server_process

WAIT = {"Prefer": "wait=240"}
ENDED = ("succeeded", "failed", "canceled")


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return value


def is_gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


class Rig(httpx.Client):
    def __init__(self, url, pid, data_dir):
        super().__init__(base_url=url, timeout=300, trust_env=False)
        self.url, self.supervisor, self.data_dir = url, psutil.Process(pid), data_dir

    def upload(self, name, data):
        return self.post("/v1/files", params={"name": name}, content=data).raise_for_status().json()["id"]

    def job(self, job, headers=None):
        return self.get(f"/v1/jobs/{job['id']}", headers=headers).json()

    def insist(self, method, path, **options):
        """As a careful client: repeats a request, under one idempotency key, while the server is away."""
        options["headers"] = {"Idempotency-Key": uuid.uuid4().hex, **options.get("headers", {})}

        def attempt():
            with suppress(httpx.TransportError):
                reply = self.request(method, path, **options)
                return reply.status_code not in (429, 503) and reply

        return until(attempt, 120).raise_for_status().json()

    def finished(self, job):
        deadline = time.monotonic() + 600
        while job["status"] not in ENDED:
            assert time.monotonic() < deadline, f"{job} never ended"
            job = self.insist("GET", f"/v1/jobs/{job['id']}", headers=WAIT)
        return job

    def processes(self):
        return [self.supervisor, *self.supervisor.children(recursive=True)]

    def find(self, words):
        """The live process of this server whose command line holds `words`, if any."""
        for process in self.processes():
            with suppress(psutil.Error):
                if words in " ".join(process.cmdline()):
                    return process
        return None


@contextmanager
def own_server(**env):
    with (
        TemporaryDirectory() as folder,
        server_process(Path(folder), env) as (url, pid),
        Rig(url, pid, Path(folder)) as rig,
    ):
        yield rig
