"""Rigid transforms as 4 x 4 matrices."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Matrix = NDArray[np.float64]


def rigid(rotation: ArrayLike = ((1, 0, 0), (0, 1, 0), (0, 0, 1)), shift: ArrayLike = (0, 0, 0)) -> Matrix:
    """A transform, or a stack of them from a stack of rotations."""
    matrix = np.zeros((*np.shape(rotation)[:-2], 4, 4))
    matrix[..., :3, :3], matrix[..., :3, 3], matrix[..., 3, 3] = rotation, shift, 1
    return matrix


def apply(transform: NDArray[Any], points: NDArray[Any]) -> Matrix:
    """The points (n, 3) under a transform, or under each of a stack."""
    moved: Matrix = points @ np.swapaxes(transform[..., :3, :3], -1, -2) + transform[..., None, :3, 3]
    return moved


def rotation_about(axis: ArrayLike, angle: float) -> Matrix:
    skew = np.cross(np.eye(3), np.asarray(axis) / np.linalg.norm(np.asarray(axis)))
    rotation: Matrix = np.eye(3) + np.sin(angle) * skew + (1 - np.cos(angle)) * skew @ skew
    return rotation


def random_rotations(rng: np.random.Generator, count: int) -> Matrix:
    """Rotations (count, 3, 3), uniformly distributed."""
    first, other = rng.normal(size=(2, count, 3))
    second = np.cross(first, other)
    axes = np.stack([first, second, np.cross(first, second)], axis=1)
    rotations: Matrix = axes / np.linalg.norm(axes, axis=2, keepdims=True)
    return rotations


def facing(direction: ArrayLike) -> Matrix:
    """A rotation whose rows are right, down and `direction`, as for an upright camera in a z-up world."""
    x, y, z = (np.asarray(direction) / np.linalg.norm(np.asarray(direction))).tolist()
    level = math.hypot(x, y)
    u, v = (y / level, -x / level) if level > 1e-12 else (1.0, 0.0)
    return np.array([[u, v, 0], [-z * v, z * u, x * v - y * u], [x, y, z]])


def spread_directions(count: int) -> Matrix:
    """Unit vectors spread evenly over the sphere, on a Fibonacci spiral."""
    index = np.arange(count)
    z = 1 - (2 * index + 1) / count
    angle = index * np.pi * (3 - np.sqrt(5))
    return np.column_stack([np.sqrt(1 - z * z) * np.cos(angle), np.sqrt(1 - z * z) * np.sin(angle), z])


def principal_axes(points: NDArray[Any]) -> Matrix:
    """A rotation whose rows are the axes of the points' spread, the longest first."""
    axes: Matrix = np.linalg.eigh(np.cov(points.T))[1].T[::-1].copy()
    axes[2] = np.cross(axes[0], axes[1])
    return axes
