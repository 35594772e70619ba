"""3-vectors as tuples, which kernels keep in registers."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spinscan.geometry.kernel import Doubles, inner

Vector = tuple[float, float, float]


@inner
def row(array: NDArray[Any], index: Any) -> Vector:
    at = np.uint64(index)  # unsigned, which spares the test for an index from the end
    return array[at, 0] * 1.0, array[at, 1] * 1.0, array[at, 2] * 1.0


@inner
def put(array: NDArray[Any], index: Any, v: Vector) -> None:
    array[index, 0], array[index, 1], array[index, 2] = v


@inner
def add(a: Vector, b: Vector) -> Vector:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@inner
def sub(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inner
def times(a: Vector, factor: float) -> Vector:
    return a[0] * factor, a[1] * factor, a[2] * factor


@inner
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inner
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inner
def unit(a: Vector) -> Vector:
    """`a` at length one; zero stays zero."""
    return times(a, 1.0 / math.sqrt(dot(a, a) + 1e-60))


@inner
def squared_gap(a: Vector, b: Vector) -> float:
    offset = sub(a, b)
    return dot(offset, offset)


@inner
def tangents(normal: Vector) -> tuple[Vector, Vector]:
    """Two axes that make a right-handed frame with `normal`."""
    u = unit(cross(normal, (1.0, 0.0, 0.0) if abs(normal[0]) < 0.7 else (0.0, 1.0, 0.0)))
    return u, cross(normal, u)


@inner
def rotate(pose: Doubles, v: Vector) -> Vector:
    return dot(row(pose, 0), v), dot(row(pose, 1), v), dot(row(pose, 2), v)


@inner
def move(pose: Doubles, p: Vector) -> Vector:
    return add(rotate(pose, p), (pose[0, 3], pose[1, 3], pose[2, 3]))


@inner
def rotate_back(pose: Doubles, v: Vector) -> Vector:
    return add(add(times(row(pose, 0), v[0]), times(row(pose, 1), v[1])), times(row(pose, 2), v[2]))


@inner
def move_back(pose: Doubles, p: Vector) -> Vector:
    return rotate_back(pose, sub(p, (pose[0, 3], pose[1, 3], pose[2, 3])))
