"""A contender's measures as the ratios and logarithms that the network judges it by."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from spinscan.coregistration.multisensor.contest import Contender
from spinscan.coregistration.multisensor.hypothesis import Hypothesis
from spinscan.coregistration.multisensor.range_match import COUNTS, FLATNESS, NOISE, ON, SCORE
from spinscan.coregistration.multisensor.starts import FLIPS, StartPose
from spinscan.geometry.kernel import Doubles, Flags, Floats

_NO_SURFACE_ODDS = (-6.0, -9.0)
_COMPARED = (
    "on",
    *COUNTS[1:],
    "noise",
    "gain",
    "height",
    "upright",
    "contest_odds",
    "response",
    "omission",
    "gap",
)
"""The features that are also given as differences from the best rival's."""


def _footing(hypothesis: Hypothesis) -> list[float]:
    """Whether there is ground, the lowest point's height over it in steps, and how upright the model is."""
    ground, stack, step = hypothesis.place.ground, hypothesis.target.stack, hypothesis.target.step
    if ground is None:
        return [0, 0, 0]
    up = hypothesis.pose[:3, :3] @ ground[:3]
    lowest = (stack.surface.points[:400] @ up).min() + (hypothesis.centre @ ground[:3] - ground[3]) / step
    return [1, float(np.arcsinh(lowest)), float((up @ stack.frame.to_stack[:3, 1:3]).max())]


def _from_start(hypothesis: Hypothesis, starts: dict[int, StartPose]) -> list[float]:
    if hypothesis.start is None:
        return [0, 0, 0, 0]
    stack, change = hypothesis.target.stack, hypothesis.pose @ np.linalg.inv(starts[hypothesis.start].pose)
    turns = np.einsum("sij,jk,fki->fs", stack.symmetries.exact[:, :3, :3], change[:3, :3], FLIPS).max(axis=1)
    if len(stack.symmetries.free_axes):
        axis = stack.symmetries.free_axes[0]
        turns[0] = 1 + 2 * axis @ change[:3, :3] @ axis
    # A start says that the object is near, not how near: so the closest are all alike.
    angles = np.maximum(np.arccos(np.clip((turns - 1) / 2, -1, 1)), np.radians(40))
    return [1, angles[0], angles.min(), max(float(np.linalg.norm(change[:3, 3])) / stack.span, 0.25)]


def _own_features(contender: Contender, starts: dict[int, StartPose]) -> dict[str, float]:
    hypothesis, fits = contender.hypothesis, [fit for fit in contender.edge_fits if fit]
    measures, place = hypothesis.measures, hypothesis.place
    on, spread = measures[ON], np.linalg.inv(contender.adjusted.information)[:6, :6]
    amounts = np.array([fit.amount for fit in fits])
    means = amounts @ np.reshape([(fit.mean, fit.omission) for fit in fits], (-1, 2)) / (amounts.sum() + 1e-9)
    misfits = measures[1 : len(COUNTS)]
    return {
        "on": np.log1p(on),
        "spacing": np.log(place.spacing / hypothesis.target.step),
        "thinning": np.log(place.weight),
        **dict(zip(COUNTS[1:], np.sqrt(misfits / (misfits + on + 1)), strict=True)),
        "noise": np.log(measures[NOISE]),
        "gain": np.arcsinh(measures[SCORE] / (on + 1)),
        "relief": np.sqrt(1.01 - measures[FLATNESS]),
        "looseness": np.log(np.trace(spread)),
        "span": np.log(hypothesis.target.stack.span),
        **dict(zip(("has_ground", "height", "upright"), _footing(hypothesis), strict=True)),
        "has_odds": hypothesis.surface_odds is not None,
        **dict(zip(("pose_odds", "contest_odds"), hypothesis.surface_odds or _NO_SURFACE_ODDS, strict=True)),
        **dict(
            zip(("has_start", "turn", "flipped_turn", "shift"), _from_start(hypothesis, starts), strict=True)
        ),
        "images": min(len(fits), 2),
        "edges": np.log1p(amounts.sum()),
        "response": means[0],
        "omission": means[1],
        "best_lead": max((fit.lead for fit in fits), default=0),
        "lead": float(np.linalg.norm([max(fit.lead, 0) for fit in fits])),
        "gap": np.arcsinh(min((fit.gap for fit in fits), default=0)),
        "edge_score": np.arcsinh(contender.edge_score / 5),
    }


def contender_features(contenders: Sequence[Contender], rivals: Flags, starts: Sequence[StartPose]) -> Floats:
    """Each contender's own features, and its leads over its best rivals, of its own model and of others."""
    by_index = {start.number: start for start in starts}
    named = [_own_features(each, by_index) for each in contenders]
    own = np.array([list(features.values()) for features in named])
    compared = np.array([[features[name] for name in _COMPARED] for features in named])
    scores: Doubles = np.array([(each.total, each.hypothesis.score, each.edge_score) for each in contenders])
    names = np.array([each.hypothesis.target.name for each in contenders])
    columns: list[ArrayLike] = [own]
    for group in (rivals & (names == names[:, None]), rivals & (names != names[:, None])):
        best, present = (
            np.where(group, scores[:, 0], -np.inf).argmax(axis=1),
            group.any(axis=1, keepdims=True),
        )
        leads = (scores - scores[best]) / np.column_stack(
            [np.full(len(own), 5), np.sqrt(np.abs(scores[:, 1:]) + 4)]
        )
        columns += [present, np.where(present, np.arcsinh(leads), (3, 0, 0))]
    best = np.where(rivals, scores[:, 0], -np.inf).argmax(axis=1)
    columns.append((compared - compared[best]) * rivals.any(axis=1, keepdims=True))
    return np.column_stack(columns).astype(np.float32)
