"""One model in one pose, and which hypotheses claim the same range returns."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spinscan.coregistration.multisensor.place import Place
from spinscan.coregistration.multisensor.range_match import SCORE, compare_range
from spinscan.geometry.kernel import Doubles, Flags, Floats
from spinscan.surface.competition import rivals_of, tally_claims
from spinscan.surface.stack import Stack
from spinscan.surface.symmetry import SAME_POSE, same_pose_as


@dataclass(frozen=True)
class Target:
    """A rigid model, and its step in the scene's unit."""

    name: str
    stack: Stack
    step: float

    @property
    def diameter(self) -> float:
        return self.step * self.stack.span


@dataclass
class Hypothesis:
    """`pose` takes the scene, in steps, to the stack. `measures` and `witnesses` are `compare_range`'s.
    `surface_odds` are recognition's log odds, alone and among rivals, if spin images found this pose."""

    target: Target
    place: Place
    pose: Doubles
    measures: Doubles
    witnesses: Floats
    surface_odds: tuple[float, float] | None = None
    start: int | None = None

    @property
    def centre(self) -> Doubles:
        centre: Doubles = -self.pose[:3, 3] @ self.pose[:3, :3] * self.target.step
        return centre

    @property
    def score(self) -> float:
        """The range score, as if no ray had been thinned out."""
        return float(self.measures[SCORE]) * self.place.weight


def hypothesise(target: Target, place: Place, poses: Doubles, start: int | None = None) -> list[Hypothesis]:
    measures, witnesses, _ = compare_range(place, target.stack, target.step, poses)
    return [
        Hypothesis(target, place, *row, start=start) for row in zip(poses, measures, witnesses, strict=True)
    ]


def _by_model(hypotheses: Sequence[Hypothesis]) -> list[tuple[Target, list[int], Doubles]]:
    groups: dict[str, list[int]] = {}
    for index, each in enumerate(hypotheses):
        groups.setdefault(each.target.name, []).append(index)
    return [
        (hypotheses[group[0]].target, group, np.array([hypotheses[index].pose for index in group]))
        for group in groups.values()
    ]


def first_alike(hypotheses: Sequence[Hypothesis]) -> list[int]:
    """For each hypothesis, the first one of the same model and pose, which may be itself."""
    owners = np.arange(len(hypotheses))
    for target, group, poses in _by_model(hypotheses):
        limit = 0.7 * SAME_POSE * target.stack.span
        owners[group] = np.take(group, same_pose_as(target.stack.symmetries, poses, limit))
    return list(owners.tolist())


def find_rivals(hypotheses: Sequence[Hypothesis]) -> Flags:
    witnesses = np.array([each.witnesses for each in hypotheses])
    claims = np.zeros((len(hypotheses),) * 2, np.float32)
    for target, group, poses in _by_model(hypotheses):
        own = np.empty((len(group), len(hypotheses)), np.float32)
        tally_claims(target.stack.surface, (target.step, target.stack.radius, 1.0), poses, witnesses, own)
        claims[group] = own
    return rivals_of(claims)
