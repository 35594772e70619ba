"""One level's search: from spin images to measured poses, for all the models that share the level."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spinscan.geometry.icp import align_each
from spinscan.geometry.kernel import Doubles, Flags, Floats, Ints
from spinscan.geometry.threads import chunks, parallel_map
from spinscan.geometry.transforms import rigid, rotation_about
from spinscan.surface.contact import WITNESSES, refine
from spinscan.surface.features import pose_features
from spinscan.surface.footing import stands
from spinscan.surface.hypotheses import Hypotheses, correspond, describe_keys, propose
from spinscan.surface.level import Level
from spinscan.surface.network import load_network
from spinscan.surface.screening import points_near, screen
from spinscan.surface.sight import Sight
from spinscan.surface.stack import Stack
from spinscan.surface.symmetry import SAME_POSE, distinct, same_pose_as
from spinscan.surface.verification import MEASURES, verify

_WORTH_TESTING = -5.5
_WORTH_TURNING = -3.0
"""Log odds after screening, above which a pose gets the full test, and its look-alike turns are tried."""
_MOST_TESTED = 1000
_USUAL_LIBRARY = 10
_ROUGH_FOOTING, _FIRM_FOOTING = 0.1, 0.04
"""How far off the ground a pose may be, in diameters, before and after screening."""
_WORTH_SHAKING = -4.0
_SAME_TRY = 0.15
_SHAKES = np.array(
    [rigid(rotation_about(np.roll(axis, 1), 0.12), 1.1 * axis) for axis in np.vstack([np.eye(3), -np.eye(3)])]
)


class Fits(NamedTuple):
    """One model's tested poses (scene to stack, in steps), the pairs behind each, and `Verified`."""

    poses: Doubles
    backers: Ints
    measures: Floats
    witnesses: Floats


def _standing(level: Level, stack: Stack, poses: Doubles, slack: float, is_part: bool) -> Flags:
    if level.footing is None:
        return np.ones(len(poses), bool)
    return stands(level.footing, stack, poses, slack, is_part)


