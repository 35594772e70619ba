"""Driving a real server: Redis, the gateway, the workers and their children."""

import io
import subprocess
from contextlib import contextmanager

import numpy as np
import PIL.Image

import sample_files as samples
from production.rig import WAIT, Rig, is_gone, until
from spinscan.cli.background import server_process
from spinscan.jobs.processes import python_command

__all__ = ["FIRST_JOB_MS", "SMALL_MESH", "WAIT", "Server", "cli", "is_gone", "painted", "started", "until"]
FIRST_JOB_MS = 300_000  # it may compile the kernels
SMALL_MESH = samples.ply(*samples.TETRAHEDRON)


def cli(*arguments, **options):
    command = python_command("spinscan.cli", *map(str, arguments))
    return subprocess.run(command, capture_output=True, text=True, timeout=300, **options)


def painted(png):
    """Which pixels of a picture are not grey."""
    return np.ptp(np.array(PIL.Image.open(io.BytesIO(png))), axis=2) > 50


class Server(Rig):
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
