"""The experiment of Flitton et al. on simulated bags with metal streaks, at 1.6 x 1.6 x 5 mm.

python benchmarks/ct_baggage.py [--bags 100] [--cache DIR]

Both references are sought in every bag. A find counts if its pose is within 5% of the item's diameter.
"""

import argparse
import functools
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

from spinscan.ctsift.pipeline import find_items
from spinscan.ctsift.reference import build_reference
from spinscan.formats.types import Volume
from spinscan.geometry.kernel import source_hash
from spinscan.geometry.transforms import apply
from spinscan.simulate.ct_bags import cluttered_bag, random_clutter, scan_alone
from spinscan.simulate.ct_items import drill_housing, wrench
from spinscan.simulate.ct_scanner import Scanner
from spinscan.simulate.ct_solids import paint

ITEMS = {"wrench": wrench, "drill housing": drill_housing}
TRUTHS = ("clear", *ITEMS)
CACHE = Path(tempfile.gettempdir()) / "spinscan-ct"


@functools.cache
def item(name):
    return paint(ITEMS[name]())


@functools.cache
def clutter(seed):
    return random_clutter(np.random.default_rng([seed, 0]), 80)


def bag(truth, number, seed, cache):
    """The scan, and the item's pose in it."""
    path = cache / f"bag-{source_hash('spinscan.simulate.ct_bags')}-{seed}-{truth}-{number}.npz"
    if not path.exists():
        rng = np.random.default_rng([seed, 1 + TRUTHS.index(truth), number])
        volume, poses = cluttered_bag(rng, [item(truth)] if truth in ITEMS else [], clutter(seed), Scanner())
        cache.mkdir(exist_ok=True)
        values = np.maximum(volume.values, -32768).astype(np.int16)
        np.savez(path, values=values, grid=volume.T_world_voxel, poses=np.array(poses, float))
    saved = np.load(path)
    return Volume(saved["values"].astype(np.float32), saved["grid"]), saved["poses"]


def references():
    rng = np.random.default_rng(0)
    return {name: build_reference(scan_alone(item(name), Scanner(), rng)) for name in ITEMS}


def pose_error(name, pose, truth):
    points = item(name).points
    return np.linalg.norm(apply(np.array(pose), points) - apply(truth, points), axis=1).mean()


def main(count, seed, cache):
    library, table, errors = references(), Counter(), []
    for number, truth in ((number, truth) for number in range(count) for truth in TRUTHS):
        volume, poses = bag(truth, number, seed, cache)
        outcomes = []
        for match in find_items(volume, library).matches:
            error = pose_error(truth, match.T_scene_model, poses[0]) if match.model == truth else np.inf
            right = error < 0.05 * library[match.model].diameter
            outcomes.append(match.model if right else "false match")
            errors += [error] * bool(right)
        table.update((truth, outcome) for outcome in outcomes or ["clear"])
        if (outcomes or ["clear"]) != [truth]:
            print(f"  {truth} {number}: {outcomes or 'missed'}", flush=True)
    columns = (*TRUTHS, "false match")
    print("| Bag holds |", " | ".join(columns), "|")
    for truth in TRUTHS:
        print(f"| {truth} |", " | ".join(str(table[truth, column]) for column in columns), "|")
    print(f"Median pose error {np.median(errors):.2f} mm")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bags", type=int, default=100, help="of each kind")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--cache", type=Path, default=CACHE)
    arguments = parser.parse_args()
    main(arguments.bags, arguments.seed, arguments.cache)
