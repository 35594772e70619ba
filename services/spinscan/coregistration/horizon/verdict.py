"""How far to trust a match, and why not."""

import math

import numpy as np

from spinscan.coregistration.horizon.matching import WRONG, Match
from spinscan.geometry.kernel import Doubles

MIN_CONFIDENCE = 0.9
_WEIGHTS = np.array([10.0, -15.0, 1.0, 5.0, -1.0, -8.0])
"""Of `features`, in log odds. `benchmarks/horizons.py fit` prints them."""
_TIE = 0.9
"""A rival that scores this share of the best makes a view ambiguous, however well both fit."""


def features(match: Match) -> Doubles:
    looseness = math.log(max(match.uncertainty, 0.05))
    elsewhere = max(match.gain - 1, 0)
    return np.array([1, match.rival_ratio, math.log(match.share), match.detail, looseness, elsewhere])


def confidence_of(match: Match) -> float:
    """The chance that the orientation is within `WRONG` degrees of the truth."""
    fitted = 1 / (1 + math.exp(-np.clip(_WEIGHTS @ features(match), -30, 30)))
    # No good looks make up for a loose axis or a tie.
    pinned = math.erf(WRONG / (match.uncertainty * math.sqrt(2)))
    return min(fitted, pinned, 0.5 if match.rival_ratio > _TIE else 1)


def doubt_of(match: Match) -> str:
    """The likeliest reason why a match cannot be trusted."""
    if match.matched < 0.4 or match.share < 0.15:
        return (
            "No skyline in the photograph matches the DEM's. It may be hidden by fog, cloud or the "
            "foreground, or lie beyond the DEM; or the position or the focal length is wrong."
        )
    if match.uncertainty > WRONG / 2:
        return "The skyline is too flat, too short or too near to fix the orientation."
    if match.rival_ratio > 0.7:
        return (
            "The view is ambiguous: another orientation fits nearly as well. A wider view helps, as may a "
            "prior; and check the position."
        )
    if match.gain > 1.05:
        return (
            f"The skyline fits better from about {np.linalg.norm(match.offset):.0f} m away, at another "
            "orientation. Check the position."
        )
    return "The skyline matches the DEM's only loosely. Check the position and the focal length."
