"""Iterative closest point, point to plane, against a `Surface`."""

import math

from spinscan.geometry.closest import Surface, locate
from spinscan.geometry.kernel import Doubles, Floats, Ints, inner, kernel
from spinscan.geometry.vectors import Vector, add, cross, dot, move, rotate, row, sub, times, unit

LEVER = 8.0
"""The distance at which a turn is weighed against a shift."""


@inner
def add_equation(system: Doubles, p: Vector, direction: Vector, residual: float, weight: float) -> None:
    """Add one point's pull along `direction` to the 6 x 7 normal equations."""
    terms = (*times(cross(p, direction), 1 / LEVER), *direction, -residual)
    for i in range(6):
        for j in range(i, 7):
            system[i, j] += weight * terms[i] * terms[j]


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
    system: Doubles,
) -> None:
    """Improve `pose`, which takes the chosen points to the surface, in place.

    The gate for pairing narrows from the first to the last of `gates`. `system` is 6 x 7 scratch.
    """
    gate = gates[0]
    for _ in range(rounds):
        for i in range(6):
            for j in range(7):
                system[i, j] = 0.0
        for i in chosen:
            p = move(pose, row(points, i))
            sample, height, overhang, cosine = locate(surface, p, rotate(pose, row(normals, i)), signed)
            weight = 1 - (height * height + overhang * overhang) / (gate * gate)
            if sample >= 0 and weight > 0 and cosine > 0.5:
                normal = row(surface.normals, sample)
                add_equation(system, p, normal, height, weight * weight)
                if overhang > 0:
                    # Only the rim tells a flat part where it is within its plane.
                    outward = unit(sub(sub(p, row(surface.points, sample)), times(normal, height)))
                    add_equation(system, p, outward, overhang, weight * weight)
        solve(system, 0.02)
        turn, shift = (system[0, 6], system[1, 6], system[2, 6]), (system[3, 6], system[4, 6], system[5, 6])
        _nudge(pose, times(turn, 1 / LEVER), shift)
        if gate == gates[1] and math.sqrt(dot(turn, turn) + dot(shift, shift)) < 0.02 * gate:
            break
        gate = max(0.75 * gate, gates[1])
