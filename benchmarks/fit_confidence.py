"""Fit the networks behind `confidence`, on simulated scans alone, and write them into the package.

    python benchmarks/fit_confidence.py [NETWORK ...]

`screen` picks the hypotheses that get the full test, `pose` judges each by itself, and a `contest`
network, for scans with a viewpoint or without, judges it beside its rivals.
Run this after any change to what they measure, then `calibration.py`.
"""

import argparse
import warnings
from dataclasses import replace
from functools import partial
from importlib.resources import files

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from spinscan.recognition.pipeline import match
from spinscan.surface.competition import Contest, Entry, contest_features, contest_network, gather_contenders
from spinscan.surface.features import pose_features
from spinscan.surface.hypotheses import correspond, describe_keys, propose
from spinscan.surface.network import Network, load_network
from spinscan.surface.report import scene_from_model
from spinscan.surface.scene import prepare_region, prepare_search
from spinscan.surface.screening import screen
from spinscan.surface.sight import Sight
from trials import in_processes, labelled_trials

EASY_WRONG_KEPT = 0.15
"""Most poses are plainly wrong. A sample of those, weighted up, teaches as much as all."""
LOOKS_ALIKE = -2.5
UNLISTED_WEIGHTS = {"contest_viewed": 0.2, "contest_merged": 0.4}
"""Unlisted twins are the costliest false matches, and the rarest to come by: so they are also made up."""


def train_member(task):
    features, right, weights, layers, epochs, decay, seed = task
    model = MLPClassifier(layers, alpha=decay, batch_size=512, learning_rate_init=3e-3, random_state=seed)
    with warnings.catch_warnings(category=ConvergenceWarning, action="ignore"):
        for epoch in range(epochs):
            model.partial_fit(features, right, sample_weight=weights, classes=[False, True])
            model._optimizer.learning_rate_init = 3e-3 * (1 - (epoch + 1) / epochs) + 5e-5
    return model.coefs_, model.intercepts_


def fit(name, features, right, weights, layers, epochs, members, package="spinscan.surface", decay=0.02):
    mean, spread = features.mean(axis=0), features.std(axis=0) + 1e-3
    limits = np.quantile(features[::3], [0.0002, 0.9998], axis=0).astype(np.float32)
    scaled = (np.clip(features, *limits) - mean) / spread
    tasks = [(scaled, right, weights, layers, epochs, decay, seed) for seed in range(members)]
    weight_lists, bias_lists = zip(*in_processes(train_member, tasks), strict=True)
    w = [np.array(layer) for layer in zip(*weight_lists, strict=True)]
    b = [np.array(layer)[:, None] for layer in zip(*bias_lists, strict=True)]
    w[0] = w[0] / spread[:, None]
    b[0] = b[0] - (mean @ w[0])[:, None]
    network = Network(limits, w[0], b[0], w[1], b[1], w[2], b[2])
    np.savez(files(package) / "networks" / f"{name}.npz", **network._asdict())
    load_network.cache_clear()
    loss = np.average(np.logaddexp(0, network.log_odds(features) * np.where(right, -1, 1)), weights=weights)
    print(f"{name}: {len(right)} poses, {right.sum()} right, log loss {loss:.4f}", flush=True)


def screened_hypotheses(seed):
    rows = []
    for trial in labelled_trials(seed, scans=8):
        search = prepare_search(trial.scene, trial.models)
        for step, level in search.levels.items():
            models = [item.model for item in search.sized if item.step == step]
            keys, sight = describe_keys(level, level.keys), Sight(search.image, step, level.tolerance)
            for model, pairs in zip(models, correspond(keys, [model.stack for model in models]), strict=True):
                poses = propose(keys, model.stack, pairs).poses
                features = screen(level.support, sight, model.stack, poses)
                # A rough pose is worth testing if the full alignment could still set it right.
                errors = trial.errors(model.name, scene_from_model(model.stack, step, poses, search.origin))
                rows.append((features, errors < 0.13))
    return [np.concatenate(column) for column in zip(*rows, strict=True)]


