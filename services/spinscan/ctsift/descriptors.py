"""Each key point's frame, and the histograms of gradients around it in that frame."""

import functools
import math
from typing import NamedTuple

import numpy as np

from spinscan.ctsift.pyramid import Level
from spinscan.geometry.kernel import Doubles, Floats, Ints, inner, kernel
from spinscan.geometry.threads import chunks, parallel_map
from spinscan.geometry.transforms import rotation_about
from spinscan.geometry.vectors import Vector, dot, rotate, row, sub, times

CELLS = 2
AZIMUTHS, ELEVATIONS = 8, 4
LENGTH = CELLS**3 * AZIMUTHS * ELEVATIONS
RADIUS = 4.0
"""Of the window, in blurs."""
_AMBIGUOUS = 0.6
"""Two axes whose moments are closer than this ratio may turn into each other in another scan."""
_BATCH = 256


class Keys(NamedTuple):
    """Key points (n, 3) in mm, their strengths, frames (n, 3, 3) whose rows are axes, and descriptors."""

    points: Doubles
    strengths: Doubles
    frames: Doubles
    descriptors: Floats


@functools.cache
def _window(radius: float) -> Ints:
    """Offsets of the voxels in a ball. Of a large one, a lattice of every second or fourth."""
    reach = int(radius + 1)
    offsets = np.indices((2 * reach + 1,) * 3).reshape(3, -1).T[:, ::-1] - reach
    odd = offsets % 2
    on_lattice = odd.sum(axis=1) % (2 if radius < 6 else 3) == 0
    inside = np.linalg.norm(offsets, axis=1) < radius + 0.3
    return np.ascontiguousarray(offsets[on_lattice & inside], np.int32)


@inner
def _gradient_near(
    densities: Floats, centre: Vector, step: Vector, radius: float, knee: float
) -> tuple[Vector, Vector, float]:
    """A voxel's place in the window, its gradient's direction, and its weight.

    The weight levels off above `knee`, so that a dense neighbour does not drown a faint item.
    """
    i, j, k = int(centre[0] + 0.5 + step[0]), int(centre[1] + 0.5 + step[1]), int(centre[2] + 0.5 + step[2])
    place = times(sub((i * 1.0, j * 1.0, k * 1.0), centre), 1 / radius)
    depth, height, width = densities.shape
    if not (0 < i < width - 1 and 0 < j < height - 1 and 0 < k < depth - 1):
        return place, place, 0.0
    x, y, z, one = np.uint32(i), np.uint32(j), np.uint32(k), np.uint64(1)
    gradient = (
        (densities[z, y, x + one] - densities[z, y, x - one]) * 1.0,
        (densities[z, y + one, x] - densities[z, y - one, x]) * 1.0,
        (densities[z + one, y, x] - densities[z - one, y, x]) * 1.0,
    )
    size = math.sqrt(dot(gradient, gradient)) + 1e-30
    share = 1 / (size * (size + knee))
    return place, times(gradient, share * (size + knee)), (1 - dot(place, place)) * size * size * share


@kernel
def _moments(
    densities: Floats, centres: Doubles, knees: Doubles, window: Ints, radius: float, moments: Doubles
) -> None:
    for n in range(len(centres)):
        xx = xy = xz = yy = yz = zz = 0.0
        for m in range(len(window)):
            _, (x, y, z), weight = _gradient_near(
                densities, row(centres, n), row(window, m), radius, knees[n]
            )
            w = max(weight, 0.0) ** 2
            xx, yy, zz = xx + w * x * x, yy + w * y * y, zz + w * z * z
            xy, xz, yz = xy + w * x * y, xz + w * x * z, yz + w * y * z
        moments[n, 0, 0], moments[n, 1, 1], moments[n, 2, 2] = xx, yy, zz
        moments[n, 1, 0], moments[n, 2, 0], moments[n, 2, 1] = xy, xz, yz


@inner
def _direction_bins(direction: Vector) -> tuple[float, float]:
    """Azimuth and elevation in bins of 45 degrees, by approximations good to 4 degrees."""
    x, y, z = direction
    quarter = 2 * y / (abs(x) + abs(y) + 1e-30)
    azimuth = 8 + quarter if x >= 0 else 4 - quarter
    return azimuth, min(max(1.5 + z * (1.2 + 0.55 * z * z), 0.0), ELEVATIONS - 1.001)


