"""The search for one reference in one scene: many rough poses, of which ever fewer get ever more work."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from spinscan.ctsift.alignment import Poses, align
from spinscan.ctsift.descriptors import Keys
from spinscan.ctsift.matching import Matches, match, ransac
from spinscan.ctsift.probes import COUNT, Probes
from spinscan.ctsift.pyramid import Level
from spinscan.geometry.kernel import Doubles
from spinscan.geometry.transforms import apply

SAME_POSE = 0.05
"""Poses are one if they put the item's points, on average, within this share of its diameter."""
_MOST_POSES = 256
_PROMISING = 0.55
"""An agreement that earns a pose more work however many are better: there may be many instances."""


class Rung(NamedTuple):
    """A reference at one blur. `voxel` is the size of those that its probes came from."""

    keys: Keys
    probes: Probes
    voxel: float


def pose_gaps(poses: Doubles, others: Doubles, probes: Probes) -> Doubles:
    """The RMS distance between the probes under each of `poses` and under each of `others`."""
    ours, theirs = (apply(stack, probes.points[:32]).reshape(-1, 96) for stack in (poses, others))
    squares = (ours**2).sum(axis=1)[:, None] + (theirs**2).sum(axis=1) - 2 * ours @ theirs.T
    gaps: Doubles = np.sqrt(np.maximum(squares, 0) / 32)
    return gaps


def _join(groups: Sequence[Poses]) -> Poses:
    return Poses(*map(np.concatenate, zip(*groups, strict=True)))


def _best(found: Poses, probes: Probes, apart: float, count: int) -> Poses:
    """The best `count` distinct poses, and any others that are promising."""
    found = found.take(np.argsort(-found.scores, kind="stable")[:_MOST_POSES])
    close, free = pose_gaps(found.poses, found.poses, probes) < apart, np.ones(len(found.poses), bool)
    kept: list[int] = []
    for index, score in enumerate(found.scores):
        if len(kept) >= count and score < max(_PROMISING, 0.75 * found.scores[0]):
            break
        if free[index]:
            kept.append(index)
            free &= ~close[index]
    return found.take(kept)


def _grow(level: Level, probes: Probes, matches: Matches) -> Poses:
    """A key point's frame is some degrees off, so its pose holds only nearby. Refine outward from there."""
    found, pivots = Poses(matches.poses, matches.gains, np.zeros(len(matches.gains))), matches.model_points
    found = align(level, probes, found, 48, 3, pivots, 5 * level.blur)
    found = align(level, probes, found, 64, 2, pivots, 10 * level.blur)
    better = np.argsort(-found.scores, kind="stable")[: 16 + len(pivots) // 3]
    found = align(level, probes, found.take(better), 96, 3, pivots[better], 18 * level.blur)
    return align(level, probes, found, 160, 4)


def find_poses(
    model: Mapping[int, Rung],
    diameter: float,
    look_alikes: Doubles,
    levels: Mapping[int, Level],
    keys: Mapping[int, Keys],
) -> tuple[Poses, Matches]:
    """Distinct refined poses, best first, and the matches behind them."""
    rungs = sorted(model.keys() & levels.keys(), reverse=True)
    matches = {rung: match(model[rung].keys, keys[rung], levels[rung].blur) for rung in rungs}
    pooled = Matches(*map(np.concatenate, zip(*matches.values(), strict=True)))
    poses, gains = ransac(pooled)
    found, agreed = Poses(poses[:0], gains[:0], gains[:0]), Poses(poses, gains, np.zeros(len(gains)))
    apart = SAME_POSE * diameter / 2
    for rung in rungs:
        level, probes = levels[rung], model[rung].probes
        if rung == rungs[max(len(rungs) - 2, 0)]:
            found = _join([found, agreed])
        found = _join([align(level, probes, found, 200, 5), _grow(level, probes, matches[rung])])
        found = _best(found, probes, apart, 24)
    found = _best(align(level, probes, found, 400, 8), probes, apart, 6)
    # An item that is nearly symmetric may have been found the wrong way round.
    leaders = _best(found, probes, 0.4 * diameter, 2)
    turned = (leaders.poses[:, None] @ look_alikes).reshape(-1, 4, 4)
    gains = np.repeat(leaders.gains, len(look_alikes))
    found = _join([found, align(level, probes, Poses(turned, gains, gains), 400, 6)])
    found = align(level, probes, _best(found, probes, apart, 6), COUNT, 4)
    return _best(found, probes, SAME_POSE * diameter, 6), pooled
