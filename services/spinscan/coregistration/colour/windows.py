"""Regions of interest: windows that respond to a lookup table more than their surroundings do."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter

from spinscan.coregistration.colour.table import Table, cells_of
from spinscan.formats.types import Image
from spinscan.geometry.kernel import Floats

_BLOCKS = 120
"""Responses are pooled to about this many blocks along the image's shorter side."""
_WIDTHS = 6 * 1.4 ** np.arange(6)
"""Of the windows, in blocks."""
_SHARPNESS = 3
"""A power of the table's values, so that doubtful colours add little."""
_CORE = 0.7
"""A region's side over its window's."""
_FAINTEST = 0.03
_OF_BEST = 0.45
_MOST = 12


class ColourRegion(NamedTuple):
    """Where an object's centre may lie, in pixels: left <= column < right. `score` runs from 0 to 1."""

    left: int
    top: int
    right: int
    bottom: int
    score: float


def _contrasts(response: Floats) -> Floats:
    """(widths, rows, columns): the mean response in each window, less that around it."""
    means = [
        gaussian_filter(response, width / 3.5, truncate=3) for width in (*_WIDTHS, *_WIDTHS[-2:] * 1.4**2)
    ]
    # A small window stands out by chance more often than a large one.
    trust = np.sqrt(_WIDTHS / _WIDTHS[-1])
    return np.asarray(np.subtract(means[:-2], means[2:]) * trust[:, None, None])


def regions(image: Image, table: Table) -> list[ColourRegion]:
    """Best first. Empty if the object's colours stand out nowhere."""
    response = ((np.arange(256, dtype=np.float32) / 255) ** _SHARPNESS)[table.ravel()[cells_of(image)]]
    block = max(1, round(min(response.shape) / _BLOCKS))
    rows, columns = (side // block for side in response.shape)
    pooled = (
        response[: rows * block, : columns * block].reshape(rows, block, columns, block).mean(axis=(1, 3))
    )
    contrasts = _contrasts(pooled)
    best, widths = contrasts.max(axis=0), _WIDTHS[contrasts.argmax(axis=0)]
    least = max(_FAINTEST, _OF_BEST * best.max())
    found: list[ColourRegion] = []
    while len(found) < _MOST and best.max() >= least:
        at = np.unravel_index(best.argmax(), best.shape)
        centre, half = np.array(at) + 0.5, widths[at] / 2
        low, high = (
            np.rint((centre + side * _CORE * half) * block).clip(0, response.shape) for side in (-1, 1)
        )
        found.append(ColourRegion(int(low[1]), int(low[0]), int(high[1]), int(high[0]), float(best[at])))
        (top, left), (bottom, right) = (
            np.maximum(centre - half, 0).astype(int),
            (centre + half + 1).astype(int),
        )
        best[top:bottom, left:right] = 0
    return found
