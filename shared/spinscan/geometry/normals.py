"""A cloud as unit voxels, each with a normal and links to its neighbours."""

import math
from typing import NamedTuple

import numpy as np

from spinscan.geometry.cells import Cells, cell_means, cell_of, find_cell, label_cells
from spinscan.geometry.kernel import Doubles, Floats, Ints, inner, kernel
from spinscan.geometry.threads import chunks, parallel_map
from spinscan.geometry.vectors import Vector, add, cross, dot, put, row, sub, times, unit

MAX_LINKS = 14
_ENOUGH_NEIGHBOURS = 6


class Voxels(NamedTuple):
    """Centroids, unsigned normals (zero for a stray point), the RMS distance of the nearby points from
    their plane, and the indices of neighbours (padded with -1)."""

    points: Floats
    normals: Floats
    roughness: Floats
    links: Ints


@inner
def products(v: Vector) -> tuple[Vector, Vector]:
    """The diagonal (xx, yy, zz) and the rest (xy, xz, yz) of a vector's outer product."""
    return (v[0] * v[0], v[1] * v[1], v[2] * v[2]), (v[0] * v[1], v[0] * v[2], v[1] * v[2])


@kernel
def fit_plane(weight: float, total: Vector, squares: Vector, mixed: Vector) -> tuple[Vector, float, float]:
    """From weighted sums of points and their `products`: the normal, and the two least variances."""
    mean_squares, mean_mixed = products(times(total, 1 / weight))
    xx, yy, zz = sub(times(squares, 1 / weight), mean_squares)
    xy, xz, yz = sub(times(mixed, 1 / weight), mean_mixed)
    trace = xx + yy + zz
    minors = xx * yy + xx * zz + yy * zz - xy * xy - xz * xz - yz * yz
    determinant = dot((xx, xy, xz), cross((xy, yy, yz), (xz, yz, zz)))
    # Newton's method on the characteristic polynomial climbs from zero to the least root.
    least = 0.0
    for _ in range(5):
        slope = (3 * least - 2 * trace) * least + minors
        least -= (((least - trace) * least + minors) * least - determinant) / max(slope, 1e-12)
    rest = trace - least
    middle = 0.5 * (rest - math.sqrt(max(rest * rest - 4 * (minors - least * rest), 0.0)))
    a, b, c = (xx - least, xy, xz), (xy, yy - least, yz), (xz, yz, zz - least)
    normal = cross(a, b)
    for other in (cross(a, c), cross(b, c)):
        if dot(other, other) > dot(normal, normal):
            normal = other
    return unit(normal), max(least, 0.0), middle


@kernel
def _moments(points: Floats, labels: Ints, means: Floats, moments: Doubles) -> None:
    """For each voxel, its count and its sums of `products` about its centroid."""
    for i in range(len(points)):
        squares, mixed = products(sub(row(points, i), row(means, labels[i])))
        moments[labels[i], 0] += 1
        for k in range(3):
            moments[labels[i], 1 + k] += squares[k]
            moments[labels[i], 4 + k] += mixed[k]


@inner
def _gather(cells: Cells, centre: Vector, reach: int, found: Ints, count: int) -> int:
    """Append the occupied cells exactly `reach` cells away."""
    x, y, z = cell_of(centre, 1.0)
    for i in range(-reach, reach + 1):
        for j in range(-reach, reach + 1):
            on_shell = abs(i) == reach or abs(j) == reach
            for k in range(-reach, reach + 1, 1 if on_shell else 2 * reach):
                found[count] = find_cell(cells, x + i, y + j, z + k)
                count += found[count] >= 0
    return count


@kernel
def _estimate(cells: Cells, moments: Doubles, voxels: Voxels, start: int, stop: int, min_reach: int) -> None:
    found = np.empty(344, np.int32)
    for i in range(start, stop):
        centre = row(voxels.points, i)
        found[0], count, reach = i, 1, 0
        while reach < min_reach or (count <= _ENOUGH_NEIGHBOURS and reach < 3):
            reach += 1
            count = _gather(cells, centre, reach, found, count)
        falloff = 1.0 / (reach + 0.9) ** 2
        weight, total, squares, mixed = 0.0, (0.0, 0.0, 0.0), (0.0, 0.0, 0.0), (0.0, 0.0, 0.0)
        links = 0
        for j in found[:count]:
            offset = sub(row(voxels.points, j), centre)
            nearness = max(1 - dot(offset, offset) * falloff, 0.0)
            if nearness > 0.25 and j != i and links < MAX_LINKS:
                voxels.links[i, links] = j
                links += 1
            own, share = moments[j], nearness * nearness + 1e-4
            offset_squares, offset_mixed = products(offset)
            weight += share * own[0]
            total = add(total, times(offset, share * own[0]))
            squares = add(squares, times(add(times(offset_squares, own[0]), (own[1], own[2], own[3])), share))
            mixed = add(mixed, times(add(times(offset_mixed, own[0]), (own[4], own[5], own[6])), share))
        normal, least, middle = fit_plane(weight, total, squares, mixed)
        if count >= 4 and middle > 1e-3:
            put(voxels.normals, i, normal)
            voxels.roughness[i] = math.sqrt(least)


def voxelise(points: Floats, reach: int = 1) -> tuple[Voxels, Ints]:
    """Unit voxels and each point's voxel. Planes span `reach` cells, or more where it is sparse."""
    cells, labels = label_cells(points, 1.0)
    count = len(cells.keys)
    voxels = Voxels(
        cell_means(points, labels, count),
        np.zeros((count, 3), np.float32),
        np.zeros(count, np.float32),
        np.full((count, MAX_LINKS), -1, np.int32),
    )
    moments = np.zeros((count, 7))
    _moments(points, labels, voxels.points, moments)
    parallel_map(
        lambda part: _estimate(cells, moments, voxels, part.start, part.stop, reach), chunks(count, 4096)
    )
    return voxels, labels
