"""Refining starts against the tuned ICP, and the edge score on real colour and thermal pairs.

    python benchmarks/refinement.py starts CASES.json
    python benchmarks/refinement.py edges FOLDER    # with colour/ and thermal/ in it, aligned

Both refiners get the same starts, and the scan as points. The ICP cannot tell a wrong model, so every start
for one is a false result for it. Preparing models and reading files is untimed.
"""

import argparse
from pathlib import Path

import numpy as np
from scipy import ndimage

from cases import Suite
from spinscan.coregistration.multisensor.edge_field import edge_field, score_shifts
from spinscan.coregistration.pipeline import Photo, coregister
from spinscan.formats.images import read_image
from spinscan.formats.read import read_model
from spinscan.formats.types import Calibration
from spinscan.geometry.meshes import scaled
from spinscan.schemas.coregister import Start
from spinscan.schemas.units import METRES

REACH = 12


def inputs_of(suite, case):
    request = case["request"]
    photos = [
        Photo(
            i["name"], i["kind"], read_image(suite.data / i["file"]), Calibration(np.array(i["camera"]["K"]))
        )
        for i in request["images"]
    ]
    return suite.read(request["scene"]), photos, [Start(**start) for start in request["starts"]]


def starts(path):
    from compare import Tally
    from peers import TunedIcp

    suite, ours, theirs, offsets = Suite(path), Tally(), Tally(), []
    models = list(suite.library().values())
    puts = {name: model["put"] for name, model in suite.models.items()}
    icps = {
        n: TunedIcp(scaled(read_model(suite.data / p["file"]), METRES[p["units"]])) for n, p in puts.items()
    }
    for case in suite.cases[:1] + suite.cases:
        scene, photos, rough = inputs_of(suite, case)
        if len(offsets) == 1:  # the first round loaded the kernels
            ours, theirs = Tally(), Tally()
        with ours.timing(len(rough)):
            result = coregister(scene, models, photos, starts=rough)
        with theirs.timing(len(rough)):
            poses = [icps[start.model].refine(scene.points, np.array(start.T_scene_model)) for start in rough]
        for match in result.matches:
            ours.add(suite, case, match.model, match.T_scene_model, 1)
        for start, pose in zip(rough, poses, strict=True):
            theirs.add(suite, case, start.model, pose, 1)
        offsets.append(
            [
                np.linalg.norm(np.subtract(result.offsets.get(n, np.inf), o))
                for n, o in case["offsets"].items()
            ]
        )
    print("| | Right | False | Wall ms a start | CPU ms |\n|---|---|---|---|---|")
    for name, tally in (("spinscan", ours), ("Tuned ICP", theirs)):
        times = (f"{1e3 * seconds / tally.searches:.1f}" for seconds in (tally.wall, tally.cpu))
        print(f"| {name} |", " | ".join([*map(str, tally.above(0)), *times]), "|")
    print(f"\nOffsets within 3 px: {np.count_nonzero(np.less(offsets[1:], 3))} of {np.size(offsets[1:])}")


def shift_between(colour, thermal):
    """The colour image's ridges of edge stand in for a model's predicted edges."""
    field = edge_field(colour)
    strength, angles = np.hypot(*field), np.arctan2(field[1], field[0]) / 2
    ridges = (strength == ndimage.maximum_filter(strength, 3)) & (strength > 0.5)
    places = np.argwhere(ridges)[:, ::-1].astype(float)
    normals = np.column_stack([np.cos(angles[ridges]), np.sin(angles[ridges])]).astype(float)
    scores = np.zeros((2 * REACH + 1,) * 2, np.float32)
    score_shifts(edge_field(thermal), np.ascontiguousarray(places), normals, np.ones(len(places)), scores)
    return np.array(np.unravel_index(scores.argmax(), scores.shape))[::-1] - REACH


def edge_errors(folder):
    rng, errors = np.random.default_rng(0), []
    for path in sorted((Path(folder) / "colour").iterdir()):
        colour, thermal = (
            read_image(path).pixels,
            read_image(path.parent.with_name("thermal") / path.name).pixels,
        )
        x, y = shift = rng.integers(-8, 9, 2)
        rows, columns = np.subtract(colour.shape[:2], 8)
        found = shift_between(colour[8:rows, 8:columns], thermal[8 - y : rows - y, 8 - x : columns - x])
        errors.append(float(np.linalg.norm(found - shift)))
    return errors


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("what", choices=("starts", "edges"))
    parser.add_argument("path")
    args = parser.parse_args()
    if args.what == "starts":
        return starts(args.path)
    errors = edge_errors(args.path)
    right = sum(error < 3 for error in errors)
    print(f"Within 3 px: {right} of {len(errors)}; the worst is {max(errors):.1f} px off")


if __name__ == "__main__":
    main()
