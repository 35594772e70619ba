"""Refinement of poses on the band-passed densities, by robust Gauss-Newton steps.

The band ignores the level of air, soft surroundings and the slow shading of beam hardening. Each probe's
error is taken relative to its own contrast, so that a dense neighbour spoils only the probes it touches.
"""

import math
from typing import NamedTuple

import numpy as np

from spinscan.ctsift.probes import Probes
from spinscan.ctsift.pyramid import Level
from spinscan.geometry.icp import solve
from spinscan.geometry.kernel import Doubles, Floats, inner, kernel
from spinscan.geometry.vectors import (
    Vector,
    add,
    cross,
    dot,
    move,
    put,
    rotate,
    rotate_back,
    row,
    squared_gap,
    sub,
    times,
)
from spinscan.geometry.voxels import interpolate

_TOLERANCE = 0.7
"""The relative error at which a probe's weight falls to a quarter."""
_LEAST_SCANNED = 0.6
"""Probes outside the scan are neutral, until fewer than this share are inside."""


class Poses(NamedTuple):
    """Poses (n, 4, 4) from the reference's grid to the scene's, each with the ratio of their contrasts
    and the agreement that it reached."""

    poses: Doubles
    gains: Doubles
    scores: Doubles

    def take(self, which: object) -> "Poses":
        return Poses(*(array[which] for array in self))  # type: ignore[call-overload]


@inner
def _jet_at(band: Floats, voxel: float, blur: float, pose: Doubles, point: Vector) -> tuple[float, Vector]:
    value, gradient = interpolate(band, times(move(pose, point), 1 / voxel))
    return value, times(rotate_back(pose, gradient), blur / voxel)


@inner
def _nudge(pose: Doubles, pivot: Vector, turn: Vector, shift: Vector) -> None:
    """Turn the model about `pivot` and shift it, in its own frame."""
    target, half = move(pose, add(pivot, shift)), times(turn, -0.5)
    for axis in range(3):  # Cayley's rotation, which needs no sines
        old = row(pose, axis)
        across = cross(half, old)
        put(pose, axis, add(old, times(add(across, cross(half, across)), 2 / (1 + dot(half, half)))))
    pose[0, 3], pose[1, 3], pose[2, 3] = sub(target, rotate(pose, pivot))


@kernel
def _align(
    band: Floats,
    voxel: float,
    blur: float,
    points: Doubles,
    jets: Doubles,
    pivots: Doubles,
    reach: float,
    count: int,
    steps: int,
    poses: Doubles,
    gains: Doubles,
    scores: Doubles,
) -> None:
    system, near = np.zeros((6, 7)), np.zeros(len(points) + 1, np.int64)
    for n in range(len(poses)):
        pose, pivot, used = poses[n], row(pivots, n), 0
        for m in range(len(points)):
            near[used] = m
            used += squared_gap(row(points, m), pivot) < reach * reach
            if used == count:
                break
        for step in range(steps + 1):
            for cell in range(42):
                system[cell // 7, cell % 7] = 0.0
            score, scanned, excess, support, shrink = 0.0, 0, 0.0, 1e-9, 1 / gains[n]
            for m in near[:used]:
                value, slope = _jet_at(band, voxel, blur, pose, row(points, m))
                if math.isnan(value):
                    continue
                value, slope, own_value, own_slope = (
                    value * shrink,
                    times(slope, shrink),
                    jets[m, 3],
                    row(jets, m),
                )
                ours, theirs = own_value**2 + dot(own_slope, own_slope), value**2 + dot(slope, slope)
                shared = value * own_value + dot(slope, own_slope)
                alike = max(2 * shared / (ours + theirs), 0.0) ** 2
                score, scanned = score + alike, scanned + 1
                if step == steps:
                    continue
                excess, support = excess + alike * (theirs - ours) / (theirs + ours), support + alike
                weight = ours / (ours + (ours + theirs - 2 * shared) / _TOLERANCE**2) ** 2
                x, y, z = cross(times(sub(row(points, m), pivot), 0.25 / blur), own_slope)
                terms = (x, y, z, own_slope[0], own_slope[1], own_slope[2], own_value - value)
                for a in range(6):
                    for b in range(7):
                        if b >= a:  # rather than a range from a, which the compiler does not unroll
                            system[a, b] += weight * terms[a] * terms[b]
            scores[n] = score / max(scanned, _LEAST_SCANNED * used, 1.0)
            if step < steps:
                solve(system, 1e-9 + 3e-4 * (system[3, 3] + system[4, 4] + system[5, 5]))
                turn, shift = (
                    (system[0, 6], system[1, 6], system[2, 6]),
                    (system[3, 6], system[4, 6], system[5, 6]),
                )
                _nudge(pose, pivot, times(turn, 0.25 * _STRIDE), times(shift, blur * _STRIDE))
                gains[n] *= math.exp(1.3 * excess / support)


_STRIDE = 1.4
"""Robust weights favour the probes that already fit, and so shorten every step."""


def align(
    level: Level,
    probes: Probes,
    start: Poses,
    count: int,
    steps: int,
    pivots: Doubles | None = None,
    reach: float = math.inf,
) -> Poses:
    """Refine on `count` probes: those within `reach` mm of each pose's pivot, if it has one."""
    if pivots is None:
        pivots = np.tile(probes.points[:64].mean(axis=0), (len(start.poses), 1))
    result = Poses(*(array.copy() for array in start))
    _align(
        level.band, level.voxel, level.blur, probes.points, probes.jets, pivots, reach, count, steps, *result
    )
    return result
