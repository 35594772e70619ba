import numpy as np
import pytest

from spinscan.ctsift.reference import build_reference
from spinscan.simulate.ct_bags import Bag, random_clutter, scan_alone
from spinscan.simulate.ct_scanner import Scanner
from spinscan.simulate.ct_solids import AIR, PLASTIC, bar, block, paint


@pytest.fixture(scope="session")
def bracket_solids():
    """80 mm across, with no symmetry."""
    return [
        block((0, 0, 0), (64, 36, 10), PLASTIC),
        block((-26, 0, 16), (12, 36, 32), PLASTIC),
        block((22, 11, 12), (12, 14, 16), PLASTIC),
        bar((2, -6, -8), (2, -6, 8), 6, AIR),
    ]


@pytest.fixture(scope="session")
def bracket(bracket_solids):
    return paint(bracket_solids)


@pytest.fixture(scope="session")
def bracket_scan(bracket):
    return scan_alone(bracket, Scanner((1.2, 1.2, 1.2)), np.random.default_rng(0))


@pytest.fixture(scope="session")
def library(bracket_scan):
    return {"bracket": build_reference(bracket_scan)}


@pytest.fixture(scope="session")
def small_bag():
    """Scans items among clutter. Gives the volume and their poses."""
    clutter = random_clutter(np.random.default_rng(1), 8)

    def scan(*items, seed=0, spacing=(1.6, 1.6, 3.0)):
        rng, bag = np.random.default_rng(seed), Bag(Scanner(spacing, 1e5), (170, 150, 150))
        poses = [bag.pack(item, rng) for item in items]
        for piece in clutter:
            bag.pack(piece, rng, outside=0.3)
        bag.stuff(rng, 0.15)
        return bag.scan(rng), poses

    return scan
