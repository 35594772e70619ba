"""Driving a real server: Redis, the gateway, the workers and their children."""

import subprocess
import time
from contextlib import contextmanager, suppress

import httpx
import psutil

import sample_files as samples
from spinscan.cli.background import server_process
from spinscan.jobs.processes import python_command

WAIT = {"Prefer": "wait=240"}
SMALL_MESH = samples.ply(*samples.TETRAHEDRON)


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


def cli(*arguments, **options):
    command = python_command("spinscan.cli", *map(str, arguments))
    return subprocess.run(command, capture_output=True, text=True, timeout=300, **options)


class Server(httpx.Client):
    def __init__(self, url, pid, data_dir):
        super().__init__(base_url=url, timeout=300, trust_env=False)
        self.url, self.supervisor, self.data_dir = url, psutil.Process(pid), data_dir

    def upload(self, name, data):
        return self.post("/v1/files", params={"name": name}, content=data).raise_for_status().json()["id"]

    def inspect(self, name="a.ply", data=SMALL_MESH, headers=WAIT, **scene):
        body = {"scene": {"file": self.upload(name, data), **scene}}
        return self.post("/v1/jobs/inspect", json=body, headers=headers).raise_for_status().json()

    def register(self, library, model, name, data, **source):
        body = {"file": self.upload(name, data), **source}
        return (
            self.put(f"/v1/libraries/{library}/models/{model}", json=body, headers=WAIT)
            .raise_for_status()
            .json()
        )

    def job(self, job, headers=None):
        return self.get(f"/v1/jobs/{job['id']}", headers=headers).json()

    def find(self, words):
        """The live process of this server whose command line holds `words`, if any."""
        for process in self.supervisor.children(recursive=True):
            with suppress(psutil.Error):
                if words in " ".join(process.cmdline()):
                    return process
        return None

    def temporary_files(self):
        return [path for folder in ("scratch", "runs") for path in self.data_dir.glob(f"store/{folder}/*")]

    def stuck_job(self):
        """A running job, and the frozen child that it waits for."""
        self.inspect()
        child = self.find("spinscan.ingest.tasks")
        child.suspend()
        job = self.inspect(headers={})
        until(lambda: self.job(job)["status"] == "running")
        return job, child


@contextmanager
def started(data_dir, **env):
    with server_process(data_dir, env) as (url, pid), Server(url, pid, data_dir) as server:
        yield server
