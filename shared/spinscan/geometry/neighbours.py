"""Finding the points near a place, and thinning points to a spacing."""

import math
from typing import NamedTuple

import numpy as np

from spinscan.geometry.cells import (
    Cells,
    cell_of,
    empty_cells,
    find_cell,
    group_by,
    key_of,
    label_cells,
    slot_of,
)
from spinscan.geometry.kernel import Floats, Ints, inner, kernel
from spinscan.geometry.vectors import Vector, add, row, squared_gap, sub


class Grid(NamedTuple):
    """Points sorted by cell; `order` gives each one's index in the array that they came from."""

    cells: Cells
    starts: Ints
    order: Ints
    points: Floats
    scale: float


def build_grid(points: Floats, size: float) -> Grid:
    cells, labels = label_cells(points, size)
    starts, order = group_by(labels, len(cells.keys))
    return Grid(cells, starts, order, points.take(order, axis=0), 1.0 / size)


@kernel
def ball(grid: Grid, centre: Vector, radius: float, found: Ints) -> int:
    """Write the indices of the points within `radius` to `found`, as far as it has room, and count them."""
    reach = (radius, radius, radius)
    low, high = cell_of(sub(centre, reach), grid.scale), cell_of(add(centre, reach), grid.scale)
    count, last = 0, len(found) - 1
    for x in range(low[0], high[0] + 1):
        for y in range(low[1], high[1] + 1):
            for z in range(low[2], high[2] + 1):
                cell = find_cell(grid.cells, x, y, z)
                if cell >= 0:
                    for i in range(grid.starts[cell], grid.starts[cell + 1]):
                        found[count] = grid.order[i]
                        inside = squared_gap(row(grid.points, i), centre) <= radius * radius
                        count += inside & (count < last)
    return count


@inner
def _keeper_near(
    points: Floats, normals: Floats, i: int, radius: float, min_cosine: float, cells: Cells, chains: Ints
) -> int:
    p, reach = row(points, i), (radius, radius, radius)
    low, high = cell_of(sub(p, reach), 0.5 / radius), cell_of(add(p, reach), 0.5 / radius)
    for x in range(low[0], high[0] + 1):
        for y in range(low[1], high[1] + 1):
            for z in range(low[2], high[2] + 1):
                other = find_cell(cells, x, y, z)
                while other >= 0:
                    if squared_gap(p, row(points, other)) < radius * radius:
                        cosine = 0.0
                        for k in range(normals.shape[1]):
                            cosine += normals[i, k] * normals[other, k]
                        if cosine > min_cosine:
                            return other
                    other = chains[other]
    return -1


@kernel
def _thin(
    points: Floats, normals: Floats, radius: float, min_cosine: float, cells: Cells, keepers: Ints
) -> None:
    chains = np.empty(len(points), np.int32)
    for i in range(len(points)):
        keepers[i] = _keeper_near(points, normals, i, radius, min_cosine, cells, chains)
        if keepers[i] < 0:
            x, y, z = cell_of(row(points, i), 0.5 / radius)
            cells.keys[i] = key_of(x, y, z)
            slot = slot_of(cells, cells.keys[i])
            keepers[i], chains[i], cells.slots[slot] = i, cells.slots[slot], i


def thin(points: Floats, normals: Floats, radius: float, min_cosine: float = 0.3) -> tuple[Ints, Ints]:
    """The indices of points at least `radius` apart, and for every point which of those stands for it.

    Earlier points win. Points whose normals differ do not displace each other, so both faces of a
    thin wall survive; any unit vectors, of any dimension, serve as normals.
    """
    keepers = np.empty(len(points), np.int32)
    _thin(points, normals, radius, min_cosine, empty_cells(len(points)), keepers)
    kept = keepers == np.arange(len(points))
    return np.flatnonzero(kept).astype(np.int32), (np.cumsum(kept, dtype=np.int32) - np.int32(1))[keepers]


@kernel
def _nearest_gaps(points: Floats, gaps: Floats) -> None:
    """For each of the first points, its least non-zero squared distances to the others, in rising order."""
    for probe in range(len(gaps)):
        p, least = row(points, probe), gaps[probe]
        for i in range(len(points)):
            gap, at = squared_gap(p, row(points, i)), len(least) - 1
            if 0 < gap < least[at]:
                while at > 0 and least[at - 1] > gap:
                    least[at], at = least[at - 1], at - 1
                least[at] = gap


def point_spacing(points: Floats, quantile: float = 0.5) -> float:
    """The side of the square of surface that a point has to itself; infinite for a handful of points."""
    size = min(len(points), max(12_000, len(points) // 20))
    sample = points.take(np.random.default_rng(0).choice(len(points), size, replace=False), axis=0)
    gaps = np.full((min(size, 40), 8), np.inf, np.float32)
    _nearest_gaps(sample, gaps)
    reach = float(np.sort(gaps[:, -1])[int(quantile * len(gaps))])
    return math.sqrt(reach * math.pi / gaps.shape[1] * size / len(points))
