"""Hypotheses near a caller's rough poses."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from spinscan.coregistration.multisensor.cues import FINEST_PIXEL
from spinscan.coregistration.multisensor.hypothesis import (
    Hypothesis,
    Target,
    hypothesise,
)
from spinscan.coregistration.multisensor.place import look_at
from spinscan.coregistration.multisensor.probing import (
    draw_templates,
    resting_rotations,
    resting_sides,
)
from spinscan.coregistration.multisensor.proposals import COARSEST_FOR_SPIN, contenders_among, probe_place
from spinscan.geometry.kernel import Doubles, Flags
from spinscan.geometry.range_image import RangeImage, sensor_of
from spinscan.geometry.threads import parallel_map
from spinscan.geometry.transforms import random_rotations, rigid
from spinscan.surface.competition import Entry
from spinscan.surface.features import pose_features
from spinscan.surface.hypotheses import Hypotheses, correspond, describe_keys, propose
from spinscan.surface.level import prepare_level
from spinscan.surface.network import load_network
from spinscan.surface.search import Fits, fit_hypotheses
from spinscan.surface.sight import Sight

_REACH, _TURN = 0.45, np.radians(60)
"""How far a result may be from its start, in diameters; and how far turned, from it or from its flips."""
FLIPS = np.array([np.diag(signs) for signs in ((1, 1, 1), (1, -1, -1), (-1, 1, -1), (-1, -1, 1))], float)
_ANY_TURN = random_rotations(np.random.default_rng(0), 3000)
_SMALL_TURNS = _ANY_TURN[np.trace(_ANY_TURN, axis1=1, axis2=2) > 1 + 2 * np.cos(_TURN)]


class StartPose(NamedTuple):
    """A caller's start as a scene-to-stack pose, and its centre in the scene."""

    number: int
    target: Target
    pose: Doubles
    centre: Doubles

    def admits(self, poses: Doubles) -> Flags:
        change = poses @ np.linalg.inv(self.pose)
        turns = np.einsum("nij,fij->nf", change[:, :3, :3], FLIPS).max(axis=1)
        near: Flags = np.linalg.norm(change[:, :3, 3], axis=1) < _REACH * self.target.stack.span
        # Under a symmetry, a pose that is turned far from the start may be the same pose.
        symmetries = self.target.stack.symmetries
        if len(symmetries.exact) > 1 or len(symmetries.free_axes):
            return near
        near &= turns > 1 + 2 * np.cos(_TURN)
        return near


def _pixel_at(image: RangeImage, centre: Doubles, target: Target) -> float:
    return image.pixel * float(np.linalg.norm(centre - sensor_of(image))) / target.step


def search_starts(image: RangeImage, starts: Sequence[StartPose]) -> list[Hypothesis]:
    sensor = sensor_of(image)
    places = [look_at(image.points, sensor, s.centre, s.target.diameter, s.target.step) for s in starts]
    dense = [k for k, s in enumerate(starts) if _pixel_at(image, s.centre, s.target) < COARSEST_FOR_SPIN]

    def fit_near(k: int) -> Fits | None:
        _, target, pose, centre = start = starts[k]
        offsets = image.points - centre.astype(np.float32)
        near = image.points.compress(
            np.einsum("ij,ij->i", offsets, offsets) < (1.25 * target.diameter) ** 2, 0
        )
        if len(near) < 30:
            return None
        level = prepare_level(near, target.step, target.stack.span, image)
        gaps = np.linalg.norm(level.support.points[level.keys] - centre / target.step, axis=1)
        keys = describe_keys(level, level.keys[gaps < target.stack.radius + 0.25 * target.stack.span])
        poses, backers = propose(keys, target.stack, correspond(keys, [target.stack])[0])
        kept = start.admits(poses)
        own = np.concatenate([pose[None], rigid(_SMALL_TURNS[::6]) @ pose])
        rough = Hypotheses(np.concatenate([poses[kept], own]), np.pad(backers[kept], (0, len(own))))
        fits = fit_hypotheses(level, Sight(image, target.step, level.tolerance), target.stack, rough)
        kept = start.admits(fits.poses)
        return Fits._make(array[kept] for array in fits)

    fitted = [(k, fits) for k, fits in zip(dense, parallel_map(fit_near, dense), strict=True) if fits]
    entries = [
        Entry(starts[k].target.name, starts[k].target.stack, starts[k].target.step, f) for k, f in fitted
    ]

    def describe(entry: int, pose: Doubles) -> Hypothesis:
        k = fitted[entry][0]
        return hypothesise(starts[k].target, places[k], pose[None], starts[k].number)[0]

    def probe_near(k: int) -> list[Hypothesis]:
        start, place = starts[k], places[k]
        if _pixel_at(image, start.centre, start.target) < FINEST_PIXEL:
            return []
        turns = [place.frame @ start.pose[:3, :3].T @ _SMALL_TURNS]
        if place.ground is not None:
            turns.append(resting_rotations(resting_sides(start.target.stack), place))
        families = [draw_templates(start.target.stack, each) for each in turns]
        found = probe_place(start.target, place, families, start.admits)
        return [replace(each, start=start.number) for each in found]

    # A start is evidence too, so its best fit is judged even if a blind search would drop it.
    network = load_network("pose")
    long_shots = [
        describe(k, fits.poses[network.log_odds(pose_features(fits.measures)).argmax()])
        for k, (_, fits) in enumerate(fitted)
        if len(fits.poses)
    ]
    probed = parallel_map(probe_near, range(len(starts)))
    return contenders_among(entries, describe) + long_shots + [each for some in probed for each in some]
