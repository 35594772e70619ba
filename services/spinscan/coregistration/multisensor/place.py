"""The range sensor's rays around one place in the scene, and the ground there."""

from typing import NamedTuple

import numpy as np

from spinscan.geometry.kernel import Doubles, Flags, Floats, Ints, kernel
from spinscan.geometry.transforms import facing
from spinscan.geometry.vectors import move, put, row

_FINEST = 0.6
"""Rays closer together than this many steps are thinned."""
_BLOCKS = 6
_TRIPLES = np.random.default_rng(0).random((3, 48))


class Place(NamedTuple):
    """Lengths are in the scene's unit. `frame` has the rows right, down and ahead, as seen from `sensor`.
    `seen` is where each point's ray crosses the plane through `centre`, and how far behind it the point is.
    The rays are `spacing` apart there, and each stands for `weight` of the scan's. `ground` is the plane
    `ground[:3] . p = ground[3]`, and the points that are not on it are `standing`."""

    sensor: Doubles
    centre: Doubles
    frame: Doubles
    points: Floats
    seen: Floats
    spacing: float
    weight: float
    ground: Doubles | None
    standing: Flags


@kernel
def _gather(
    points: Floats, view: Doubles, sizes: tuple[float, float, float], found: Ints, seen: Floats, blocks: Ints
) -> int:
    distance, reach, cell = sizes
    side, count = int(2 * reach / cell) + 1, 0
    taken = np.zeros((side, side), np.bool_)
    for i in range(len(points)):
        x, y, z = move(view, row(points, i))
        if max(abs(x), abs(y)) * distance < 0.999 * reach * z:
            x, y = x * distance / z, y * distance / z
            a, b = int((x / reach + 1) * _BLOCKS / 2), int((y / reach + 1) * _BLOCKS / 2)
            column, line = int((x + reach) / cell), int((y + reach) / cell)
            blocks[0, a, b] += 1
            if not taken[line, column]:
                taken[line, column], found[count] = True, i
                put(seen, count, (x, y, z - distance))
                blocks[1, a, b] += 1
                count += 1
    return count


def _ground(points: Doubles, centre: Doubles, diameter: float, tolerance: float) -> Doubles | None:
    """The plane that most of the points around an object at `centre` lie on, if it passes close by."""
    gaps = np.linalg.norm(points - centre, axis=1)
    around = points[(gaps > 0.55 * diameter) & (gaps < 2.5 * diameter)]
    around = around[:: 1 + len(around) // 300]
    if len(around) < 12:
        return None
    a, b, c = around[(_TRIPLES * len(around)).astype(int)]
    normals = np.cross(b - a, c - a)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-300
    offsets = (normals * a).sum(axis=1)
    inliers = np.abs(around @ normals.T - offsets) < tolerance
    counts = inliers.sum(axis=0) * (np.abs(normals @ centre - offsets) < 0.7 * diameter) * normals.any(axis=1)
    if counts.max() < max(10, 0.25 * len(around)):
        return None
    flat = around[inliers[:, counts.argmax()]]
    middle = flat.mean(axis=0)
    normal = np.linalg.eigh((flat - middle).T @ (flat - middle))[1][:, 0]
    return np.append(normal, normal @ middle)


def look_at(points: Floats, sensor: Doubles, centre: Doubles, diameter: float, step: float) -> Place:
    """The rays that could meet an object of this diameter and step, anywhere near `centre`."""
    frame, cell = facing(centre - sensor + 1e-12), _FINEST * step
    room = (int(2 * diameter / cell) + 1) ** 2
    found, seen = np.empty(room, np.int32), np.empty((room, 3), np.float32)
    blocks = np.zeros((2, _BLOCKS, _BLOCKS), np.int32)
    sizes = float(np.linalg.norm(centre - sensor)), diameter, cell
    count = _gather(points, np.column_stack([frame, -frame @ sensor]), sizes, found, seen, blocks)
    # Sky and dark surfaces return nothing, so only the fuller blocks tell the spacing.
    every, kept = (max(np.sort(counts, axis=None)[-3:].mean(), 1) for counts in blocks)
    own, tolerance = points[found[:count]], 0.6 * step
    ground, standing = _ground(own.astype(np.float64), centre, diameter, tolerance), np.ones(count, bool)
    if ground is not None:
        ground *= np.sign(ground[:3] @ sensor - ground[3])
        standing = own @ ground[:3] - ground[3] > tolerance
    spacing = 2 * diameter / _BLOCKS / np.sqrt(kept)
    return Place(sensor, centre, frame, own, seen[:count], spacing, every / kept, ground, standing)
