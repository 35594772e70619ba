"""Each key point's frame, and the histograms of gradients around it in that frame."""

from typing import NamedTuple

import numpy as np

from spinscan.ctsift.pyramid import Level
from spinscan.ctsift.windows import AZIMUTHS, CELLS, ELEVATIONS, ball, sum_histograms, sum_moments
from spinscan.geometry.kernel import Doubles, Floats, Ints
from spinscan.geometry.threads import chunks, parallel_map
from spinscan.geometry.transforms import rotation_about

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
    window, centres = ball(round(radius, 2)), points / level.voxel
    knees = 4 * np.abs(strengths) * level.voxel / level.blur
    tensors = np.zeros((len(points), 3, 3))
    parallel_map(
        lambda run: sum_moments(level.densities, centres[run], knees[run], window, radius, tensors[run]),
        chunks(len(points), _BATCH),
    )
    moments, axes = np.linalg.eigh(tensors)
    frames = np.ascontiguousarray(axes.transpose(0, 2, 1) * np.linalg.det(axes)[:, None, None])
    if every_reading:
        owners, frames = _every_reading(frames, moments)
        points, strengths, centres, knees = (array[owners] for array in (points, strengths, centres, knees))
    turns, histograms = (
        frames.astype(np.float32),
        np.empty((len(points), CELLS, ELEVATIONS, AZIMUTHS), np.float32),
    )
    parallel_map(
        lambda run: sum_histograms(
            level.densities, centres[run], knees[run], turns[run], window, radius, histograms[run]
        ),
        chunks(len(points), _BATCH),
    )
    flat = histograms.reshape(-1, CELLS * ELEVATIONS * AZIMUTHS)
    descriptors = np.sqrt(flat / (flat.sum(axis=1, keepdims=True) + np.float32(1e-30)))
    return Keys(points, strengths, frames, descriptors)
