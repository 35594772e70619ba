"""Search the volumes of CT case files in-process, and count right and false matches.

python benchmarks/ct_cases.py DATA/cases/ct-bags.json DATA/cases/ct-phantom.json [--verbose]
"""

import argparse
import time
from pathlib import Path

import numpy as np

from cases import Suite
from spinscan.ctsift.pipeline import find_items
from spinscan.ctsift.reference import build_reference
from spinscan.formats.volumes import read_volume

TOLERANCE = 0.05
"""Of the diameter."""


def is_right(suite, case, entry):
    model = suite.models[entry.model]
    probes = np.c_[model["probes"], np.ones(len(model["probes"]))].T
    poses = [truth["T_scene_model"] for truth in case["truth"] if truth["model"] == entry.model]
    errors = np.linalg.norm((np.reshape(poses, (-1, 4, 4)) - entry.T_scene_model) @ probes, axis=1)
    return errors.mean(axis=1).min(initial=np.inf) < TOLERANCE * model["diameter"]


def build_references(suite):
    files = {name: suite.data / model["put"]["file"] for name, model in suite.models.items()}
    return {name: build_reference(read_volume(file)) for name, file in files.items()}


def search(suite, case, references):
    """The result, and its CPU seconds."""
    scene, start = read_volume(suite.data / case["request"]["scene"]["file"]), time.process_time()
    result = find_items(scene, {name: references[name] for name in suite.searched(case)})
    return result, time.process_time() - start


def score(path, verbose):
    suite, found, false, seconds = Suite(path), 0, 0, []
    references = build_references(suite)
    for case in suite.cases:
        result, took = search(suite, case, references)
        seconds.append(took)
        right = [entry.model for entry in result.matches if is_right(suite, case, entry)]
        found, false = found + len(right), false + len(result.matches) - len(right)
        if verbose or not len(right) == len(result.matches) == len(case["truth"]):
            print(f"  {case['name']}: holds {[truth['model'] for truth in case['truth']]}")
            for entry in result.matches + result.candidates:
                verdict = "right" if is_right(suite, case, entry) else "wrong"
                evidence = " ".join(f"{name} {value:.2g}" for name, value in entry.evidence)
                print(f"    {entry.model} {entry.confidence:.3f} {verdict}: {evidence}")
    wanted = sum(len(case["truth"]) for case in suite.cases)
    print(f"{suite.name}: found {found}/{wanted}, false {false}, median {np.median(seconds):.2f} CPU s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="+", type=Path)
    parser.add_argument("--verbose", action="store_true")
    arguments = parser.parse_args()
    for cases in arguments.cases:
        score(cases, arguments.verbose)
