"""Simulated horizons: how often the orientation is right, and how often a wrong one is given.

python benchmarks/horizons.py fair     100 fair views with a prior up to 10 degrees off, and 25 with none
python benchmarks/horizons.py exact    100 more, whose DEMs have no random error
python benchmarks/horizons.py hostile  views and requests that mislead
python benchmarks/horizons.py fit      the weights in coregistration/horizon/verdict.py
"""

import argparse
import time
from collections import defaultdict
from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from spinscan.coregistration.horizon.edges import find_edges
from spinscan.coregistration.horizon.matching import WRONG, match
from spinscan.coregistration.horizon.pipeline import orient
from spinscan.coregistration.horizon.skyline import render_skyline
from spinscan.coregistration.horizon.terrain import stand
from spinscan.coregistration.horizon.verdict import features
from spinscan.coregistration.horizon.warmup import warm_up
from spinscan.geometry.attitude import angles_of, degrees_between, rotation_of
from spinscan.schemas.horizon import Orientation
from spinscan.simulate.terrain import mountains, survey
from spinscan.simulate.views import KINDS, fair_view

RUNS = {"fit": (1000, 70), "fair": (2000, 100), "hostile": (3000, 40), "exact": (4000, 100)}
"""Each one's seed and number of places."""
EXACT = {"exact DEM": lambda rng, land, view: replace(view, dem=survey(rng, land, view.position, 0))}
VIEWS_PER_LAND = 5
RARE = ("fog", "flat land", "sea", "repeating ridges")


def cases(seed, count, kinds):
    """(kind, view, prior). The `RARE` kinds take turns, since each needs a photograph of its own."""
    for index in range(count):
        rng = np.random.default_rng([seed, index])
        if index % VIEWS_PER_LAND == 0:
            land = mountains(rng, rng.uniform(800, 2400))
        fair = fair_view(rng, land)
        for kind in kinds:
            if kind in RARE and kind != RARE[index % len(RARE)]:
                continue
            view = (KINDS | EXACT)[kind](rng, land, fair)
            axis = rng.normal(size=3)
            turn = Rotation.from_rotvec(axis / np.linalg.norm(axis) * rng.uniform(0, 10), degrees=True)
            yield kind, view, angles_of(turn.as_matrix() @ rotation_of(view.angles))


def attempt(view, prior):
    """The error in degrees, which is NaN for no answer, and the seconds on the clock and of the CPU."""
    start = np.array([time.perf_counter(), time.process_time()])
    prior = None if prior is None else Orientation.of(prior)
    found = orient(view.photo, view.camera, view.dem, view.position, prior=prior).orientation
    error = degrees_between(rotation_of(found.angles), rotation_of(view.angles)) if found else np.nan
    return error, *([time.perf_counter(), time.process_time()] - start)


def report(rows):
    print(
        "| Views | Count | Within 0.2 degrees | Within 1 | Null | Wrong | Worst | Median error | s | CPU s |"
    )
    print("|---" * 10 + "|")
    for name, attempts in rows.items():
        errors, seconds, cpu = np.array(attempts).T
        given = errors[~np.isnan(errors)]
        counts = (
            len(errors),
            sum(given < 0.2),
            sum(given <= WRONG),
            len(errors) - len(given),
            sum(given > WRONG),
        )
        spread = (given.max(), np.median(given)) if len(given) else (np.nan, np.nan)
        figures = (f"{value:.2f}" for value in (*spread, np.median(seconds), np.median(cpu)))
        print("|", " | ".join([name, *map(str, counts), *figures]), "|")


def matches(seed, count):
    """(kind, match, error in degrees), with a prior for every second one."""
    for index, (kind, view, prior) in enumerate(cases(seed, count, KINDS)):
        readings, terrain = find_edges(view.photo, view.camera, 0), stand(view.dem, view.position)
        skyline = render_skyline(terrain, readings[0].pixel)
        found = match(readings, terrain, skyline, prior if index // 6 % 2 else None)
        if found:
            yield kind, found, degrees_between(found.pose.rotation, rotation_of(view.angles))


def fit_weights(rows):
    from sklearn.linear_model import LogisticRegression

    # A wrong position gives a true match of the peaks, and has a test of its own.
    rows = [row for row in rows if row[0] != "wrong position"]
    inputs, right = zip(*((features(found)[1:], error <= WRONG) for _, found, error in rows), strict=True)
    model = LogisticRegression(C=100, max_iter=1000).fit(inputs, right)
    return np.append(model.intercept_, model.coef_).round(2)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("what", choices=RUNS)
    parser.add_argument("--count", type=int, help="the number of places")
    args = parser.parse_args()
    (seed, count), rows = RUNS[args.what], defaultdict(list)
    count = args.count or count
    if args.what == "fit":
        print(fit_weights(matches(seed, count)).tolist())
        return
    warm_up(lambda stage, done: None)
    if args.what == "fair":
        for index, (_, view, prior) in enumerate(cases(seed, count, ["fair"])):
            rows["Fair, with a prior"].append(attempt(view, prior))
            if index % 4 == 0:
                rows["Fair, with none"].append(attempt(view, None))
    elif args.what == "exact":
        for _, view, prior in cases(seed, count, ["exact DEM"]):
            rows["Exact DEM, with a prior"].append(attempt(view, prior))
    else:
        for kind, view, prior in cases(seed, count, list(KINDS)[1:]):
            rows[kind].append(attempt(view, prior if len(rows[kind]) % 2 else None))
    report(rows)


if __name__ == "__main__":
    main()
