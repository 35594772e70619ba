"""The bare earth under a tile, and each point's height above it.

Without a ground class this is a progressive morphological filter: the lowest returns are opened with
wider and wider windows, and whatever an opening shaves off more steeply than ground can rise is not ground.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from spinscan.geometry.kernel import Doubles, Flags, Floats, inner, kernel
from spinscan.geometry.vectors import Vector, row

_LOWEST = 4
_RISE = 0.12
"""How steeply ground may stand out from the trend of the land around it."""


class Raster(NamedTuple):
    """Heights at the centres of square cells. Cell (0, 0) starts at `corner`."""

    heights: Doubles
    corner: tuple[float, float]
    cell: float


@inner
def _place(raster: Raster, p: Vector) -> tuple[float, float]:
    return (p[0] - raster.corner[0]) / raster.cell, (p[1] - raster.corner[1]) / raster.cell


@kernel
def _heights(raster: Raster, points: Floats, heights: Floats) -> None:
    z = raster.heights
    for i in range(len(points)):
        x, y = _place(raster, row(points, i))
        a, b = min(max(int(x - 0.5), 0), z.shape[0] - 2), min(max(int(y - 0.5), 0), z.shape[1] - 2)
        u, v = x - 0.5 - a, y - 0.5 - b
        near, far = z[a, b] + v * (z[a, b + 1] - z[a, b]), z[a + 1, b] + v * (z[a + 1, b + 1] - z[a + 1, b])
        heights[i] = points[i, 2] - (near + u * (far - near))


@kernel
def _lows(raster: Raster, points: Floats, heights: Floats, usable: Flags, lows: Doubles) -> None:
    """A low height in each cell: not the very lowest where there are many, which may be a false return."""
    least = np.full((*lows.shape, _LOWEST), np.inf, np.float32)
    counts = np.zeros(lows.shape, np.int32)
    for i in range(len(points)):
        if usable[i]:
            x, y = _place(raster, row(points, i))
            a, b, at = int(x), int(y), _LOWEST - 1
            counts[a, b] += 1
            if heights[i] < least[a, b, at]:
                while at > 0 and least[a, b, at - 1] > heights[i]:
                    least[a, b, at], at = least[a, b, at - 1], at - 1
                least[a, b, at] = heights[i]
    for a in range(lows.shape[0]):
        for b in range(lows.shape[1]):
            lows[a, b] = least[a, b, min(counts[a, b] // 14, _LOWEST - 1)]


@kernel
def _totals(raster: Raster, points: Floats, heights: Floats, usable: Flags, totals: Doubles) -> None:
    for i in range(len(points)):
        if usable[i]:
            x, y = _place(raster, row(points, i))
            totals[0, int(x), int(y)] += 1
            totals[1, int(x), int(y)] += heights[i]


def _filled(values: Doubles, known: Flags) -> Doubles:
    """The known cells as they are, and the rest blended from the known ones nearest to them."""
    if known.all() or not known.any():
        return np.where(known, values, 0.0)
    nearest = ndimage.distance_transform_edt(~known, return_distances=False, return_indices=True)
    filled = values[tuple(nearest)]
    for _ in range(12):
        filled = np.where(known, values, ndimage.uniform_filter(filled, 3))
    return np.asarray(filled)


def _tilt(lows: Doubles) -> Doubles:
    """The plane that fits the known cells best."""
    terms, known = np.dstack([*np.indices(lows.shape), np.ones(lows.shape)]), np.isfinite(lows)
    return np.asarray(terms @ np.linalg.lstsq(terms[known], lows[known])[0])


def _bare_cells(lows: Doubles, cell: float, widest: float, tolerance: float) -> Flags:
    bare = np.isfinite(lows)
    surface, radius = _filled(lows, bare), 1
    while (radius // 2) * cell < widest / 2:
        opened = ndimage.grey_opening(surface, 2 * radius + 1)
        bare &= surface - opened < tolerance + _RISE * radius * cell
        surface, radius = opened, 2 * radius
    return bare


def heights_above_ground(
    points: Floats, classed: Flags, usable: Flags, cell: float, widest: float, tolerance: float
) -> Floats:
    """`classed` marks the file's own ground, if it has any, and `usable` leaves out strays. What is
    over `widest` across counts as ground; `tolerance` is how rough the ground may be."""
    low, high = (
        np.array([extreme(points[:, 0]), extreme(points[:, 1])], np.float64) for extreme in (np.min, np.max)
    )
    shape = tuple(((high - low) / cell).astype(int) + 2)
    raster, heights = Raster(np.zeros(shape), (float(low[0]), float(low[1])), cell), points[:, 2].copy()

    def raise_by(values: Doubles) -> None:
        raster.heights[:] += values
        _heights(raster, points, heights)

    def settle_on(chosen: Flags) -> None:
        totals = np.zeros((2, *shape))
        _totals(raster, points, heights, chosen, totals)
        raise_by(_filled(totals[1] / np.maximum(totals[0], 1), totals[0] > 0))

    # A class that only a few points carry marks key points, or one corner, rather than the ground.
    if np.count_nonzero(classed) > 0.02 * len(points):
        settle_on(classed)
        settle_on(classed)
        return heights
    lows = np.empty(shape)
    # The filters take the land beyond the border for level, which on a hillside would shave its top edge.
    _lows(raster, points, heights, usable, lows)
    raise_by(_tilt(lows))
    for trend in (widest / 4 / cell, 0):
        # On a slope an opening leaves a terrace beside each object, so pass one only takes out the trend.
        _lows(raster, points, heights, usable, lows)
        raise_by(
            ndimage.gaussian_filter(
                _filled(lows, _bare_cells(lows, cell, widest, tolerance)), trend / 2, mode="nearest"
            )
        )
    settle_on(usable & (np.abs(heights) < tolerance))
    return heights
