"""Detection's speed and memory through a real server, and its recall under leaves.

    python benchmarks/surveys.py speed CASES.json   # one tile against Open3D's normals; 10 tiles; two workers
    python benchmarks/surveys.py huge CASES.json    # 50 million points
    python benchmarks/surveys.py sweep              # canopy cover against points on the object

The case file's first scan must be a LAS or LAZ tile 100 m across; larger surveys repeat it, mirrored.
"""

import argparse
import functools
import itertools
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import laspy
import numpy as np
import psutil

from cases import Suite
from scaling import peak_megabytes
from spinscan import local
from spinscan.cli.background import server_process
from spinscan.client import Client
from spinscan.jobs.cores import SEATS_VARIABLE
from spinscan.jobs.processes import python_command, spawn, stop
from spinscan.simulate.objects import vehicles
from spinscan.simulate.survey import airborne_survey
from trials import Trial, in_processes

FIRST_SEED = 400_000
COVERS, DENSITIES = (0.0, 0.4, 0.6, 0.75, 0.85), (15, 30, 60)


def repeat_tile(tile, target, columns, rows):
    """Every second copy is mirrored, since plain copies of sloping ground would meet in cliffs."""
    source = laspy.read(tile)
    x, y = np.array(source.x), np.array(source.y)
    with laspy.open(target, "w", header=source.header) as writer:
        for column, row in itertools.product(range(columns), range(rows)):
            source.x = 100 * column + (x.min() + x.max() - x if column % 2 else x)
            source.y = 100 * row + (y.min() + y.max() - y if row % 2 else y)
            writer.write_points(source.points)
    return target


def timed_search(client, scan, repeats=1):
    """The best time from submit to result, which leaves out the upload, and the number of matches."""
    jobs = [client.wait(client.submit_search("survey", scan, units="m")) for _ in range(repeats)]
    return min(job.timings["total"] for job in jobs), len(jobs[0].result.matches)


def register(client, suite):
    for name, model in suite.models.items():
        client.add_model("survey", name, suite.data / model["put"]["file"], units=model["put"]["units"])


def open3d_normals_seconds(tile):
    import open3d as o3d

    points, times = laspy.read(tile).xyz, []
    for _ in range(3):
        cloud, start = (
            o3d.geometry.PointCloud(o3d.utility.Vector3dVector(points - points[0])),
            time.perf_counter(),
        )
        cloud.estimate_normals(o3d.geometry.KDTreeSearchParamKNN(20))
        times.append(time.perf_counter() - start)
    return min(times)


def second_worker(pid):
    """One more recognition worker, with the settings of the one that the server has."""
    [first] = [child for child in psutil.Process(pid).children() if child.cmdline()[-1] == "recognition"]
    return spawn(
        python_command("spinscan.cli", "worker", "recognition"),
        env=first.environ() | {SEATS_VARIABLE: ""},  # it brings a core of its own
        stdout=subprocess.DEVNULL,
    )


def speed(suite, tile, folder):
    with server_process(folder / "data") as (url, pid), Client(url) as client:
        register(client, suite)
        one, found = timed_search(client, tile, 4)
        normals = open3d_normals_seconds(tile)
        print(f"One tile: {one:.2f} s, {found} matches; Open3D {normals:.2f} s; x{one / normals:.2f}")
        ten, found = timed_search(client, repeat_tile(tile, folder / "ten.laz", 5, 2), 3)
        print(f"Ten tiles: {ten:.1f} s, {found} matches; x{ten / one:.1f}; peak {peak_megabytes(pid):.0f} MB")
    four = repeat_tile(tile, folder / "four.laz", 2, 2)
    with server_process(folder / "data", {"SPINSCAN_THREADS": "1"}) as (url, pid), Client(url) as client:
        timed_search(client, tile)
        alone, _ = timed_search(client, four, 2)
        worker = second_worker(pid)
        try:
            together, _ = timed_search(client, four, 3)  # the first warms it
        finally:
            stop([worker], patience=10)
    print(f"Four tiles: {alone:.1f} s with one worker, {together:.1f} s with two; x{alone / together:.2f}")


def huge(suite, tile, folder):
    scan = repeat_tile(tile, folder / "huge.laz", 11, 8)
    with server_process(folder / "data") as (url, pid), Client(url) as client:
        register(client, suite)
        seconds, found = timed_search(client, scan)
        print(f"{seconds:.0f} s, {found} matches; peak {peak_megabytes(pid):.0f} MB")
    with laspy.open(scan) as reader:
        print(f"in {reader.header.point_count:,} points")


@functools.cache
def library():
    return [local.load_model(name, mesh) for name, mesh in vehicles().items()]


def sweep_cell(task):
    cover, density, seed = task
    rng = np.random.default_rng(FIRST_SEED + seed)
    scene, truths = airborne_survey(
        rng, list(vehicles().items()), width=57, density=density, cover=cover, shaded=1
    )
    trial = Trial(scene, library(), truths, {model.name: model.stack for model in library()})
    right = [trial.is_right(match) for match in local.detect(scene, library()).matches]
    return sum(right), right.count(False), np.median([truth.points for truth in truths])


def sweep(surveys=3):
    results = in_processes(sweep_cell, list(itertools.product(COVERS, DENSITIES, range(surveys))))
    print("| Cover |", " | ".join(f"{density} points/m²" for density in DENSITIES), "|\n" + "|---" * 4 + "|")
    for cover, row in zip(
        COVERS, np.reshape(results, (len(COVERS), len(DENSITIES), surveys, 3)), strict=True
    ):
        cells = [
            f"{c[:, 0].sum():.0f}/{10 * surveys}, {c[:, 1].sum():.0f} false ({c[:, 2].mean():.0f})"
            for c in row
        ]
        print(f"| {cover:.0%} |", " | ".join(cells), "|")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("what", choices=("speed", "huge", "sweep"))
    parser.add_argument("cases", nargs="?")
    args = parser.parse_args()
    if args.what == "sweep":
        return sweep()
    suite = Suite(args.cases)
    with TemporaryDirectory() as folder:
        tile = suite.data / suite.cases[0]["request"]["scene"]["file"]
        {"speed": speed, "huge": huge}[args.what](suite, tile, Path(folder))


if __name__ == "__main__":
    main()
