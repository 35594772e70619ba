"""Where the ground is known, an object must stand on it: upright, and neither afloat nor sunk."""

from typing import NamedTuple

import numpy as np

from spinscan.geometry.kernel import Doubles, Flags, Floats
from spinscan.surface.stack import Stack

_MIN_GROUND = 30
_UPRIGHT = np.cos(np.radians(30))


class Footing(NamedTuple):
    """The plane `normal . p = offset`, and how far the ground strays from it."""

    normal: Doubles
    offset: float
    unevenness: float


def fit_footing(ground: Floats) -> Footing | None:
    if len(ground) < _MIN_GROUND:
        return None
    sample = ground[:: 1 + len(ground) // 400].astype(np.float64)
    a, b, c = np.linalg.lstsq(np.column_stack([sample[:, :2], np.ones(len(sample))]), sample[:, 2])[0]
    length = float(np.linalg.norm((a, b, 1)))
    normal = np.array([-a, -b, 1]) / length
    return Footing(normal, c / length, float(np.abs(sample @ normal - c / length).max()))


def stands(footing: Footing, stack: Stack, poses: Doubles, slack: float, is_part: bool) -> Flags:
    """For scene-to-stack poses, whether the model is upright, with its lowest point within `slack`
    diameters of the ground. A part of an articulated model need only not be sunk."""
    up = poses[:, :3, :3] @ footing.normal
    lowest = (
        (up @ stack.surface.points[:400].T).min(axis=1) - (up * poses[:, :3, 3]).sum(axis=1) - footing.offset
    )
    limit = slack * stack.span + footing.unevenness
    # Files have z or y up. On its side or its roof, a lorry passes for a shed.
    upright = (up @ stack.frame.to_stack[:3, 1:3]).max(axis=1) > _UPRIGHT
    within: Flags = (lowest > -limit) & (is_part | (upright & (lowest < limit)))
    return within
