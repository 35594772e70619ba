"""A scene's scale space and key points, computed once for the whole library."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from spinscan.ctsift.descriptors import Keys, describe
from spinscan.ctsift.keypoints import find_keypoints
from spinscan.ctsift.pyramid import (
    BLUR_IN_VOXELS,
    Level,
    blank_unscanned,
    build_pyramid,
    rung_of,
    sharpest_rung,
)
from spinscan.ctsift.reference import Reference
from spinscan.ctsift.scan import Scan
from spinscan.ctsift.verification import LEAST_SCANNED
from spinscan.geometry.kernel import Doubles

_USUAL_VOXELS, _MOST_VOXELS = 16e6, 48e6
_AMPLE, _LEAST = 25, 7
"""Blurs across an item: below the first, a finer rung is worth its cost; below the second, it is a dot."""


class Scene(NamedTuple):
    levels: dict[int, Level]
    keys: dict[int, Keys]
    T_world_grid: Doubles
    hounsfield: bool


def _rung_within(scan: Scan, voxels: float) -> int:
    return rung_of(BLUR_IN_VOXELS * float(np.prod(scan.extent) / voxels) ** (1 / 3))


def finest_rung(scan: Scan, reference: Reference) -> int | None:
    """The rung at which the reference is verified in this scan; None if the item is too small or large."""
    if reference.diameter * LEAST_SCANNED > np.linalg.norm(scan.extent):
        return None
    # Between thick slices there is little to see, so finer rungs are kept for items that need them.
    usual = max(rung_of(scan.spacing.max() / 2), _rung_within(scan, _USUAL_VOXELS))
    wanted = min(usual, rung_of(reference.diameter / _AMPLE) - 1)
    rung = max(wanted, sharpest_rung(scan), _rung_within(scan, _MOST_VOXELS), min(reference.rungs))
    return rung if rung in reference.rungs and rung < rung_of(reference.diameter / _LEAST) else None


def prepare_scene(scan: Scan, rungs: Iterable[int]) -> Scene:
    wanted = sorted(set(rungs))
    pyramid = build_pyramid(scan, range(wanted[0], wanted[-1] + 1))
    keys = {rung: describe(pyramid.levels[rung], *find_keypoints(pyramid.levels[rung])) for rung in wanted}
    blank_unscanned(pyramid, scan)
    return Scene(pyramid.levels, keys, pyramid.T_world_grid, scan.hounsfield)
