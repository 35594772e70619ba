"""Reading a volume between its voxels."""

import math

import numpy as np

from spinscan.geometry.kernel import Doubles, Floats, inner, kernel
from spinscan.geometry.vectors import Vector, move, row


@inner
def interpolate(values: Floats, at: Vector) -> tuple[float, Vector]:
    """The trilinear value and gradient at (i, j, k) of `values[k, j, i]`. The value is NaN outside."""
    depth, height, width = values.shape
    if not (0 <= at[0] < width - 1 and 0 <= at[1] < height - 1 and 0 <= at[2] < depth - 1):
        return math.nan, (0.0, 0.0, 0.0)
    i, j, k, one = np.uint32(at[0]), np.uint32(at[1]), np.uint32(at[2]), np.uint32(1)
    x, y, z = at[0] - int(i), at[1] - int(j), at[2] - int(k)
    a, b, c, d = values[k, j, i], values[k, j + one, i], values[k + one, j, i], values[k + one, j + one, i]
    da, db = values[k, j, i + one] - a, values[k, j + one, i + one] - b
    dc, dd = values[k + one, j, i + one] - c, values[k + one, j + one, i + one] - d
    near, far = a + x * da, c + x * dc
    near_dy, far_dy = b + x * db - near, d + x * dd - far
    near_dx, far_dx = da + y * (db - da), dc + y * (dd - dc)
    front = near + y * near_dy
    dz = far + y * far_dy - front
    return front + z * dz, (near_dx + z * (far_dx - near_dx), near_dy + z * (far_dy - near_dy), dz)


def _read_only(values: Floats) -> Floats:
    """One compiled signature, whoever owns the array."""
    view = np.ascontiguousarray(values).view()
    view.flags.writeable = False
    return view


@kernel
def _warp(values: Floats, T_source_target: Doubles, target: Floats) -> None:
    for k in range(target.shape[0]):
        for j in range(target.shape[1]):
            for i in range(target.shape[2]):
                target[k, j, i] = interpolate(values, move(T_source_target, (i * 1.0, j * 1.0, k * 1.0)))[0]


def warp(values: Floats, T_source_target: Doubles, shape: tuple[int, ...]) -> Floats:
    """`values` on another grid, NaN outside their own. The transform is between voxel indices (i, j, k)."""
    target = np.empty(shape, np.float32)
    _warp(_read_only(values), np.array(T_source_target, np.float64, order="C"), target)
    return target


@kernel
def _read(values: Floats, places: Doubles, found: Doubles) -> None:
    for n in range(len(places)):
        found[n] = interpolate(values, row(places, n))[0]


def values_at(values: Floats, places: Doubles) -> Doubles:
    """Trilinear values at `places` (..., 3), given as (i, j, k). NaN outside."""
    found = np.empty(places.shape[:-1])
    _read(_read_only(values), np.array(places, np.float64, order="C").reshape(-1, 3), found.reshape(-1))
    return found


def corners(shape: tuple[int, ...]) -> Doubles:
    """The indices (i, j, k) of a volume's eight corner voxels."""
    return np.asarray(list(np.ndindex(2, 2, 2)) * (np.array(shape[::-1]) - 1), np.float64)
