"""The experiment of Vasile and Marino (2005), simulated: ten vehicles with near twins, from the air.

    python benchmarks/vehicles.py [--scenes 500]

Each scene is some 8,500 points of rough ground with one vehicle and a few bushes, merged from six
looks, with no viewpoint. Half lie under leaves that hide up to 70% of each look. Each is searched
twice: for the ten vehicles, and for twenty that are absent, among them the other nine.
"""

import argparse
import functools
from collections import Counter
from dataclasses import replace

import numpy as np

from spinscan.geometry.meshes import merge, scaled
from spinscan.geometry.transforms import rigid
from spinscan.recognition.pipeline import LibraryModel, recognize
from spinscan.simulate.objects import vehicles
from spinscan.simulate.random_objects import figurine, random_parts, wheeled
from spinscan.simulate.scenes import World, upright
from spinscan.simulate.sensor import RangeSensor, camera_at, direction
from spinscan.surface.stack import build_stack
from trials import Trial, in_processes

WIDTH, POINTS, LOOKS, RANGE_NOISE = 13.0, 8500, 6, 0.04
FIRST_SEED = 900_000
SHAPES = vehicles()


@functools.cache
def libraries():
    rng = np.random.default_rng(FIRST_SEED)
    others = {f"other-{k}": merge(wheeled(rng)) for k in range(11)}
    return [
        [LibraryModel(name, build_stack(mesh), "m") for name, mesh in group.items()]
        for group in (SHAPES, others)
    ]


def aerial_scan(rng, name):
    world = World(WIDTH)
    world.drop(rng, SHAPES[name], upright(rng), name, spread=0.15)
    for _ in range(rng.integers(4)):
        bush = scaled(merge(random_parts(rng, figurine)), rng.uniform(1, 2.5))
        world.add(bush, rigid(upright(rng), rng.uniform(4.5, 6) * direction(rng.uniform(0, 360), 3)))
    world.add_ground(rng, bumps=0.06)
    cover = rng.uniform(0.2, 0.7) if rng.random() < 0.5 else 0
    if cover:
        world.add_leaves(rng, cover, 0.7, 6, 10)
    side = int(np.sqrt(1.1 * POINTS / LOOKS / (1 - cover)))
    azimuth, elevation = rng.uniform(0, 360), rng.uniform(50, 75)
    places = [
        150 * direction(azimuth + rng.uniform(-25, 25), elevation + rng.uniform(-12, 12))
        for _ in range(LOOKS)
    ]
    cameras = [camera_at(place, rng.normal(0, 0.3, 3), WIDTH, (side, side)) for place in places]
    cloud, truths = world.scan(rng, RangeSensor(noise=RANGE_NOISE * side / WIDTH), cameras)
    # As in the paper, the region that is handed to recognition leaves out the canopy.
    return replace(cloud, points=cloud.points[cloud.points[:, 2] < 5], units="m"), truths


def run(number):
    listed, others = libraries()
    name = list(SHAPES)[number % len(SHAPES)]
    scene, truths = aerial_scan(np.random.default_rng(FIRST_SEED + number), name)
    trial = Trial(scene, listed, truths, {model.name: model.stack for model in listed})
    found = recognize(scene, listed)
    answers = [m.model if m.model != name or trial.is_right(m) else "wrong pose" for m in found.matches]
    absent = [model for model in listed + others if model.name != name]
    false = [m.model for m in recognize(scene, absent).matches]
    return name, answers or ["none"], false, len(scene.points)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--scenes", type=int, default=500)
    results = in_processes(run, range(parser.parse_args().scenes))
    confusion = Counter((name, answer) for name, answers, _, _ in results for answer in answers)
    columns = [*SHAPES, "wrong pose", "none"]
    print("| Truth |", " | ".join(columns), "|\n" + "|---" * (len(columns) + 1) + "|")
    for name in SHAPES:
        print(f"| {name} |", " | ".join(str(confusion[name, answer] or "") for answer in columns), "|")
    right = sum(answers == [name] for name, answers, _, _ in results)
    points = np.mean([count for *_, count in results])
    print(f"\nRight identity and pose: {right} of {len(results)}; {points:.0f} points a scene")
    false = Counter(f"{answer} for {name}" for name, _, answers, _ in results for answer in answers)
    print(f"False matches among 20 absent models: {false.total()}", dict(false))


if __name__ == "__main__":
    main()
