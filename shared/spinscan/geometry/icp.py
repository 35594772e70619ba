"""Iterative closest point, point to plane, against a `Surface`."""

import math

import numpy as np

from spinscan.geometry.closest import SLACK, Surface, locate, sample_near, settle
from spinscan.geometry.kernel import Doubles, Floats, Ints, inner, kernel
from spinscan.geometry.vectors import Vector, add, cross, dot, move, put, rotate, row, sub, times

LEVER = 8.0
"""The distance at which a turn is weighed against a shift."""


BATCH = 64


@inner
def write_equation(
    terms: Floats, at: int, p: Vector, direction: Vector, residual: float, weight: float
) -> None:
    """One point's pull along `direction`, as a column of `terms` (7, BATCH). The weight gets squared."""
    terms[0, at], terms[1, at], terms[2, at] = times(cross(p, direction), weight / LEVER)
    terms[3, at], terms[4, at], terms[5, at] = times(direction, weight)
    terms[6, at] = -residual * weight


@kernel
def add_equations(system: Doubles, terms: Floats, count: int) -> None:
    """Add the first columns of `terms` to the 6 x 7 normal equations; a whole batch vectorises best."""
    terms[:, count:] = 0
    for i in range(6):
        for j in range(i, 7):
            total = np.float32(0)
            for at in range(BATCH):
                total += terms[i, at] * terms[j, at]
            system[i, j] += total


@inner
def solve(system: Doubles, damping: float) -> None:
    """Solve in place. The last column becomes the solution and the diagonal the pivots."""
    for i in range(6):
        system[i, i] += damping
        for k in range(i + 1, 6):
            factor = system[i, k] / system[i, i]
            for j in range(k, 7):
                system[k, j] -= factor * system[i, j]
    for i in range(5, -1, -1):
        for j in range(i + 1, 6):
            system[i, 6] -= system[i, j] * system[j, 6]
        system[i, 6] /= system[i, i]


@inner
def _nudge(pose: Doubles, turn: Vector, shift: Vector) -> None:
    # Cayley's form is an exact rotation with no trigonometry.
    half = times(turn, 0.5)
    scale = 2 / (1 + dot(half, half))
    for column in range(4):
        v = (pose[0, column], pose[1, column], pose[2, column])
        swing = cross(half, v)
        pose[0, column], pose[1, column], pose[2, column] = add(
            v, times(add(swing, cross(half, swing)), scale)
        )
    for axis in range(3):
        pose[axis, 3] += shift[axis]


@inner
def _past_edge(surface: Surface, sample: int, side: int, p: Vector) -> float:
    """How far `p` is beyond the face of `side`, if that meets the face of `sample` in an outer edge."""
    normal, side_normal = row(surface.normals, sample), row(surface.normals, side)
    down = sub(row(surface.points, side), row(surface.points, sample))
    outer = (abs(dot(normal, side_normal)) < 0.3) & (dot(down, normal) < 0) & (dot(down, side_normal) > 0)
    return dot(sub(p, row(surface.points, side)), side_normal) if outer else -1.0


@kernel
def align(
    surface: Surface,
    points: Floats,
    normals: Floats,
    signed: bool,
    chosen: Ints,
    pose: Doubles,
    gates: tuple[float, float],
    rounds: int,
    inset: float,
) -> None:
    """Improve `pose`, which takes the chosen points to the surface, in place.

    The gate for pairing narrows from the first to the last of `gates`. Points that are
    centroids stop short of a face's edge, by about `inset`.
    """
    gate, system = gates[0], np.empty((6, 7))
    terms, moved, samples = np.empty((7, BATCH), np.float32), np.empty((BATCH, 3)), np.empty(BATCH, np.int32)
    for _ in range(rounds):
        system.fill(0.0)
        for start in range(0, len(chosen), BATCH):
            count = min(BATCH, len(chosen) - start)
            # Short loops without branches let the processor overlap the points' waits for memory.
            for at in range(count):
                p = move(pose, row(points, chosen[start + at]))
                put(moved, at, p)
                samples[at] = sample_near(surface, p)
            for at in range(count):
                p, n = row(moved, at), rotate(pose, row(normals, chosen[start + at]))
                sample, height, overhang, cosine = settle(surface, max(samples[at], 0), p, n, signed)
                weight = max(1 - (height * height + overhang * overhang) / (gate * gate), 0.0)
                weight *= (samples[at] >= 0) & (cosine > 0.5)
                # Beyond a rim a point pulls sideways too: nothing else places a flat face in its plane.
                normal = row(surface.normals, sample)
                outward = sub(sub(p, row(surface.points, sample)), times(normal, height))
                outward = times(outward, 1 / (overhang + SLACK))
                side = surface.opposite[sample]
                if side != sample:
                    past = _past_edge(surface, sample, side, p) + inset
                    if past > overhang:
                        outward, overhang = row(surface.normals, side), past
                pull = add(times(normal, height), times(outward, overhang))
                gap = math.sqrt(dot(pull, pull)) + 1e-12
                direction = times(pull, 1 / gap) if overhang > 0 else normal
                write_equation(terms, at, p, direction, gap if overhang > 0 else height, weight)
            add_equations(system, terms, count)
        solve(system, 0.02)
        turn, shift = (system[0, 6], system[1, 6], system[2, 6]), (system[3, 6], system[4, 6], system[5, 6])
        _nudge(pose, times(turn, 1 / LEVER), shift)
        if gate == gates[1] and math.sqrt(dot(turn, turn) + dot(shift, shift)) < 0.02 * gate:
            break
        gate = max(0.75 * gate, gates[1])


@kernel
def align_each(
    surface: Surface,
    points: Floats,
    normals: Floats,
    signed: bool,
    chosen: Ints,
    poses: Doubles,
    gates: tuple[float, float],
    rounds: int,
    inset: float,
) -> Doubles:
    """`align` each pose, and give each chosen point's distance from the surface under it (poses, points)."""
    gaps = np.empty((len(poses), len(chosen)))
    for k in range(len(poses)):
        align(surface, points, normals, signed, chosen, poses[k], gates, rounds, inset)
        for at, i in enumerate(chosen):
            p, n = move(poses[k], row(points, i)), rotate(poses[k], row(normals, i))
            _, height, overhang, _ = locate(surface, p, n, signed)
            gaps[k, at] = math.sqrt(height * height + overhang * overhang)
    return gaps
