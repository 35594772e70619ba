"""An articulated model in simulated airborne scans: is it recognised, and are its joints right?

    python benchmarks/excavator.py [--poses 100]

Each scan is 42 x 42 m at 58 points a square metre, with the excavator in a random posture, half the
time under a crown that hides 40% of each look. The library also holds nine rigid vehicles.
"""

import argparse
import functools
from collections import Counter

import numpy as np

from spinscan import local
from spinscan.geometry.kinematics import posed_mesh
from spinscan.simulate.objects import excavator, vehicles
from spinscan.simulate.survey import airborne_survey
from trials import in_processes

FIRST_SEED = 500_000


@functools.cache
def library():
    return [
        local.load_model(name, model) for name, model in (vehicles() | {"excavator": excavator()}).items()
    ]


def run(number):
    """Each joint's error in degrees, or None if unseen; None for all if the identity is wrong."""
    rng, model = np.random.default_rng(FIRST_SEED + number), excavator()
    true = {joint.name: rng.uniform(joint.lower, joint.upper) for joint in model.joints}
    cloud, _ = airborne_survey(rng, [("excavator", posed_mesh(model, true))], width=42, cover=0.4, shaded=0.5)
    matches = local.detect(cloud, library()).matches
    if [match.model for match in matches] != ["excavator"]:
        return None
    return {
        name: None if value is None else abs((np.degrees(value - true[name]) + 180) % 360 - 180)
        for name, value in matches[0].joints.items()
    }


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--poses", type=int, default=100)
    results = in_processes(run, range(parser.parse_args().poses))
    found = [errors for errors in results if errors]
    right = sum(all(error is None or error < 5 for error in errors.values()) for errors in found)
    print(f"Identity right: {len(found)} of {len(results)}; with all seen joints within 5 degrees: {right}")
    print(
        "Unseen:", dict(Counter(name for errors in found for name, error in errors.items() if error is None))
    )
    for name in found[0]:
        errors = [each[name] for each in found if each[name] is not None]
        print(f"{name}: median error {np.median(errors):.1f} degrees, worst {max(errors):.1f}")


if __name__ == "__main__":
    main()
