"""Recall and false matches on simulated scans, as occlusion, noise, density and library size vary.

    python benchmarks/sweeps.py [--scenes 60]

Each scan is one view of one library object among five other things on a table. Unless it is the
thing swept, the object is about 70 pixels across, noise is 0.5% of its diameter, nothing is put in
front of it, and the library holds 10 models.
"""

import argparse
import functools
import time
from dataclasses import dataclass, replace

import numpy as np

from spinscan.formats.depth import unproject
from spinscan.geometry.meshes import merge, scaled
from spinscan.geometry.transforms import apply, rigid
from spinscan.recognition.pipeline import LibraryModel, recognize
from spinscan.simulate.random_objects import figurine, machined, plain, random_parts, wheeled
from spinscan.simulate.scenes import World, any_side_up
from spinscan.simulate.sensor import RangeSensor, camera_at, direction
from spinscan.surface.stack import build_stack
from trials import Trial, in_processes

FIRST_SEED = 800_000
WIDTH, DISTANCE = 4.0, 7.0


@dataclass(frozen=True)
class Setting:
    hidden: float = 0.0
    noise: float = 0.005
    pixels: int = 70
    library: int = 10


SWEEPS = {
    "hidden": ("Share of the surface hidden, at least", (0.6, 0.7, 0.8, 0.85, 0.9)),
    "noise": ("Range noise, in diameters", (0.0025, 0.01, 0.02, 0.04)),
    "pixels": ("Pixels across the object", (15, 20, 30, 50, 100)),
    "library": ("Models in the library", (1, 10, 30, 100)),
}


@functools.cache
def model(number):
    rng = np.random.default_rng(FIRST_SEED + number)
    mesh = merge(random_parts(rng, (figurine, machined, figurine, wheeled)[number % 4]))
    mesh = scaled(mesh, np.exp(rng.uniform(-0.2, 0.2)))
    return mesh, LibraryModel(f"model-{number}", build_stack(mesh), "m")


def hide(rng, depth, K, truth, stack, share):
    """Put a board before one side of the object, so that at most `1 - share` of its surface is seen."""
    to_camera = truth.T_scene_model @ np.diag([*[stack.step] * 3, 1]) @ np.linalg.inv(stack.frame.to_stack)
    points = apply(to_camera, stack.surface.points)
    pixels = (points @ K.T)[:, :2] / points[:, 2:]
    x, y = np.clip(np.rint(pixels).astype(int), 0, np.array(depth.shape[::-1]) - 1).T
    facing = np.einsum("ij,ij->i", stack.surface.normals @ to_camera[:3, :3].T, points) < 0
    seen, allowed = facing & (np.abs(depth[y, x] - points[:, 2]) < 0.05), int((1 - share) * len(points))
    if seen.sum() <= allowed:
        return depth
    across = direction(rng.uniform(0, 360), 0)[:2]
    grid = np.dstack(np.indices(depth.shape)[::-1])
    near = np.linalg.norm(grid - pixels.mean(axis=0), axis=2) < np.ptp(pixels, axis=0).max()
    board = near & (grid @ across > np.sort(pixels[seen] @ across)[allowed])
    return np.where(board, points[:, 2].min() - 0.4 + rng.normal(0, 0.005, depth.shape), depth)


def make_trial(setting, number):
    rng = np.random.default_rng(FIRST_SEED + 1000 + number)
    mesh, target = model(number % 10)
    models = [model((number + k) % 10 if k < 10 else k)[1] for k in range(setting.library)]
    world = World(WIDTH - 1)
    world.drop(rng, mesh, any_side_up(rng), target.name, spread=0.2)
    for k in range(5):
        thing = scaled(merge(random_parts(rng, plain if k % 2 else None)), rng.uniform(0.5, 1.1))
        turn = any_side_up(rng)
        lowest = (thing.vertices @ turn.T)[:, 2].min()
        world.add(thing, rigid(turn, 1.3 * direction(72 * k + rng.uniform(0, 20), 0) - (0, 0, lowest)))
    world.add_ground(rng, size=2)
    columns = int(setting.pixels * WIDTH)
    camera = camera_at(
        DISTANCE * direction(rng.uniform(0, 360), 50), (0, 0, 0.2), WIDTH, (columns * 3 // 4, columns)
    )
    depth, truths = world.depth_image(rng, RangeSensor(noise=setting.noise * setting.pixels), camera)
    scene = unproject(hide(rng, depth, camera.K, truths[0], target.stack, setting.hidden), camera.K, 1.0, "m")
    return Trial(scene, models, truths, {each.name: each.stack for each in models})


def run(task):
    trial = make_trial(*task)
    start = time.process_time()
    result = recognize(trial.scene, trial.models)
    seconds, right = time.process_time() - start, [trial.is_right(match) for match in result.matches]
    return any(right), any(right) or any(map(trial.is_right, result.candidates)), right.count(False), seconds


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--scenes", type=int, default=60)
    scenes = parser.parse_args().scenes
    settings = [
        replace(Setting(), **{name: value}) for name, (_, values) in SWEEPS.items() for value in values
    ]
    results = in_processes(run, [(setting, number) for setting in settings for number in range(scenes)])
    by_setting = iter(np.reshape(results, (len(settings), scenes, 4)))
    for title, values in SWEEPS.values():
        print(f"\n| {title} | Matched | Match or candidate | False matches | CPU ms |\n|---|---|---|---|---|")
        for value, rows in zip(values, by_setting, strict=False):
            matched, listed, false = rows[:, :3].sum(axis=0)
            shares = f"{matched / scenes:.0%} | {listed / scenes:.0%}"
            print(f"| {value} | {shares} | {false:.0f} | {1e3 * np.median(rows[:, 3]):.0f} |")


if __name__ == "__main__":
    main()
