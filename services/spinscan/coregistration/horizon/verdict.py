"""How far to trust a match, and why not."""

import math

import numpy as np
from scipy.special import expit, logit

from spinscan.coregistration.horizon.matching import WRONG, Match
from spinscan.geometry.kernel import Doubles

MIN_CONFIDENCE = 0.9
_WEIGHTS = np.array([14.75, -22.78, 4.81, -1.26])
"""Of `features`, in log odds. `benchmarks/horizons.py fit` fits them anew."""
_TIE = 0.85
"""A rival that scores this share of the best makes a view ambiguous, however well both fit."""
_VARIANT_TIE = 0.92
_LEAST_MATCHED = 0.4
_LEAST_LEAD = 0.09
"""In score, over the best rival. Among fits that are all poor, one may lead by a wide ratio by chance."""
_MISFIT_EXPLAINED = 0.04
_SCORE_ADDED = 0.12
"""The most that another position may improve a fit, as shares. A DEM's own errors seldom allow more."""


def features(match: Match) -> Doubles:
    return np.array([1, match.rival_ratio, match.detail, math.log(max(match.uncertainty, 0.05))])


def _position_holds(match: Match) -> float:
    added = match.gain - 1
    excess = max(added * match.score / (1.1 - match.score) / _MISFIT_EXPLAINED, added / _SCORE_ADDED)
    return float(expit(logit(MIN_CONFIDENCE) * (3 - 2 * excess)))


def _is_tied(match: Match) -> bool:
    lead = match.score * (1 - match.rival_ratio)
    return lead < _LEAST_LEAD or match.rival_ratio > _TIE or match.variant_ratio > _VARIANT_TIE


def confidence_of(match: Match) -> float:
    """The least of the chances that the match is no accident, is pinned down, and is from the right place."""
    pinned = math.erf(WRONG / (match.uncertainty * math.sqrt(2)))
    genuine = float(expit(_WEIGHTS @ features(match)))
    ceiling = 0.1 if match.matched < _LEAST_MATCHED else 0.5 if _is_tied(match) else 1
    return min(genuine, pinned, _position_holds(match), ceiling)


def doubt_of(match: Match) -> str:
    """The likeliest reason why a match cannot be trusted."""
    if match.matched < _LEAST_MATCHED:
        return (
            "No skyline in the photograph matches the DEM's. It may be hidden by fog, cloud or the "
            "foreground, or lie beyond the DEM; or the position or the focal length is wrong."
        )
    if match.uncertainty > WRONG / 2:
        return "The skyline is too flat, too short or too near to fix the orientation."
    if _position_holds(match) < MIN_CONFIDENCE:
        return (
            f"The skyline fits better from about {np.linalg.norm(match.offset):.0f} m away, at another "
            "orientation. Check the position."
        )
    if _is_tied(match):
        return (
            "The view is ambiguous: another orientation fits nearly as well. A wider view helps, as may a "
            "prior; and check the position."
        )
    return "The skyline matches the DEM's only loosely. Check the position and the focal length."
