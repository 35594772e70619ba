"""Fit the network behind coregistration's `confidence`, on simulated captures alone, and check it.

    python benchmarks/fit_coregistration.py

Each library of random shapes is captured a few times, from afar or on a table, with starts or without.
Every tenth library is kept out of the fit, to measure the calibration on.
"""

import argparse

import numpy as np

from calibration import calibration_table
from fit_confidence import fit
from multisensor import photos_of
from spinscan.coregistration.multisensor.features import contender_features
from spinscan.coregistration.multisensor.hypothesis import find_rivals
from spinscan.coregistration.multisensor.setting import prepare
from spinscan.coregistration.pipeline import propose, refine
from spinscan.geometry.meshes import merge
from spinscan.geometry.transforms import rigid, rotation_about
from spinscan.schemas.coregister import Start
from spinscan.schemas.problems import InputError
from spinscan.schemas.search import MIN_CANDIDATE_CONFIDENCE
from spinscan.simulate.random_objects import random_parts, shed, wheeled
from spinscan.simulate.rigs import field_capture, rough_pose, table_capture
from spinscan.simulate.scenes import any_side_up
from spinscan.simulate.trials import as_built, random_library
from spinscan.surface.competition import settle
from spinscan.surface.library import LibraryModel
from spinscan.surface.network import load_network
from spinscan.surface.report import scene_from_model
from spinscan.surface.stack import build_stack
from spinscan.surface.symmetry import SAME_POSE
from trials import Trial, in_processes

FIRST_SEED, CAPTURES, PACKAGE = 1_200_000, 12, "spinscan.coregistration.multisensor"
HAS_START = 22
"""That feature's column."""
UNFOUNDED_WEIGHT = 0.3
"""Most simulated starts are wrong, to teach what wrong looks like. Most of a user's are right, so poses at a
place that no start was right about count for less."""


def far_capture(rng, library, kinds):
    """A listed object, its unlisted twin, or something else."""
    name, kind = str(rng.choice(list(library.shapes))), rng.random()
    mesh = as_built(rng, library.shapes[name], rng.choice([0, 0, 0.4]))
    if kind < 0.07 and name in library.impostors:
        mesh, name = library.impostors[name], None
    elif kind > 0.82:
        mesh, name = merge(random_parts(rng, [shed, wheeled, None][rng.integers(3)])), None
    rotation = None if library.outdoors else any_side_up(rng)
    pixels = np.exp(rng.uniform(np.log(40), np.log(600)))
    return field_capture(rng, mesh, name, pixels, rng.random() < 0.35, kinds, rotation)


def rough_starts(rng, library, capture):
    """Near most true poses; and wrong models, on the true objects and on whatever else is there."""
    names, starts = list(library.shapes), []
    for name, pose, _ in capture.truths[:5]:
        mesh, back_to_front = library.shapes[name], rng.random() < 0.08
        if back_to_front:
            middle, turn = mesh.vertices.mean(axis=0), rotation_about((0, 0, 1), np.pi)
            pose = pose @ rigid(turn, middle - turn @ middle)
        other = str(rng.choice(names))
        if rng.random() < 0.75:
            starts.append((name, rough_pose(rng, mesh, pose, rng.uniform(0, 45), rng.uniform(0, 0.28))))
        if other != name and rng.random() < 0.6:
            shift = rigid(shift=mesh.vertices.mean(axis=0) - library.shapes[other].vertices.mean(axis=0))
            starts.append(
                (other, rough_pose(rng, library.shapes[other], pose @ shift, rng.uniform(0, 45), 0.1))
            )
    points = capture.scan.points
    heights = (points - points.mean(axis=0)) @ np.linalg.eigh(np.cov(points[::7].T))[1][:, 0]
    for point in rng.choice(points[np.abs(heights) >= np.quantile(np.abs(heights), 0.85)], 2):
        name, turn = str(rng.choice(names)), any_side_up(rng)
        starts.append(
            (
                name,
                rigid(
                    turn, point + np.array([0, 0, 0.15]) - turn @ library.shapes[name].vertices.mean(axis=0)
                ),
            )
        )
    return [Start(model=name, T_scene_model=pose.tolist()) for name, pose in starts]


def contests(seed):
    """(Features, rivals, which are right) for each capture, with its images and with fewer."""
    rng, far, rows = np.random.default_rng(seed), seed % 2, []
    library = random_library(rng, rng.integers(2, 6), 0.75 * far)
    models = [LibraryModel(name, build_stack(shape), "m") for name, shape in library.shapes.items()]
    for _ in range(CAPTURES):
        kinds = [("color", "thermal"), ("color",), ("thermal",)][
            rng.choice(3, p=(0.6, 0.25, 0.15) if far else (0.1, 0.8, 0.1))
        ]
        capture = far_capture(rng, library, kinds) if far else table_capture(rng, library, kinds)
        trial = Trial(capture.scan, models, capture.truths, {model.name: model.stack for model in models})
        starts = rough_starts(rng, library, capture) if rng.random() < (0.2 if far else 0.7) else None
        try:
            setting = prepare(capture.scan, models, starts)
        except InputError:
            continue
        hypotheses, photos, sun = (
            propose(setting, [], {}),
            photos_of(capture),
            capture.sun if rng.random() < 0.5 else None,
        )
        for some in [photos] + [photos[1:]] * (rng.random() < 0.6):
            if contenders := refine(setting, hypotheses, some, sun).contenders:
                found = [each.hypothesis for each in contenders]
                poses = [
                    scene_from_model(h.target.stack, h.target.step, h.pose, setting.origin) for h in found
                ]
                errors = [
                    trial.errors(h.target.name, pose[None])[0] for h, pose in zip(found, poses, strict=True)
                ]
                rivals = find_rivals(found)
                rows.append(
                    (
                        contender_features(contenders, rivals, setting.starts),
                        rivals,
                        np.less(errors, SAME_POSE),
                    )
                )
    return rows


def weights_of(features, rivals, right):
    unfounded = (features[:, HAS_START] > 0) & ~right & ~rivals[:, right].any(axis=1)
    return np.where(unfounded, UNFOUNDED_WEIGHT, 1)


def fit_and_check(by_library):
    held_out = [row for number, rows in enumerate(by_library) if number % 20 < 2 for row in rows]
    fitted = [row for number, rows in enumerate(by_library) if number % 20 >= 2 for row in rows]
    columns = zip(*((row[0], row[2], weights_of(*row)) for row in fitted), strict=True)
    fit("contest", *map(np.concatenate, columns), (48, 16), 25, 6, PACKAGE, decay=0.5)
    network = load_network("contest", PACKAGE)
    confidence = np.concatenate(
        [settle(rivals, network.log_odds(features))[0] for features, rivals, _ in held_out]
    )
    told = confidence >= MIN_CANDIDATE_CONFIDENCE
    calibration_table(confidence[told], np.concatenate([right for *_, right in held_out])[told])


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--libraries", type=int, default=200)
    fit_and_check(in_processes(contests, range(FIRST_SEED, FIRST_SEED + parser.parse_args().libraries)))


if __name__ == "__main__":
    main()
