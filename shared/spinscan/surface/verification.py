"""The full test of a pose: every measurement that the confidence is judged from."""

from typing import NamedTuple

import numpy as np

from spinscan.geometry.kernel import Doubles, Floats
from spinscan.geometry.range_image import sensor_of
from spinscan.surface import contact, sight
from spinscan.surface.level import Level
from spinscan.surface.stack import Stack
from spinscan.surface.virtual_sight import tally_virtual_sight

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
    "core_behind",
    "core_before",
)
_PEAK_ROWS = [_CHANNELS.index(name) for name in _PEAKS]
_SUMMARIES = (
    "bias", "worst_bias", "seen_bias", "worst_seen_bias", "covered_area", "best_view", "hole", "worst_hole",
    "density", "curvature", "curvature_2", "concavity", "loosest", "stiffness", "area", "span", "noise",
    "tolerance", "pixel", "has_viewpoint", "freedom", "model_curvature_2",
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


def _coverage(stack: Stack, matched: Floats) -> tuple[list[Floats], Doubles]:
    """How much of the model has points on it, the holes in the side from which it looks best scanned,
    and the points a square step; then that side."""
    areas, exposure = stack.patches.areas, stack.patches.exposure
    density = np.maximum((matched * matched / (areas + 1)).sum(axis=1) / (matched.sum(axis=1) + 1e-3), 0.05)
    filled = np.minimum(matched / (0.6 * density[:, None] * areas), 1)
    views = (filled * areas) @ exposure / (areas @ exposure + 2)
    # The sides that look nearly as well scanned as the best were probably scanned too.
    sides = (views / (views.max(axis=1, keepdims=True) + 1e-6)) ** 12
    expected = sides @ exposure.T / (sides.sum(axis=1, keepdims=True) + 1e-6)
    holes = (1 - filled) ** 2 * expected * areas
    share = holes.sum(axis=1) / (expected @ areas + 1)
    side = sides**2 @ stack.patches.directions + stack.patches.directions[views.argmax(axis=1)]
    measures = [filled @ areas / areas.sum(), views.max(axis=1), share, holes.max(axis=1), density]
    return measures, side / np.linalg.norm(side, axis=1, keepdims=True)


def verify(level: Level, view: sight.Sight, stack: Stack, poses: Doubles) -> Verified:
    count, patches = len(poses), stack.patches
    model = stack.surface, patches.of_sample, stack.radius
    near = np.zeros((count, len(contact.CHANNELS), len(patches.areas)), np.float32)
    seen = np.zeros((count, len(sight.CHANNELS), len(patches.areas)), np.float32)
    stiffness, witnesses = np.empty((count, 6)), np.full((count, contact.WITNESSES), -1, np.int32)
    scan = contact.Scan(
        level.cloud, level.voxels, level.segments, level.segment_sizes, level.planes, level.tolerance
    )
    contact.tally_contact(scan, *model, poses, near, stiffness, witnesses)
    matched = near[:, contact.ON]
    coverage, sides = _coverage(stack, matched)
    if level.fine_grid is None:
        sight.tally_sight(view, *model, poses, seen)
        sensors = poses[:, :3, :3] @ (sensor_of(view.image) / level.step) + poses[:, :3, 3]
        pixels = view.image.pixel * np.linalg.norm(sensors, axis=1)
    else:
        if level.footing is not None:
            # A survey saw everything from above, so a part with returns beneath it is not there.
            sides = poses[:, :3, :3] @ level.footing.normal + 0.3 * sides
            sides /= np.linalg.norm(sides, axis=1, keepdims=True)
        fine_density = coverage[-1].astype(np.float64) * len(level.fine) / len(level.segments)
        pixels = np.clip(1.4 / np.sqrt(fine_density), 0.65, 3)
        tally_virtual_sight(
            (level.fine_grid, level.fine, level.tolerance), *model, poses, (sides, pixels), seen
        )
    bends = np.column_stack([patches.curvatures, patches.curvatures**2, np.maximum(-patches.curvatures, 0)])
    summaries = [
        *_bias(near[:, contact.ERROR], matched),
        *_bias(seen[:, sight.ERROR], seen[:, sight.SEEN]),
        *coverage,
        *(matched @ bends).T,
        stiffness.min(axis=1),
        np.log(stiffness).mean(axis=1),
        patches.areas.sum(),
        stack.span,
        level.noise,
        level.tolerance,
        pixels,
        level.cloud.signed,
        len(stack.symmetries.free_axes),
        patches.areas @ bends[:, 1] / patches.areas.sum(),
    ]
    measures, tallies = np.empty((len(MEASURES), count), np.float32), np.concatenate([near, seen], axis=1)
    for index, values in enumerate(
        [*tallies.sum(axis=2).T, *tallies[:, _PEAK_ROWS].max(axis=2).T, *summaries]
    ):
        measures[index] = values
    points = np.where(witnesses[..., None] >= 0, level.voxels.points[witnesses], np.float32(np.nan))
    return Verified(measures.T, points)


def named(measures: Floats) -> dict[str, Floats]:
    """The columns of rows of `MEASURES`, by name."""
    return dict(zip(MEASURES, measures.T, strict=True))
