"""How a search scales with cores and with the library, through a real server.

    python benchmarks/scaling.py CASES.json

The case file's scans are searched for its own models and made-up ones of like sizes, 10 or 100 in all.
"""

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil

from cases import Suite
from spinscan.cli.background import server_process
from spinscan.client import Client
from spinscan.geometry.meshes import merge, scaled
from spinscan.simulate.random_objects import random_parts, warped
from spinscan.simulate.shapes import lathe


def register(client, suite):
    """Fill the library, and return the names, the case file's own first."""
    rng, names = np.random.default_rng(600_000), list(suite.models)
    for name, model in suite.models.items():
        client.add_model("scaling", name, suite.data / model["put"]["file"], units=model["put"]["units"])
    sizes = [model["diameter"] for model in suite.models.values()]
    while len(names) < 100:
        names.append(f"made-up-{len(names)}")
        client.add_model("scaling", names[-1], scaled(merge(random_parts(rng)), rng.choice(sizes)), units="m")
    return names


def time_registration(client):
    angle = np.linspace(0, np.pi, 126)
    ball = lathe(np.column_stack([np.sin(angle), np.cos(angle)]), 200)
    times = []
    for seed in range(5):
        mesh = warped(np.random.default_rng(seed), ball, 0.2, 1.0)
        start = time.perf_counter()
        client.add_model("registration", "lump", mesh)
        times.append(time.perf_counter() - start)
    print(f"Registering {len(ball.triangles):,} triangles, upload included: {np.median(times):.2f} s")


def time_searches(client, suite, names):
    """The mean, over the scans, of the best of three."""

    def once(scene):
        options = {"units": scene["units"], "K": scene["camera"]["K"], "depth_scale": scene["depth_scale"]}
        start = time.perf_counter()
        client.search("scaling", suite.data / scene["file"], models=names, **options)
        return time.perf_counter() - start

    return np.mean([min(once(case["request"]["scene"]) for _ in range(3)) for case in suite.cases])


def peak_megabytes(pid):
    """The most that any of the server's processes has held, mapped stacks included (Linux)."""
    statuses = [Path(f"/proc/{child.pid}/status").read_text() for child in psutil.Process(pid).children(True)]
    return max(int(status.split("VmHWM:")[1].split()[0]) for status in statuses) / 1024


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("cases", help="a case file of depth images in metres")
    parser.add_argument("--first", type=int, default=20, help="run only the first N cases")
    args = parser.parse_args()
    suite, seconds = Suite(args.cases, args.first), {}
    with TemporaryDirectory() as folder:
        for threads in (2, 1):
            with (
                server_process(Path(folder), {"SPINSCAN_THREADS": str(threads)}) as (url, pid),
                Client(url) as client,
            ):
                if threads == 2:
                    names = register(client, suite)
                    time_registration(client)
                for count in (10, 100):
                    seconds[threads, count] = time_searches(client, suite, names[:count])
                    print(f"{threads} thread(s), {count} models: {1e3 * seconds[threads, count]:.0f} ms")
                print(f"Worker's peak memory: {peak_megabytes(pid):.0f} MB")
    print(f"Two cores against one: {seconds[1, 10] / seconds[2, 10]:.2f} (10 models), ", end="")
    print(f"{seconds[1, 100] / seconds[2, 100]:.2f} (100 models)")
    print(f"100 models against 10: {seconds[2, 100] / seconds[2, 10]:.2f} times the time")


if __name__ == "__main__":
    main()
