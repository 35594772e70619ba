"""How fast each format is read, beside the fastest library that reads it, and how that grows with size.

    python benchmarks/formats.py [--growth] [--folder DIR] [FILE ...]

Files are simulated terrain of 2 million points, read from the page cache. Each time is the best of several.
"""

import argparse
import math
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from formats_files import FORMATS, K, terrain
from spinscan.formats.read import read_file
from spinscan.formats.types import Mesh

POINTS = 2_000_000
BESIDE_FROMFILE = ("binary.ply", "colour.ply", "double.ply", "binary.pcd", "intensity.pcd")

# In a process of its own, for its peak memory. Pages of the mapped file count too.
_MEASURE = """
import resource, sys
from spinscan.formats.read import read_file
def peak():
    return next(int(line.split()[1]) for line in open("/proc/self/status") if "VmHWM" in line)
def read(path):
    before = resource.getrusage(resource.RUSAGE_SELF)
    read_file(path, K=[[1, 0, 0], [0, 1, 0], [0, 0, 1]], depth_scale=1)
    after = resource.getrusage(resource.RUSAGE_SELF)
    return sum(after[:2]) - sum(before[:2]), after.ru_utime - before.ru_utime
read(sys.argv[1])  # the small file, for the imports
seconds = read(sys.argv[2])
memory = peak()
print(*min(seconds, read(sys.argv[2])), memory / 1024)
"""


def ours(path: Path) -> Any:
    surface = read_file(path, K=K, depth_scale=0.001)
    return surface.vertices if isinstance(surface, Mesh) else surface.points


def best_times(readers: dict[str, Callable[[], object]]) -> dict[str, tuple[float, float]]:
    """Each one's wall and CPU seconds. They take turns, so that other load falls on all alike."""
    times: dict[str, list[tuple[float, float]]] = {name: [] for name in readers}
    for _ in range(25):
        for name, read in readers.items():
            if sum(cpu for _, cpu in times[name]) < 1.5:
                wall, cpu = time.perf_counter(), time.process_time()
                read()
                times[name].append((time.perf_counter() - wall, time.process_time() - cpu))
    return {name: tuple(np.min(runs, axis=0)) for name, runs in times.items()}


def made(folder: Path, name: str, count: int) -> Path:
    path = folder / f"{count}-{name}"
    if not path.exists():
        FORMATS[name].write(path, terrain(count))
    return path


def compare(folder: Path, name: str) -> str:
    path = made(folder, name, POINTS)
    peers, expected = FORMATS[name].peers, ours(path).max(axis=0)
    for peer, read in peers.items():
        assert np.allclose(read(path).max(axis=0), expected, atol=1e-3), peer
    readers = peers | {"spinscan": ours}
    if name in BESIDE_FROMFILE:
        readers["fromfile"] = partial(np.fromfile, dtype=np.uint8)
    times = best_times({label: partial(read, path) for label, read in readers.items()})
    (wall, cpu), peer = times["spinscan"], min(peers, key=times.__getitem__)
    least_cpu = min(times[peer][1] for peer in peers)
    row = f"{name:15} {1000 * wall:7.1f} {peer:12} {wall / times[peer][0]:5.2f} {cpu / least_cpu:5.2f}"
    return f"{row} {wall / times['fromfile'][0]:9.2f}" if "fromfile" in times else row


def growth(folder: Path, name: str) -> str:
    figures = []
    for count in (POINTS, 10 * POINTS):
        path = made(folder, name, count)
        output = subprocess.check_output([sys.executable, "-c", _MEASURE, made(folder, name, POINTS), path])
        figures.append([float(word) for word in output.split()])
    os.remove(path)
    (time_small, user_small, memory_small), (time_large, user_large, memory_large) = figures
    return (
        f"{name:15} {time_large:7.2f} {time_large / time_small:7.1f} "
        f"{user_large / max(user_small, 1e-3):7.1f} "
        f"{math.ceil(memory_large):8} {memory_large / memory_small:7.1f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="FILE", help=f"Default: {' '.join(FORMATS)}")
    parser.add_argument("--growth", action="store_true", help="compare 20 million points with 2 million")
    parser.add_argument("--folder", type=Path, help="keep the files here between runs")
    options = parser.parse_args()
    if options.growth:
        print(f"{'':15} {'CPU s':>7} {'growth':>7} {'in user':>7} {'peak MB':>8} {'growth':>7}")
    else:
        print(f"{'':15} {'ms':>7} {'fastest peer':12} {'wall':>5} {'CPU':>5} {'fromfile':>9}")
    # BLAS's threads spin on after a call, which would count against the next reader.
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1, "blas"):
        for name in options.names or FORMATS:
            print((growth if options.growth else compare)(options.folder or Path(scratch), name), flush=True)


if __name__ == "__main__":
    main()
