"""Yaw, pitch and roll of a camera in a map's frame: east, north, up."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from spinscan.geometry.kernel import Doubles

EARTH_RADIUS = 6_371_000.0
DROP = (1 - 0.13) / (2 * EARTH_RADIUS)
"""Times distance squared: how far the ground seems to fall, by curvature less standard refraction."""

_FACING_NORTH = Rotation.from_euler("x", -90, degrees=True)
_SIGNS = np.array([-1, 1, 1])


def rotation_of(angles: ArrayLike) -> Doubles:
    """R_map_camera (..., 3, 3) from (yaw, pitch, roll) in degrees (..., 3)."""
    turn = Rotation.from_euler("ZXY", np.asarray(angles) * _SIGNS, degrees=True)
    return np.asarray((turn * _FACING_NORTH).as_matrix())


def angles_of(rotation: Doubles) -> Doubles:
    """The inverse of `rotation_of`, with yaw from 0 to 360."""
    turn = Rotation.from_matrix(rotation) * _FACING_NORTH.inv()
    angles: Doubles = turn.as_euler("ZXY", degrees=True) * _SIGNS
    angles[..., 0] %= 360
    return angles


def degrees_between(first: Doubles, second: Doubles) -> Doubles:
    """The angle of the turn from one rotation (..., 3, 3), or pose, to another."""
    trace = (first[..., :3, :3] * second[..., :3, :3]).sum(axis=(-2, -1))
    return np.asarray(np.degrees(np.arccos(np.clip((trace - 1) / 2, -1, 1))))
