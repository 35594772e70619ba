"""The full test of a pose: every measurement that the confidence is judged from."""

from typing import NamedTuple

import numpy as np

from spinscan.geometry.kernel import Doubles, Floats
from spinscan.geometry.range_image import sensor_of
from spinscan.surface import contact, sight
from spinscan.surface.level import Level
from spinscan.surface.stack import Stack

_CHANNELS = contact.CHANNELS + sight.CHANNELS
_PEAKS = (
    "inside",
    "outside",
    "loose",
    "attached",
    "far_leak",
    "through",
    "grazed",
    "touched",
    "missing",
    "flush",
)
_PEAK_ROWS = [_CHANNELS.index(name) for name in _PEAKS]
_SUMMARIES = (
    "bias", "worst_bias", "seen_bias", "worst_seen_bias", "covered_area", "best_view", "hole", "worst_hole",
    "density", "loosest", "stiffness", "area", "span", "noise", "tolerance", "pixel", "freedom",
)  # fmt: skip
MEASURES = (*_CHANNELS, *(f"peak_{name}" for name in _PEAKS), *_SUMMARIES)
"""Each channel's total, the most that some have in any one patch, and summaries; lengths are in steps."""


class Verified(NamedTuple):
    """For each pose: a row of `MEASURES`, and some of its matched points (padded with NaN), in steps."""

    measures: Floats
    witnesses: Floats


def _bias(errors: Floats, counts: Floats) -> list[Floats]:
    """Error that a whole patch shares is a difference of shape, not noise: its RMS and its largest."""
    means = errors / (counts + 2)
    return [np.sqrt((means * errors).sum(axis=1) / (counts.sum(axis=1) + 1)), np.abs(means).max(axis=1)]


def _coverage(stack: Stack, matched: Floats) -> list[Floats]:
    """How much of the model has points on it, and the holes in the side from which it looks best scanned."""
    areas, exposure = stack.patches.areas, stack.patches.exposure
    density = np.maximum((matched * matched / (areas + 1)).sum(axis=1) / (matched.sum(axis=1) + 1e-3), 0.05)
    filled = np.minimum(matched / (0.6 * density[:, None] * areas), 1)
    views = (filled * areas) @ exposure / (areas @ exposure + 2)
    # The sides that look nearly as well scanned as the best were probably scanned too.
    sides = (views / (views.max(axis=1, keepdims=True) + 1e-6)) ** 12
    expected = sides @ exposure.T / (sides.sum(axis=1, keepdims=True) + 1e-6)
    holes = (1 - filled) ** 2 * expected * areas
    share = holes.sum(axis=1) / (expected @ areas + 1)
    return [filled @ areas / areas.sum(), views.max(axis=1), share, holes.max(axis=1), density]


def verify(level: Level, view: sight.Sight, stack: Stack, poses: Doubles) -> Verified:
    count, patches = len(poses), stack.patches
    near = np.zeros((count, len(contact.CHANNELS), len(patches.areas)), np.float32)
    seen = np.zeros((count, len(sight.CHANNELS), len(patches.areas)), np.float32)
    stiffness, witnesses = np.empty((count, 6)), np.full((count, contact.WITNESSES), -1, np.int32)
    scan = contact.Scan(
        level.cloud, level.voxels, level.segments, level.segment_sizes, level.planes, level.tolerance
    )
    contact.tally_contact(
        scan, stack.surface, patches.of_sample, stack.radius, poses, near, stiffness, witnesses
    )
    image = view.image
    if image.pixel:
        sight.tally_sight(view, stack.surface, patches.of_sample, stack.radius, poses, seen)
    sensor = sensor_of(image) / level.step
    tallies = np.concatenate([near, seen], axis=1)
    summaries = np.broadcast_arrays(
        *_bias(near[:, contact.ERROR], near[:, contact.ON]),
        *_bias(seen[:, sight.ERROR], seen[:, sight.SEEN]),
        *_coverage(stack, near[:, contact.ON]),
        stiffness.min(axis=1),
        np.log(stiffness).mean(axis=1),
        patches.areas.sum(),
        stack.span,
        level.noise,
        level.tolerance,
        image.pixel * np.linalg.norm(poses[:, :3, :3] @ sensor + poses[:, :3, 3], axis=1),
        len(stack.symmetries.free_axes),
    )
    measures = np.column_stack([tallies.sum(axis=2), tallies[:, _PEAK_ROWS].max(axis=2), *summaries])
    points = np.where(witnesses[..., None] >= 0, level.voxels.points[witnesses], np.float32(np.nan))
    return Verified(measures.astype(np.float32), points)


def named(measures: Floats) -> dict[str, Floats]:
    """The columns of rows of `MEASURES`, by name."""
    return dict(zip(MEASURES, measures.T, strict=True))
