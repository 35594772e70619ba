"""The nearest point of a surface, read from a grid instead of searched for."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spinscan.geometry.kernel import Floats, Ints, inner, kernel
from spinscan.geometry.neighbours import Grid, ball, build_grid
from spinscan.geometry.vectors import Vector, add, dot, put, row, squared_gap, sub, times, unit

SAMPLE_SPACING = 0.35
BAND = 2.6
"""How far from the surface the grid answers."""
_CELL = 0.4
SLACK = 0.45
"""How far along the surface a point on it can be from the sample that the grid gives."""
_SMOOTHING = 1.25


class Surface(NamedTuple):
    """Samples `SAMPLE_SPACING` apart. `smooth` are the normals as a scan's would come out, and
    `opposite` is a nearby sample on another face, or the sample itself."""

    points: Floats
    normals: Floats
    smooth: Floats
    opposite: Ints
    corner: Floats
    nearest: NDArray[np.int16]


@inner
def sample_near(surface: Surface, p: Vector) -> int:
    """The sample nearest to `p`, or -1 beyond the band."""
    x, y, z = times(sub(p, row(surface.corner, 0)), 1 / _CELL)
    # Clamping needs no branch, and the grid's outer cells are empty.
    nx, ny, nz = surface.nearest.shape
    x, y, z = min(max(x, 0.0), nx - 1.0), min(max(y, 0.0), ny - 1.0), min(max(z, 0.0), nz - 1.0)
    return np.int64(surface.nearest[np.uint32(x), np.uint32(y), np.uint32(z)])  # type: ignore[return-value]


@inner
def _cosine(surface: Surface, sample: int, n: Vector, signed: bool) -> float:
    cosine = dot(n, row(surface.smooth, sample))
    return cosine if signed else abs(cosine)


@inner
def _mismatch(surface: Surface, sample: int, p: Vector, n: Vector, signed: bool) -> float:
    offset = sub(p, row(surface.points, sample))
    height = dot(offset, row(surface.normals, sample))
    return abs(height) + 0.6 * (dot(offset, offset) - _cosine(surface, sample, n, signed))


@inner
def settle(
    surface: Surface, nearest: int, p: Vector, n: Vector, signed: bool
) -> tuple[int, float, float, float]:
    """The sample that an oriented point belongs to, the point's height above it, how far the point
    overhangs the surface's rim, and the cosine between the normals."""
    # At an edge or a thin wall the nearest sample may be on the wrong face.
    other = surface.opposite[nearest]
    swap = _mismatch(surface, other, p, n, signed) < _mismatch(surface, nearest, p, n, signed)
    sample = nearest + (other - nearest) * swap
    offset = sub(p, row(surface.points, sample))
    height = dot(offset, row(surface.normals, sample))
    overhang = max(math.sqrt(max(dot(offset, offset) - height * height, 0.0)) - SLACK, 0.0)
    return sample, height, overhang, _cosine(surface, sample, n, signed)


@inner
def locate(surface: Surface, p: Vector, n: Vector, signed: bool) -> tuple[int, float, float, float]:
    """`settle` on the nearest sample; the sample is -1 beyond the band."""
    nearest = sample_near(surface, p)
    return settle(surface, nearest, p, n, signed) if nearest >= 0 else (-1, BAND, 0.0, 0.0)


@kernel
def _fill(surface: Surface, gaps: Floats) -> None:
    reach = int(BAND / _CELL)
    for i in range(len(surface.points)):
        a, b, c = times(sub(row(surface.points, i), row(surface.corner, 0)), 1 / _CELL)
        for x in range(int(a) - reach, int(a) + reach + 1):
            for y in range(int(b) - reach, int(b) + reach + 1):
                across = (x + 0.5 - a) ** 2 + (y + 0.5 - b) ** 2
                for z in range(int(c) - reach, int(c) + reach + 1):
                    gap = across + (z + 0.5 - c) ** 2
                    if gap < gaps[x, y, z]:
                        gaps[x, y, z], surface.nearest[x, y, z] = gap, i


@kernel
def _survey(surface: Surface, grid: Grid) -> None:
    """Fill in `smooth` and `opposite`."""
    found = np.empty(1024, np.int32)
    for i in range(len(surface.points)):
        p, n = row(surface.points, i), row(surface.normals, i)
        total, best = (0.0, 0.0, 0.0), 0.8
        surface.opposite[i] = i
        for j in found[: ball(grid, p, _SMOOTHING, found)]:
            gap, cosine = squared_gap(p, row(surface.points, j)), dot(n, row(surface.normals, j))
            if cosine > -0.3:
                total = add(total, times(row(surface.normals, j), 1 - gap / _SMOOTHING**2))
            # The far face of a thin wall matters more than the face around the corner.
            if cosine < 0.5 and gap + 0.3 * cosine < best:
                surface.opposite[i], best = j, gap + 0.3 * cosine
        put(surface.smooth, i, unit(total))


def build_surface(points: Floats, normals: Floats) -> Surface:
    """Index at most 32,767 samples. The arrays are read-only, as they will be when mapped from a file."""
    corner = points.min(axis=0, keepdims=True) - np.float32(BAND + 2 * _CELL)
    shape = tuple(((points.max(axis=0) - corner[0] + BAND) / _CELL).astype(int) + 3)
    opposite, nearest = np.empty(len(points), np.int32), np.full(shape, -1, np.int16)
    surface = Surface(points.copy(), normals.copy(), np.empty_like(normals), opposite, corner, nearest)
    _fill(surface, np.full(shape, (BAND / _CELL) ** 2, np.float32))
    _survey(surface, build_grid(points, 2 * _SMOOTHING))
    for array in surface:
        array.flags.writeable = False
    return surface