@kernel
def _histograms(
    densities: Floats,
    centres: Doubles,
    knees: Doubles,
    frames: Doubles,
    window: Ints,
    radius: float,
    histograms: Floats,
) -> None:
    for n in range(len(centres)):
        frame, bins = frames[n], histograms[n]
        for m in range(len(window)):
            place, direction, weight = _gradient_near(
                densities, row(centres, n), row(window, m), radius, knees[n]
            )
            if weight <= 0:
                continue
            x, y, z = rotate(frame, place)
            x, y, z = _cell(x), _cell(y), _cell(z)
            azimuth, elevation = _direction_bins(rotate(frame, direction))
            i, j, k, a, e = int(x), int(y), int(z), int(azimuth), int(elevation)
            x, y, z, azimuth, elevation = x - i, y - j, z - k, azimuth - a, elevation - e
            for side in range(4):
                turn, rise = side & 1, side >> 1
                share = weight * (azimuth if turn else 1 - azimuth) * (elevation if rise else 1 - elevation)
                first = ((((e + rise) * AZIMUTHS + ((a + turn) & 7)) * CELLS + k) * CELLS + j) * CELLS + i
                for corner in range(8):
                    di, dj, dk = corner & 1, corner >> 1 & 1, corner >> 2
                    part = (x if di else 1 - x) * (y if dj else 1 - y) * (z if dk else 1 - z)
                    bins[np.uint64(first + (dk * CELLS + dj) * CELLS + di)] += np.float32(share * part)


@inner
def _cell(place: float) -> float:
    return min(max((place * 1.4 + 0.5) * (CELLS - 1), 0.0), CELLS - 1.001)


def _every_reading(frames: Doubles, moments: Doubles) -> tuple[Ints, Doubles]:
    """The frames that another scan may find: axes have no sign, and close ones no order."""
    flips = np.array([np.diag(signs) for signs in ((1, 1, 1), (1, -1, -1), (-1, 1, -1), (-1, -1, 1))])
    angles = np.radians([30, 60, 90, 120, 150])
    turns = np.array([np.eye(3), *(rotation_about(np.eye(3)[axis], a) for axis in (2, 0) for a in angles)])
    close = moments[:, :2] > _AMBIGUOUS * moments[:, 1:]
    wanted = np.column_stack([np.ones(len(frames), bool), np.repeat(close, len(angles), axis=1)])
    owners, turn = np.nonzero(wanted)
    readings = flips @ (turns[turn] @ frames[owners])[:, None]
    return np.repeat(owners, len(flips)).astype(np.int32), readings.reshape(-1, 3, 3)


def describe(level: Level, points: Doubles, strengths: Doubles, *, every_reading: bool = False) -> Keys:
    """A scene's key point gets one frame. A reference's gets `every_reading`, since it is computed once."""
    radius = RADIUS * level.blur / level.voxel
    window, centres = _window(round(radius, 2)), points / level.voxel
    knees = 4 * np.abs(strengths) * level.voxel / level.blur
    tensors = np.zeros((len(points), 3, 3))
    parallel_map(
        lambda run: _moments(level.densities, centres[run], knees[run], window, radius, tensors[run]),
        chunks(len(points), _BATCH),
    )
    moments, axes = np.linalg.eigh(tensors)
    frames = np.ascontiguousarray(axes.transpose(0, 2, 1) * np.linalg.det(axes)[:, None, None])
    if every_reading:
        owners, frames = _every_reading(frames, moments)
        points, strengths, centres, knees = (array[owners] for array in (points, strengths, centres, knees))
    histograms = np.zeros((len(points), LENGTH), np.float32)
    parallel_map(
        lambda run: _histograms(
            level.densities, centres[run], knees[run], frames[run], window, radius, histograms[run]
        ),
        chunks(len(points), _BATCH),
    )
    descriptors = np.sqrt(histograms / (histograms.sum(axis=1, keepdims=True) + np.float32(1e-30)))
    return Keys(points, strengths, frames, descriptors)