def _shortlist(
    level: Level, sight: Sight, stack: Stack, hypotheses: Hypotheses, is_part: bool, bar: float
) -> Hypotheses:
    """Screen the hypotheses and the look-alike turns of the good ones, and keep the best of each pose."""
    symmetries, limit = stack.symmetries, 0.7 * SAME_POSE * stack.span

    def screened(poses: Doubles) -> Floats:
        """Log odds, after improving the poses in place."""
        odds = np.full(len(poses), -np.inf, np.float32)
        chosen = np.flatnonzero(_standing(level, stack, poses, _ROUGH_FOOTING, is_part))
        aligned = poses[chosen]
        parts = parallel_map(
            lambda part: screen(level.support, sight, stack, aligned[part]), chunks(len(chosen), 400)
        )
        poses[chosen], odds[chosen] = aligned, load_network("screen").log_odds(np.concatenate(parts))
        odds[~_standing(level, stack, poses, _FIRM_FOOTING, is_part)] = -np.inf
        return odds

    def best(poses: Doubles, backers: Ints, scores: Floats) -> tuple[Doubles, Ints, Floats]:
        # The rest of its model crowds a part, and the network takes that for a poor fit.
        count = max(np.count_nonzero(scores > bar), is_part * (30 + len(level.keys) // 10))
        order = np.argsort(-scores, kind="stable")[: min(count, np.isfinite(scores).sum())]
        owners = same_pose_as(symmetries, poses[order], limit, _MOST_TESTED)
        first = np.flatnonzero(owners == np.arange(len(order)))
        totals = np.bincount(owners + 1, backers[order], len(order) + 1)[1:]
        return poses[order[first]], totals[first].astype(np.int32), scores[order[first]]

    poses, backers, scores = best(*hypotheses, screened(hypotheses.poses))
    # ICP is slow to slide along a model's length, so it also starts from further along.
    slides = rigid(np.array([np.eye(3)] * 2), np.outer((-1, 1), (SAME_POSE * stack.span, 0, 0)))
    turned = (np.concatenate([symmetries.near, slides])[:, None] @ poses[scores > _WORTH_TURNING]).reshape(
        -1, 4, 4
    )
    if len(turned):
        scores = np.concatenate([scores, screened(turned)])
        poses, backers, _ = best(np.concatenate([poses, turned]), np.pad(backers, (0, len(turned))), scores)
    return Hypotheses(poses, backers)


def measure_poses(level: Level, sight: Sight, stack: Stack, poses: Doubles, backers: Ints) -> Fits:
    """Align the poses in full, and measure each one that differs from those before it."""
    if not len(poses):
        return Fits(
            poses, backers, np.empty((0, len(MEASURES)), np.float32), np.empty((0, WITNESSES, 3), np.float32)
        )
    refine(level.cloud, stack.surface, stack.radius, level.tolerance, poses)
    kept = distinct(stack.symmetries, poses, 0.5 * SAME_POSE * stack.span)
    return Fits(poses[kept], backers[kept], *verify(level, sight, stack, poses[kept]))


def _shaken(level: Level, sight: Sight, stack: Stack, fits: Fits) -> Fits:
    """ICP stalls along weak directions and is misled by blurred edges. So the promising poses start
    again from nearby, and each is replaced by the best of its tries."""
    if not len(fits.poses):
        return fits
    network = load_network("pose")
    odds = network.log_odds(pose_features(fits.measures))
    order = np.argsort(-odds, kind="stable")[: np.count_nonzero(odds > _WORTH_SHAKING)]
    best = order[
        distinct(stack.symmetries, fits.poses[order], SAME_POSE * stack.span, 4 + len(level.keys) // 100)
    ]
    if not len(best):
        return fits
    poses = (_SHAKES @ fits.poses[best, None]).reshape(-1, 4, 4)
    refine(level.cloud, stack.surface, stack.radius, level.tolerance, poses)
    origins = np.repeat(best, len(_SHAKES))
    # Most tries come back to where they were, and need no second test.
    drift = poses @ np.linalg.inv(fits.poses[origins]) - np.eye(4)
    fresh = np.linalg.norm(drift * (*[stack.radius / 2] * 3, 1), axis=(1, 2)) > _SAME_TRY
    if fresh.any():
        poses, origins = poses[fresh], origins[fresh]
        measures, witnesses = verify(level, sight, stack, poses)
        for k, (origin, new_odds) in enumerate(
            zip(origins, network.log_odds(pose_features(measures)), strict=True)
        ):
            if new_odds > odds[origin]:
                odds[origin], fits.poses[origin] = new_odds, poses[k]
                fits.measures[origin], fits.witnesses[origin] = measures[k], witnesses[k]
    return fits


def fit_hypotheses(
    level: Level, sight: Sight, stack: Stack, hypotheses: Hypotheses, is_part: bool = False, among: int = 1
) -> Fits:
    # The more models the scene is searched for, the less likely each one is to be there.
    bar = _WORTH_TESTING + math.log(max(among / _USUAL_LIBRARY, 1))
    fits = measure_poses(level, sight, stack, *_shortlist(level, sight, stack, hypotheses, is_part, bar))
    return fits if is_part else _shaken(level, sight, stack, fits)


def search_level(
    level: Level, sight: Sight, stacks: Sequence[Stack], are_parts: Sequence[bool]
) -> list[Fits]:
    keys = describe_keys(level, level.keys)

    def fit(task: tuple[Stack, Ints, bool]) -> Fits:
        stack, pairs, is_part = task
        return fit_hypotheses(level, sight, stack, propose(keys, stack, pairs), is_part, len(stacks))

    return parallel_map(fit, zip(stacks, correspond(keys, stacks), are_parts, strict=True))


def polish(level: Level, stack: Stack, pose: Doubles) -> Doubles:
    """A last alignment, on the finest points, for a pose that will be reported."""
    found = np.empty(65536, np.int32)
    near = np.zeros(len(level.segments), bool)
    near[found[: points_near(level.cloud, stack.surface, stack.radius, pose, found)]] = True
    chosen = np.flatnonzero((near & (level.segments >= 0)).take(level.parents))
    points, normals = level.fine[chosen], level.voxels.normals[level.parents[chosen]]
    gate = 1.4 * level.tolerance

    def misfits(poses: Doubles, stride: int, rounds: int) -> Doubles:
        some = np.arange(0, len(chosen), stride, dtype=np.int32)
        gaps = align_each(
            stack.surface, points, normals, level.cloud.signed, some, poses, (gate, gate), rounds, 0.03
        )
        totals: Doubles = np.minimum(gaps, gate).sum(axis=1)
        return totals

    # A symmetry need not be perfect, so one of the poses that count as alike may still fit best.
    poses = stack.symmetries.exact @ pose
    index = int(misfits(poses, 1 + len(chosen) * len(poses) // 8000, 2).argmin()) if len(poses) > 1 else 0
    best = poses[index : index + 1]
    misfits(best, 1, 10)
    return np.asarray(best[0])
