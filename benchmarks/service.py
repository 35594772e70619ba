"""What the service costs on top of the computation. Run: python benchmarks/service.py"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import httpx
import numpy as np
import psutil

from spinscan import local
from spinscan.cli.background import server_process
from spinscan.cli.display import print_table
from spinscan.formats.write import ply_bytes
from spinscan.geometry.sampling import cloud_from_mesh
from spinscan.simulate.objects import machine_parts

WAIT = {"Prefer": "wait=600"}
REPEATS = 30
MB = 1e6


def timed(action):
    start = time.perf_counter()
    result = action()
    return time.perf_counter() - start, result


def command_seconds(*arguments):
    command = [sys.executable, *arguments]
    return min(timed(lambda: subprocess.run(command, check=True, capture_output=True))[0] for _ in range(5))


def upload(http, name, content):
    return http.post("/v1/files", params={"name": name}, content=content).raise_for_status().json()["id"]


def succeeded(reply):
    job = reply.raise_for_status().json()
    assert job["status"] == "succeeded", job
    return job


def overhead(request, scans, models):
    """The client's wait, less the same search called in this process just after."""
    added, bare = [], []
    for scan in scans:
        seconds, reply = timed(request(scan))
        succeeded(reply)
        bare.append(timed(partial(local.search, scan, models))[0])
        added.append(seconds - bare[-1])
    median, high = 1000 * np.percentile(added[1:], [50, 95])
    return f"{median:+.1f} ms (95th percentile {high:+.1f}) on {1000 * statistics.median(bare):.0f} ms"


def search_overheads(http, folder):
    parts = machine_parts()
    for name, mesh in parts.items():
        body = {"file": upload(http, "part.ply", ply_bytes(mesh)), "units": mesh.units}
        succeeded(http.put(f"/v1/libraries/parts/models/{name}", json=body, headers=WAIT))
    models = [local.load_model(name, mesh) for name, mesh in sorted(parts.items())]  # the server's order
    # The scans differ, so that the one-call form stores a new file each time.
    scans = [folder / f"scan-{i}.ply" for i in range(REPEATS + 1)]
    for i, scan in enumerate(scans):
        scan.write_bytes(ply_bytes(cloud_from_mesh(parts["bracket"], 20_000 + i)))

    def search(scan):
        return partial(
            http.post, "/v1/libraries/parts/search?name=a.ply", content=scan.read_bytes(), headers=WAIT
        )

    def recognize(scan):
        body = {"library": "parts", "scene": {"file": upload(http, "a.ply", scan.read_bytes())}}
        return partial(http.post, "/v1/jobs/recognize", json=body, headers=WAIT)

    yield (
        f"one-call search, with a {scans[0].stat().st_size / MB:.1f} MB upload",
        overhead(search, scans, models),
    )
    yield "recognize, submit to result", overhead(recognize, scans, models)


def upload_memory(http, supervisor):
    gateway = next(child for child in supervisor.children() if "gateway" in child.cmdline())
    chunk, resident = os.urandom(1_000_000), [gateway.memory_info().rss]

    def gigabyte():
        for _ in range(1000):
            resident.append(gateway.memory_info().rss)
            yield chunk

    seconds, _ = timed(lambda: upload(http, "large.ply", gigabyte()))
    return f"from {resident[0] / MB:.1f} to {max(resident) / MB:.1f} MB, at {1000 / seconds:.0f} MB/s"


def resident_memory(supervisor):
    processes = [supervisor, *supervisor.children(recursive=True)]
    return (
        f"{sum(process.memory_info().rss for process in processes) / MB:.0f} MB in {len(processes)} processes"
    )


def measure(data_dir):
    bare, helped = command_seconds("-c", "pass"), command_seconds("-m", "spinscan.cli", "--help")
    yield "spinscan --help", f"{helped:.2f} s (bare Python {bare:.2f} s)"
    start = time.perf_counter()
    with (
        server_process(data_dir) as (url, pid),
        httpx.Client(base_url=url, timeout=900, trust_env=False) as http,
    ):
        yield "serve, until ready", f"{time.perf_counter() - start:.1f} s"
        supervisor = psutil.Process(pid)
        yield "memory, idle and cold", resident_memory(supervisor)
        yield "gateway memory in a 1 GB upload", upload_memory(http, supervisor)
        yield from search_overheads(http, data_dir)
        yield "memory, idle and warm", resident_memory(supervisor)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        print_table(("Measure", "Result"), list(measure(Path(folder))))
