"""The experiment of Beveridge and others (1997), simulated: four vehicles in range, colour and thermal.

    python benchmarks/multisensor.py [--triples 200] [--peer]

The pickup and the tow truck differ by one part. Each triple shows one vehicle in 50 to 700 range pixels;
in a third, a mound or a bush hides part of it; each image is up to 8 pixels off. An answer is right if
the only match is the right vehicle, within 5 degrees and a tenth of its diameter.

With --peer, the tuned ICP is told the vehicle, and starts 30 degrees and 15% of the diameter off.
"""

import argparse
import functools
import time
from collections import Counter

import numpy as np

from spinscan.coregistration.pipeline import Photo, coregister
from spinscan.geometry.attitude import degrees_between
from spinscan.local import load_model
from spinscan.simulate.objects import vehicles
from spinscan.simulate.rigs import field_capture, rough_pose
from spinscan.simulate.scoring import pose_errors
from trials import in_processes

FIRST_SEED = 1_100_000
SHAPES = {name: vehicles()[name] for name in ("pickup", "tow-truck", "van", "tanker")}


@functools.cache
def library():
    return {name: load_model(name, mesh) for name, mesh in SHAPES.items()}


def photos_of(capture):
    return [Photo(shot.kind, shot.kind, shot.image, shot.camera) for shot in capture.shots]


def triple(seed):
    rng, name = np.random.default_rng(seed), list(SHAPES)[seed % 4]
    return field_capture(rng, SHAPES[name], name, np.exp(rng.uniform(np.log(50), np.log(700))), seed % 3 == 0)


def verdict(truth, name, pose):
    if name != truth.name:
        return name
    error = pose_errors(library()[name].stack, np.array([pose]), truth.T_scene_model)[0]
    return (
        "wrong pose" if error > 0.1 else name if degrees_between(pose, truth.T_scene_model) < 5 else "over 5°"
    )


def run(seed, peer):
    capture, models = triple(seed), list(library().values())
    [truth], rows = capture.truths, {}
    for label, photos in (("Range alone", []), ("Range, colour and thermal", photos_of(capture))):
        start = time.process_time()
        result = coregister(capture.scan, models, photos, sun=capture.sun)
        answers = [verdict(truth, m.model, np.array(m.T_scene_model)) for m in result.matches] or ["none"]
        best = [
            verdict(truth, m.model, np.array(m.T_scene_model)) for m in result.matches + result.candidates
        ][:1]
        rows[label] = answers, best == [truth.name], time.process_time() - start
    if peer:
        from peers import TunedIcp

        mesh, icp = SHAPES[truth.name], TunedIcp(SHAPES[truth.name])
        rough, start = (
            rough_pose(np.random.default_rng(seed), mesh, truth.T_scene_model, 30, 0.15),
            time.process_time(),
        )
        answer = verdict(truth, truth.name, icp.refine(capture.scan.points, rough))
        rows["Tuned ICP, told the vehicle"] = [answer], answer == truth.name, time.process_time() - start
    errors = [np.linalg.norm(result.offsets.get(shot.kind, np.inf) - shot.offset) for shot in capture.shots]
    return truth.name, seed % 3 == 0, rows, errors


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--triples", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED)
    parser.add_argument("--peer", action="store_true")
    args = parser.parse_args()
    seeds = range(args.first_seed, args.first_seed + args.triples)
    results = in_processes(functools.partial(run, peer=args.peer), seeds)
    hidden = sum(screened for _, screened, *_ in results)
    print(
        f"| | Right, of {len(results)} | Of the {hidden} hidden | Best guess right | False | CPU ms |\n"
        + "|---" * 6
        + "|"
    )
    for label in results[0][2]:
        rows = [(name, screened, *by_label[label]) for name, screened, by_label, _ in results]
        right = [screened for name, screened, answers, *_ in rows if answers == [name]]
        false = sum(a not in (name, "none", "over 5°") for name, _, answers, *_ in rows for a in answers)
        guessed, cpu = sum(row[3] for row in rows), 1e3 * np.median([row[4] for row in rows])
        print(f"| {label} | {len(right)} | {sum(right)} | {guessed} | {false} | {cpu:.0f} |")
    confusion = Counter(
        (name, a) for name, _, rows, _ in results for a in rows["Range, colour and thermal"][0]
    )
    columns = [*SHAPES, "over 5°", "wrong pose", "none"]
    print("\n| Truth |", " | ".join(columns), "|\n" + "|---" * (len(columns) + 1) + "|")
    for name in SHAPES:
        print(f"| {name} |", " | ".join(str(confusion[name, answer] or "") for answer in columns), "|")
    errors = np.ravel([errors for *_, errors in results])
    print(
        f"\nOffsets: {np.isfinite(errors).sum()} of {len(errors)} reported, {(errors < 3).sum()} within 3 px"
    )


if __name__ == "__main__":
    main()
