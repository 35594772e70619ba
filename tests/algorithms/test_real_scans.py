"""Real scans with known answers. These skip without SPINSCAN_TEST_DATA."""

import itertools

import numpy as np
import pytest

from cases import Suite
from spinscan.formats.read import read_file
from spinscan.local import load_model
from spinscan.recognition.pipeline import recognize


@pytest.mark.parametrize(
    ("name", "least_found", "most_false"), [("scans", 3, 0), ("linemod", 6, 1), ("tabletop", 56, 2)]
)
def test_case_files(test_data, name, least_found, most_false):
    suite, found, false = Suite(test_data / "cases" / f"{name}.json"), set(), 0
    models = suite.library()
    for case in suite.cases:
        result = recognize(
            suite.read(case["request"]["scene"]), [models[name] for name in suite.searched(case)]
        )
        for match in result.matches:
            truth = suite.truth_of(case, match.model, match.T_scene_model)
            if truth is None or (case["name"], truth) in found:
                false += 1
            elif not case["truth"][truth].get("optional"):
                found.add((case["name"], truth))
    assert len(found) >= least_found
    assert false <= most_false


@pytest.mark.parametrize("frame", range(3))
def test_a_bin_of_cups_gives_several_cups_that_do_not_overlap(test_data, frame):
    cup = load_model("cup", test_data / "bin" / "cup.ply", units="mm")
    K = [[550, 0, 316], [0, 550, 244], [0, 0, 1]]
    scene = read_file(test_data / "bin" / f"cups-{frame}-depth.png", units="mm", K=K, depth_scale=1)
    axes = [match.symmetry.free_axes for match in recognize(scene, [cup]).matches]
    assert len(axes) >= 3
    for [a], [b] in itertools.combinations(axes, 2):
        assert np.linalg.norm(np.subtract(a.point, b.point)) > 55  # a cup is 60 to 90 mm wide
