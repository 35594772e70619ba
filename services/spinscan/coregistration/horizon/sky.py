"""Roughly where the sky ends, from colours and textures learnt from the photograph itself.

Nothing is assumed about the sky's colour, so grey, tinted and thermal pictures work alike.
"""

import numpy as np
from scipy.ndimage import gaussian_filter, uniform_filter, uniform_filter1d

from spinscan.geometry.kernel import Floats

_LEVELS = (24, 12, 12, 6)
"""Of brightness, two differences of colour, and texture."""
_ROUNDS = 4
_EDGES_IN_SKY = (1, 4)
"""Guesses at how many edges lie above the skyline: few for snow under a clear sky, more for clouds."""


def _appearance(planes: Floats, strength: Floats) -> Floats:
    """Each pixel's cell in the histograms."""
    red, green, blue = planes if len(planes) == 3 else (planes[0],) * 3
    texture = np.log(uniform_filter(strength, (5, 3)) + 0.002)
    cells = []
    for values, levels in zip(
        (red + green + blue, red - blue, 2 * green - red - blue, texture), _LEVELS, strict=True
    ):
        low, high = np.percentile(values[::4, ::4], [1, 99])
        cells.append(((values - low) * (levels / max(high - low, 0.1))).astype(int))
    return np.asarray(np.ravel_multi_index(cells, _LEVELS, mode="clip"))


def _settle(cells: Floats, edges: Floats, sky: Floats) -> Floats:
    """Learns the looks of sky and ground from a guess at the `sky`, and the sky from those looks, in turn."""
    for _ in range(_ROUNDS):
        as_sky, as_ground = (
            gaussian_filter(
                np.bincount(cells.ravel(), side.ravel(), np.prod(_LEVELS)).reshape(_LEVELS), 0.5
            ).ravel()
            / (side.sum() + 1)
            for side in (sky, 1 - sky)
        )
        lean = ((as_sky - as_ground) / (as_sky + as_ground + 1e-6)).astype(np.float32)
        tally = np.cumsum(lean[cells], axis=0)
        shortfall = tally.max(axis=0) - tally
        ending = np.exp(-uniform_filter1d(shortfall, 3, axis=1).clip(max=300) / 8) * (edges**2 + 1e-3)
        sky = np.maximum(1 - np.cumsum(ending, axis=0) / ending.sum(axis=0), 0)
    return np.asarray(shortfall)


def misplaced(planes: Floats, strength: Floats, edges: Floats) -> list[Floats]:
    """For each (row, column): how many more pixels of the column a skyline there would put on the wrong side
    than the best one would. `edges` weighs each pixel as a skyline on local evidence.

    There is one answer for each first guess, since only the DEM can tell white peaks from white clouds.
    """
    cells, passed = _appearance(planes, strength), np.cumsum(edges**2, axis=0)
    return [_settle(cells, edges, np.exp(-passed / count)) for count in _EDGES_IN_SKY]
