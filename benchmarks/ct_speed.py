"""CT-SIFT's speed, in units of one `scipy.ndimage.gaussian_filter(volume, 1.5)` on the same volume.

SPINSCAN_THREADS=1 python benchmarks/ct_speed.py features DATA/ct/engine.nrrd
python benchmarks/ct_speed.py large
"""

import argparse
import multiprocessing
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from scipy import ndimage

from ct_baggage import CACHE
from spinscan.ctsift.pipeline import find_items
from spinscan.ctsift.pyramid import sharpest_rung
from spinscan.ctsift.reference import Reference, build_reference
from spinscan.ctsift.scan import prepare_scan
from spinscan.ctsift.scene import prepare_scene
from spinscan.ctsift.warmup import warm_up
from spinscan.formats.types import Volume
from spinscan.formats.volumes import read_volume
from spinscan.geometry.threads import single_threaded_blas, thread_count
from spinscan.geometry.transforms import apply
from spinscan.simulate.ct_bags import Bag, random_clutter, scan_alone
from spinscan.simulate.ct_items import drill_housing, random_item, wrench
from spinscan.simulate.ct_scanner import Scanner
from spinscan.simulate.ct_solids import paint

RUNGS = 8
"""Four octaves."""


def timed(work, repeats):
    """The least wall time, and the last result."""
    seconds = []
    for _ in range(repeats):
        start, result = time.perf_counter(), work()
        seconds.append(time.perf_counter() - start)
    return min(seconds), result


def report(what, seconds, values, repeats):
    unit = timed(lambda: ndimage.gaussian_filter(values, 1.5), repeats)[0]
    print(f"{what}: {seconds:.2f} s on {thread_count()} threads, {seconds / unit:.2f} units of {unit:.3f} s")


def features(path):
    volume = read_volume(path)

    def extract():
        scan = prepare_scan(volume)
        return prepare_scene(scan, range(sharpest_rung(scan), sharpest_rung(scan) + RUNGS))

    with single_threaded_blas():
        seconds, scene = timed(extract, 4)
    count, voxel = (
        sum(len(keys.points) for keys in scene.keys.values()),
        scene.levels[min(scene.levels)].voxel,
    )
    report(f"{count} key points from voxels of {voxel:.2f} mm", seconds, volume.values, 4)


def make_large(folder):
    """Ten references of 90 to 200 mm, eight of them present among 300 pieces of clutter. Projecting a
    volume of this size is slow, so the scene is the densities themselves, with noise."""
    rng, scanner = np.random.default_rng(3), Scanner((1, 1, 1))
    shapes = [wrench(), drill_housing(), *(random_item(rng, rng.uniform(90, 160)) for _ in range(8))]
    bag, clutter = Bag(scanner, (512, 512, 400)), random_clutter(rng, 60)
    for number, item in enumerate(map(paint, shapes)):
        truth = apply(bag.pack(item, rng), item.points) if number < 8 else item.points * np.nan
        arrays = build_reference(scan_alone(item, scanner, rng)).to_arrays()
        np.savez(folder / f"{number}.npz", **arrays, points=item.points, truth=truth)
    for index in rng.integers(len(clutter), size=300):
        bag.pack(clutter[index], rng)
    bag.stuff(rng, 0.25)
    values = 1000 * (bag.densities[0] + 1.6 * bag.densities[1] - 1)
    np.save(
        folder / "scene.npy", (values + 30 * rng.standard_normal(values.shape, np.float32)).astype(np.int16)
    )


def large():
    folder = CACHE / "large"
    if not (folder / "scene.npy").exists():
        folder.mkdir(parents=True, exist_ok=True)
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:  # its memory is not ours
            pool.submit(make_large, folder).result()
    saved = {str(number): dict(np.load(folder / f"{number}.npz")) for number in range(10)}
    references = {name: Reference.from_arrays(arrays) for name, arrays in saved.items()}
    volume = Volume(np.load(folder / "scene.npy").astype(np.float32), np.eye(4))
    warm_up(lambda stage, done: None)
    seconds, result = timed(lambda: find_items(volume, references), 1)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    for match in result.matches:
        item = saved[match.model]
        error = np.linalg.norm(apply(np.array(match.T_scene_model), item["points"]) - item["truth"], axis=1)
        print(f"  item {match.model}: confidence {match.confidence:.3f}, {error.mean():.1f} mm off")
    report(f"{len(result.matches)} matches for 8 items, peak {peak:.2f} GB", seconds, volume.values, 1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("row", choices=["features", "large"])
    parser.add_argument("volume", nargs="?", type=Path)
    arguments = parser.parse_args()
    features(arguments.volume) if arguments.row == "features" else large()