def tested_poses(seed, merged=False):
    """For each scan: its entries, stripped of what only matching needs, and which fits are right."""
    scans, stripped = [], {}
    for trial in labelled_trials(seed, scans=20, merged=merged):
        search = (prepare_search if trial.scene.ground is None else prepare_region)(trial.scene, trial.models)
        entries, right = [], []
        for name, stack, step, fits, *_ in match(search):
            light = stripped.setdefault(
                name, replace(stack, turns=stack.frame, keys=stack.frame, skin=stack.frame)
            )
            entries.append(Entry(name, light, step, fits))
            right.append(trial.errors(name, scene_from_model(stack, step, fits.poses, search.origin)) < 0.1)
        if entries:
            scans.append((entries, right))
    return scans


def fit_screen(seeds):
    features, right = map(np.concatenate, zip(*in_processes(screened_hypotheses, seeds), strict=True))
    kept = right | (np.random.default_rng(0).random(len(right)) < EASY_WRONG_KEPT)
    weights = np.where(right, 1, 1 / EASY_WRONG_KEPT)
    fit("screen", features[kept], right[kept], weights[kept], (24, 12), epochs=15, members=1)


def fit_pose(seeds):
    scans = [scan for scans in in_processes(tested_poses, seeds) for scan in scans]
    features = pose_features(
        np.concatenate([entry.fits.measures for entries, _ in scans for entry in entries])
    )
    right = np.concatenate([labels for _, by_entry in scans for labels in by_entry])
    fit("pose", features, right, np.ones(len(right)), (64, 32), epochs=12, members=2)


def contest_rows(entries, by_entry):
    """(Network, features, labels, weights), also of look-alikes were the true model not listed."""
    contest = gather_contenders(entries, load_network("pose"))
    right = np.array(
        [by_entry[entry][fit] for entry, fit in zip(contest.entry, contest.fit, strict=True)], bool
    )
    name = contest_network(contest)
    yield name, contest_features(contest), right, np.ones(len(right))
    for entry in np.unique(contest.entry[right]):
        kept = contest.entry != entry
        alike = (contest.rivals[right & ~kept].any(axis=0) & (contest.odds > LOOKS_ALIKE))[kept]
        if alike.any():
            pairs = np.ix_(kept, kept)
            rest = Contest(
                *(array[kept] for array in contest[:5]), contest.claims[pairs], contest.rivals[pairs]
            )
            weights = np.full(alike.sum(), UNLISTED_WEIGHTS[name])
            yield name, contest_features(rest)[alike], right[kept][alike], weights


def contests_of(seed, name):
    scans = tested_poses(seed, merged=name == "contest_merged")
    return [row[1:] for scan in scans for row in contest_rows(*scan) if row[0] == name]


def fit_contest(name, seeds, epochs, decay):
    rows = [row for rows in in_processes(partial(contests_of, name=name), seeds) for row in rows]
    fit(name, *map(np.concatenate, zip(*rows, strict=True)), (96, 32), epochs, members=4, decay=decay)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("networks", nargs="*", help="which to fit; by default all, each on those before it")
    parser.add_argument("--scale", type=float, default=1, help="a factor on the number of libraries")
    args = parser.parse_args()
    # Each library has 2 to 8 models, and is scanned 8 or 20 times.
    plan = {
        "screen": (fit_screen, 50_000, 112),
        "pose": (fit_pose, 0, 560),
        "contest_viewed": (partial(fit_contest, "contest_viewed", epochs=14, decay=0.02), 10_000, 810),
        "contest_merged": (partial(fit_contest, "contest_merged", epochs=30, decay=0.3), 20_000, 300),
    }
    for name in args.networks or plan:
        fit_network, first_seed, libraries = plan[name]
        fit_network(range(first_seed, first_seed + round(args.scale * libraries)))


if __name__ == "__main__":
    main()
