"""spinscan against Open3D, KISS-Matcher and OpenCV, on the same cases in one run.

    python benchmarks/compare.py CASES.json [--first N]

spinscan is told nothing, and searches for every model. The peers get help: the table is removed for
them, untimed; they search for each model that is present and for one that is not; and their
threshold on ICP fitness is the best one in hindsight. Reading files and preparing models is untimed.
"""

import argparse
import time
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np

from cases import Suite
from peers import PEERS, cloud, without_table
from spinscan.geometry.transforms import apply
from spinscan.recognition.pipeline import recognize
from spinscan.schemas.units import METRES


@dataclass
class Tally:
    """`results` are (score, is right); a right result for an optional object is left out."""

    results: list = field(default_factory=list)
    searches: int = 0
    cpu: float = 0.0
    wall: float = 0.0

    @contextmanager
    def timing(self, searches):
        cpu, wall = time.process_time(), time.perf_counter()
        yield
        self.cpu += time.process_time() - cpu
        self.wall += time.perf_counter() - wall
        self.searches += searches

    def add(self, suite, case, name, pose, score):
        truth = suite.truth_of(case, name, pose)
        if truth is None or not case["truth"][truth].get("optional"):
            self.results.append((score, truth is not None))

    def above(self, threshold):
        kept = [right for score, right in self.results if score >= threshold]
        return sum(kept), len(kept) - sum(kept)


def run_spinscan(suite, models):
    tally = Tally()
    recognize(suite.read(suite.cases[0]["request"]["scene"]), list(models.values()))
    for case in suite.cases:
        scene, searched = (
            suite.read(case["request"]["scene"]),
            [models[name] for name in suite.searched(case)],
        )
        with tally.timing(len(searched)):
            result = recognize(scene, searched)
        for found in result.matches:
            tally.add(suite, case, found.model, found.T_scene_model, 1.0)
        for found in result.candidates:
            tally.add(suite, case, found.model, found.T_scene_model, 0.0)
    return tally, 1.0


def run_peer(peer, suite, models):
    tally, finders = Tally(), {}
    for name, model in models.items():
        surface, to_file = model.stack.surface, np.linalg.inv(model.stack.frame.to_stack)
        points = apply(to_file, surface.points) * model.stack.step * METRES[model.units]
        finders[name] = peer(
            cloud(points, surface.smooth @ to_file[:3, :3].T), suite.models[name]["diameter"]
        )
    for number, case in enumerate(suite.cases):
        scene = without_table(suite.read(case["request"]["scene"]).points, 0.008)
        present = [truth["model"] for truth in case["truth"]]
        absent = [name for name in suite.searched(case) if name not in present]
        for name in present + ([absent[number % len(absent)]] if absent else []):
            with tally.timing(1):
                pose, fitness = finders[name].find(scene)
            tally.add(suite, case, name, pose, fitness)
    thresholds = [np.inf, *(score for score, _ in tally.results)]
    return tally, max(thresholds, key=lambda threshold: np.subtract(*tally.above(threshold)))


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("cases", help="a case file whose scenes are in metres")
    parser.add_argument("--first", type=int, help="run only the first N cases")
    args = parser.parse_args()
    suite = Suite(args.cases, args.first)
    models = suite.library()
    wanted = sum(not truth.get("optional") for case in suite.cases for truth in case["truth"])

    print(f"| {suite.name} | Right, of {wanted} | Accepted | False | CPU ms a model | Wall ms | CPU ratio |")
    print("|---|---|---|---|---|---|---|")
    ours = None
    for peer in (None, *PEERS):
        tally, threshold = run_peer(peer, suite, models) if peer else run_spinscan(suite, models)
        cpu, wall = 1e3 * tally.cpu / tally.searches, 1e3 * tally.wall / tally.searches
        ours = ours or cpu
        cells = [tally.above(0)[0], *tally.above(threshold), f"{cpu:.1f}", f"{wall:.1f}", f"{cpu / ours:.1f}"]
        print(f"| {peer.name if peer else 'spinscan'} |", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main()
