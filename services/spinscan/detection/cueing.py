"""3D cueing: a sample of the points above the ground is matched to the library, to see where to look."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spinscan.geometry.kernel import Flags, Floats, Ints
from spinscan.geometry.range_image import blank_range_image
from spinscan.geometry.threads import parallel_map
from spinscan.surface.consistency import vote
from spinscan.surface.hypotheses import correspond, describe_keys
from spinscan.surface.level import prepare_level
from spinscan.surface.scale import Sized

_SAMPLED = 3
"""One key point in so many is matched."""
_ROUGHEST = 0.38
"""In steps. Leaves are rougher than this, and all but the corners of a made thing is smoother."""
_CONSISTENT_SHARE = 0.42
"""Lenient, as an object with no cue is never looked at again, while a needless region costs only time."""
_MIN_VOTERS = 8


class Cues(NamedTuple):
    """Correspondences: where, with which model, how alike the spin images are, and whether the points
    around agree on one pose."""

    points: Floats
    models: Ints
    likeness: Floats
    consistent: Flags


def _cue_level(points: Floats, step: float, models: list[tuple[int, Sized]]) -> list[Cues]:
    # No plane is background here: the ground is gone already.
    level = prepare_level(points, step, np.inf, blank_range_image(), np.zeros(len(points), bool))
    smooth = level.keys[level.voxels.roughness[level.support_voxels[level.keys]] < _ROUGHEST]
    keys = describe_keys(level, smooth[::_SAMPLED])
    parts = [(number, stack) for number, item in models for stack in item.model.rigid_parts]
    weights = keys.voters.places[:, :, 2].sum(axis=1)
    cues = []
    for (number, stack), pairs in zip(parts, correspond(keys, [stack for _, stack in parts]), strict=True):
        here, there = pairs.T
        shares = (
            vote(stack.turns, keys.voters, pairs)[1] * np.sqrt(weights[here] + 30) / (4 * weights[here] + 1)
        )
        likeness = np.einsum("ij,ji->i", keys.images[here], stack.keys.images[:, there])
        consistent = (shares > _CONSISTENT_SHARE) & (keys.voters.counts[here] >= _MIN_VOTERS)
        cues.append(
            Cues(
                keys.points[here] * np.float32(step),
                np.full(len(here), number, np.int32),
                likeness,
                consistent,
            )
        )
    return cues


def find_cues(points: Floats, models: Sequence[Sized]) -> Cues:
    """`Cues.models` index into `models`."""
    levels = parallel_map(
        lambda step: _cue_level(
            points, step, [entry for entry in enumerate(models) if entry[1].step == step]
        ),
        sorted({item.step for item in models}),
    )
    return Cues(*map(np.concatenate, zip(*(cues for level in levels for cues in level), strict=True)))
