"""Poses compete for the scan's points, so that each point is explained once, across all models."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spinscan.geometry.closest import Surface, locate
from spinscan.geometry.kernel import Doubles, Flags, Floats, Ints, kernel
from spinscan.geometry.vectors import move, move_back, row, squared_gap, times
from spinscan.surface.features import pose_features
from spinscan.surface.network import Network
from spinscan.surface.search import Fits
from spinscan.surface.stack import Stack
from spinscan.surface.symmetry import SAME_POSE, distinct
from spinscan.surface.verification import named

_LONG_SHOT = -5.0
"""Log odds below which a pose is no contender, and so also the odds of "no rival"."""
_MOST_CONTENDERS = 4000
_MOST_MISFITS = 0.6
_SHARED = 0.35
"""Two poses exclude each other if one explains this share of the other's points."""


class Entry(NamedTuple):
    """A model's fits, and its step in the scene's unit. An articulated model has an entry for each
    posture, whose `to_reported` leads from the root's frame with unseen joints at rest to the
    frame of the stack's mesh."""

    name: str
    stack: Stack
    step: float
    fits: Fits
    joints: dict[str, float | None] | None = None
    to_reported: Doubles | None = None


class Contest(NamedTuple):
    """The contenders: each is fit `fit` of entry `entry`. `odds` are log odds of each by itself, and
    `claims[i, j]` is the share of the points of `j` that `i` explains. `rivals` exclude each other."""

    entry: Ints
    fit: Ints
    measures: Floats
    features: Floats
    odds: Floats
    claims: Floats
    rivals: Flags


@kernel
def tally_claims(
    surface: Surface, sizes: tuple[float, float, float], poses: Doubles, witnesses: Floats, claims: Floats
) -> None:
    """For each pose, the share of each set of witnesses (in the scene's unit) that lies on the model."""
    step, radius, tolerance = sizes
    for i in range(len(poses)):
        centre = move_back(poses[i], (0.0, 0.0, 0.0))
        for j in range(len(witnesses)):
            total = claimed = 0
            for k in range(witnesses.shape[1]):
                p = times(row(witnesses[j], k), 1 / step)
                total += not math.isnan(p[0])
                if squared_gap(p, centre) < (radius + 1) ** 2:
                    sample, height, overhang, _ = locate(surface, move(poses[i], p), (0.0, 0.0, 0.0), False)
                    claimed += sample >= 0 and height < tolerance and overhang < tolerance
            claims[i, j] = claimed / max(total, 1)


def rivals_of(claims: Floats) -> Flags:
    rivals: Flags = (np.maximum(claims, claims.T) > _SHARED) & ~np.eye(len(claims), dtype=bool)
    return rivals


def gather_contenders(entries: Sequence[Entry], network: Network) -> Contest:
    """Judge every fit by itself, keep the plausible and distinct ones, and see which share points."""
    measures = np.concatenate([entry.fits.measures for entry in entries])
    features = pose_features(measures)
    m = named(measures)
    # Networks guess wildly far from what they were fitted on, as when a bush half fills a model.
    odds = np.where(m["loose"] + m["inside"] > _MOST_MISFITS * m["on"], -np.inf, network.log_odds(features))
    bar = max(_LONG_SHOT, np.sort(odds)[-_MOST_CONTENDERS]) if len(odds) > _MOST_CONTENDERS else _LONG_SHOT
    starts = np.cumsum([0, *(len(entry.fits.poses) for entry in entries)])
    chosen = []
    for (_, stack, _, fits, *_), own in zip(entries, np.split(odds, starts[1:-1]), strict=True):
        order = np.argsort(-own, kind="stable")[: np.count_nonzero(own > bar)]
        chosen.append(
            order[distinct(stack.symmetries, fits.poses[order], SAME_POSE * stack.span)]
            if len(order)
            else order
        )
    owner = np.repeat(np.arange(len(entries), dtype=np.int32), [len(order) for order in chosen])
    fit = np.concatenate(chosen).astype(np.int32)
    rows = starts[owner] + fit

    witnesses = np.concatenate(
        [e.fits.witnesses[c] * np.float32(e.step) for e, c in zip(entries, chosen, strict=True)]
    )
    claims = np.zeros((len(rows), len(rows)), np.float32)
    tolerances = m["tolerance"][rows]
    for index in np.unique(owner):
        (_, stack, step, fits, *_), first = entries[index], int(np.searchsorted(owner, index))
        sizes = step, stack.radius, float(tolerances[first])
        tally_claims(stack.surface, sizes, fits.poses[chosen[index]], witnesses, claims[first:])
    return Contest(owner, fit, measures[rows], features[rows], odds[rows], claims, rivals_of(claims))


def contest_network(contest: Contest) -> str:
    """Free space means less with no viewpoint, so merged scans have a calibration of their own."""
    return "contest_viewed" if named(contest.measures)["has_viewpoint"].any() else "contest_merged"


def contest_features(contest: Contest) -> Floats:
    """Each contender's own features, and how they compare with its strongest rival's."""
    count, odds = len(contest.odds), contest.odds
    own = np.arange(count)
    rival_odds = np.where(contest.rivals, odds, -np.inf)
    same_model = contest.entry[:, None] == contest.entry
    rival = np.where(contest.rivals.any(axis=1), rival_odds.argmax(axis=1), own) if count else own
    # The model's two best finds elsewhere: sure ones mean a bin of it, middling ones that it fits anything.
    unbeaten = odds >= rival_odds.max(axis=1, initial=-np.inf)
    apart = same_model & ~contest.rivals & unbeaten & (own[:, None] != own)
    elsewhere = np.pad(np.where(apart, odds, _LONG_SHOT), ((0, 0), (2, 0)), constant_values=_LONG_SHOT)
    columns = [
        odds,
        np.max(rival_odds, axis=1, where=same_model, initial=_LONG_SHOT),
        np.max(rival_odds, axis=1, where=~same_model, initial=_LONG_SHOT),
        np.clip(odds - rival_odds.max(axis=1, initial=_LONG_SHOT), -4, 4),
        np.log1p(np.exp(np.minimum(rival_odds - odds[:, None], 3)).sum(axis=1)),
        np.sort(elsewhere, axis=1)[:, -2:],
        np.log1p((apart & (odds < -1)).sum(axis=1)),
        contest.claims[own, rival] * (rival != own),
        contest.claims[rival, own] * (rival != own),
        contest.features,
        contest.features - contest.features[rival],
    ]
    return np.column_stack(columns).astype(np.float32)


def settle(rivals: Flags, odds: Floats) -> tuple[Doubles, Flags]:
    """Each contender's confidence, and whether it won its points. A loser gets at most what is left."""
    confidences = 1 / (1 + np.exp(-odds.astype(np.float64)))
    won = np.ones(len(odds), bool)
    for index in np.argsort(-odds, kind="stable"):
        if won[index]:
            won[rivals[index]] = False
            confidences[rivals[index]] = np.minimum(confidences[rivals[index]], 1 - confidences[index])
    return confidences, won
