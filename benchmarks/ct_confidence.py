"""Fit the CT confidence on simulated scenes alone, or check it on others.

python benchmarks/ct_confidence.py fit      # after any change to what verification measures
python benchmarks/ct_confidence.py check
"""

import argparse
import itertools
import json

import numpy as np
from sklearn.linear_model import LogisticRegression

from ct_trials import labelled_sightings
from spinscan.ctsift.confidence import MODEL_FILE, confidence_of, measures
from spinscan.ctsift.reference import SCAN_DENSITY_RANGE
from spinscan.schemas.search import DEFAULT_MIN_CONFIDENCE
from trials import in_processes

SEEDS = {"fit": range(48), "check": range(1008, 1020)}


def fit(rows, present):
    """Each sighting also counts as if the scans' density scales were unknown."""
    named = [measures(row[0], allowed) for allowed in (SCAN_DENSITY_RANGE, np.inf) for row in rows]
    values, right = np.array([list(one.values()) for one in named]), [row[1] for row in rows] * 2
    limits = np.quantile(values, [0.002, 0.998], axis=0)
    values = np.clip(values, *limits)
    mean, spread = values.mean(axis=0), values.std(axis=0)
    model = LogisticRegression(C=1.5, max_iter=1000).fit((values - mean) / spread, right)
    weights = model.coef_[0] / spread
    terms = dict(zip(named[0], np.column_stack([weights, limits.T]).round(4).tolist(), strict=True))
    bias = round(model.intercept_[0] - mean @ weights, 4)
    MODEL_FILE.write_text(json.dumps({"bias": bias, "terms": terms}, indent=1) + "\n")
    check(rows, present)


def check(rows, present):
    confidences = np.array([confidence_of(row[0], SCAN_DENSITY_RANGE) for row in rows])
    right, twin = (np.array([row[column] for row in rows], bool) for column in (1, 2))
    print("| Confidence | Poses | Mean confidence | Right |")
    for low, high in itertools.pairwise([0, 0.05, 0.5, 0.8, 0.95, 1]):
        within = (confidences > low) & (confidences <= high)
        mean, share = confidences[within].mean(), right[within].mean()
        print(f"| {low} to {high} | {within.sum()} | {mean:.1%} | {share:.1%} |")
    sure = confidences >= DEFAULT_MIN_CONFIDENCE
    found, false = (sure & right).sum(), sure & ~right
    print(f"Found {found} of {present}; {false.sum()} false, {(false & twin).sum()} beside a twin")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=SEEDS)
    action = parser.parse_args().action
    libraries, counts = zip(*in_processes(labelled_sightings, SEEDS[action]), strict=True)
    {"fit": fit, "check": check}[action]([row for rows in libraries for row in rows], sum(counts))
