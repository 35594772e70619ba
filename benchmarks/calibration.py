"""Is a confidence of 0.9 right nine times in ten? Checked on shapes and scans that the fit never saw.

    python benchmarks/calibration.py [--plot docs/reliability.png]

Every match and candidate counts. The error is the mean gap between confidence and the share that is
right, over ten bins, each weighted by its results.
"""

import argparse

import numpy as np
from matplotlib.figure import Figure

from spinscan.recognition.pipeline import recognize
from spinscan.schemas.search import DEFAULT_MIN_CONFIDENCE
from trials import in_processes, labelled_trials

FIRST_SEED = 700_000


def results(seed):
    rows = []
    for trial in labelled_trials(seed, scans=10):
        found = recognize(trial.scene, trial.models)
        rows += [(match.confidence, trial.is_right(match)) for match in found.matches + found.candidates]
    return rows


def plot(path, stated, right, counts):
    figure = Figure((4.6, 4.4), layout="constrained")
    axes = figure.subplots()
    axes.plot((0, 1), (0, 1), color="0.7", linewidth=1)
    axes.errorbar(stated, right, 1.96 * np.sqrt(right * (1 - right) / counts), marker="o", capsize=3)
    axes.set(xlabel="Confidence", ylabel="Share that is right", xlim=(0, 1), ylim=(0, 1))
    axes.set_title(f"{counts.sum():,} simulated results; 95% intervals", fontsize=10)
    figure.savefig(path, dpi=110)


def calibration_table(confidence, right):
    """Print it, and give each bin's mean confidence, share that is right, and size."""
    _, bins, counts = np.unique(
        np.minimum(confidence * 10, 9).astype(int), return_inverse=True, return_counts=True
    )
    stated, observed = np.bincount(bins, confidence) / counts, np.bincount(bins, right) / counts
    for row in zip(stated, observed, counts, strict=True):
        print("confidence {:.3f}: {:.3f} right, of {}".format(*row))
    print(f"Expected calibration error: {np.average(np.abs(stated - observed), weights=counts):.3f}")
    acted_on = right[confidence >= DEFAULT_MIN_CONFIDENCE]
    print(f"Of {len(acted_on)} matches, {acted_on.mean():.1%} are right")
    return stated, observed, counts


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--libraries", type=int, default=120, help="random libraries, 10 scans each")
    parser.add_argument("--plot", help="where to write the reliability plot")
    args = parser.parse_args()
    seeds = range(FIRST_SEED, FIRST_SEED + args.libraries)
    confidence, right = np.array([row for rows in in_processes(results, seeds) for row in rows]).T
    table = calibration_table(confidence, right)
    if args.plot:
        plot(args.plot, *table)


if __name__ == "__main__":
    main()
