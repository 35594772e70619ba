"""The best orientation for a photograph, and the measurements that say whether to believe it."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from spinscan.coregistration.horizon.edges import Edges
from spinscan.coregistration.horizon.fitting import Pairs, Poses, fit, polish
from spinscan.coregistration.horizon.parallax import Elsewhere, look_elsewhere
from spinscan.coregistration.horizon.skyline import Skyline
from spinscan.coregistration.horizon.terrain import Terrain
from spinscan.coregistration.horizon.voting import peaks, vote
from spinscan.geometry.attitude import degrees_between, rotation_of
from spinscan.geometry.kernel import Doubles
from spinscan.geometry.threads import parallel_map

PRIOR_REACH = 25.0
"""Degrees of turn from the prior."""
_BEYOND_PRIOR = 0.8
"""What a score counts for beyond that. A look-alike there still warns of a chance fit."""
_DISTINCT = 3.0
"""Degrees between a fit and a rival. A nearer one is a variant: the same peaks, held a little differently."""
_STARTS = 16
_FINALISTS = 4
_ROLLED = Rotation.from_rotvec(np.outer([-2, -1, 1, 2], [0, 0, 1]), degrees=True).as_matrix()
WRONG = 1.0
"""Degrees from the truth at which an orientation is wrong."""


@dataclass(frozen=True)
class Match:
    """Angles are degrees and lengths metres.

    `score` runs from 0 to 1 over the photograph's width. `matched` is the share of the known skyline that
    lies on edges, and `span` its length. `detail` is how well the small bends of the two lines correlate.
    `gain` is the ratio of scores for the best fit that needs both another position, `offset` away, and
    another orientation.
    """

    pose: Poses
    score: float
    span: float
    matched: float
    distance: float
    residual: float
    detail: float
    uncertainty: float
    rival_ratio: float
    variant_ratio: float
    gain: float
    offset: Doubles


def _detail(pairs: Pairs, grain: float) -> float:
    weight = pairs.near(4 * grain)
    drawn, seen = (
        line - pairs.local_mean(line, grain) for line in (pairs.incline, pairs.incline + pairs.turn)
    )
    return float(weight @ (drawn * seen) / (math.sqrt((weight @ drawn**2) * (weight @ seen**2)) + 1e-9))


class _Search(NamedTuple):
    """The best fit to one set of edges, and the scores of the best rival and variant as shares of its own."""

    edges: Edges
    pose: Poses
    pairs: Pairs
    score: float
    rival_ratio: float
    variant_ratio: float


def _favour(rotations: Doubles, prior: Doubles | None) -> Doubles:
    if prior is None:
        return np.ones(len(rotations))
    return np.where(degrees_between(rotations, rotation_of(prior)) < PRIOR_REACH, 1, _BEYOND_PRIOR)


def _search(edges: Edges, skyline: Skyline, prior: Doubles | None) -> _Search | None:
    def refine(starts: Doubles, gates: tuple[float, ...], apart: float) -> tuple[Poses, Pairs, Doubles]:
        """Best first, leaving out those that ended near a better one."""
        poses, pairs = fit(edges, skyline, Poses(starts, np.zeros((len(starts), 4))), gates)
        scores = (pairs.scores(edges.grain) + 1e-9) * _favour(poses.rotation, prior)
        order = peaks(poses.rotation, scores, apart, len(starts))
        return poses[order], pairs[order], scores[order]

    angles, votes = vote(edges, skyline, 0 if prior is None else prior[2])
    if not votes.any():
        return None
    starts, apart = rotation_of(angles), max(math.degrees(edges.width) / 40, WRONG)
    starts = starts[peaks(starts, votes * _favour(starts, prior), apart, _STARTS)]
    finalists = refine(starts, (8, 8, 6, 6, 4, 4), _DISTINCT)[0].rotation[:_FINALISTS]
    # A cloud on one end of the skyline can hold a fit at a wrong roll.
    finalists = np.concatenate([finalists, finalists[0] @ _ROLLED])
    poses, pairs, scores = refine(finalists, (4, 4, 4, 3, 3, 3, 2, 2), WRONG)
    ratios, distinct = (
        scores[1:] / scores[0],
        degrees_between(poses.rotation[1:], poses.rotation[0]) > _DISTINCT,
    )
    rival, variant = (ratios.max(initial=0, where=kind) for kind in (distinct, ~distinct))
    return _Search(edges, poses[:1], pairs[0], float(pairs[0].scores(edges.grain)) + 1e-9, rival, variant)


def match(readings: list[Edges], terrain: Terrain, skyline: Skyline, prior: Doubles | None) -> Match | None:
    """`prior` is (yaw, pitch, roll). None if no edge can lie on any known skyline."""
    if not skyline.known.any():
        return None
    coarseness = np.quantile(skyline.error, 0.5, weights=skyline.known, method="inverted_cdf")
    grain = max(readings[0].pixel, min(float(coarseness), readings[0].width / 250))
    searches = parallel_map(lambda edges: _search(replace(edges, grain=grain), skyline, prior), readings)
    clearest = max(filter(None, searches), key=lambda s: s.score * (1 - s.rival_ratio), default=None)
    if clearest is None:
        return None
    edges, pose, pairs, score, rival_ratio, variant_ratio = clearest

    polished, uncertainty = polish(edges, skyline, pose, terrain.cell)
    best, distance = polished[0], pairs.typical_distance(grain)
    elsewhere = [
        place
        for place in look_elsewhere(edges, terrain, best, distance)
        if degrees_between(place.rotation, best.rotation) > WRONG
    ]
    better = max(elsewhere, key=lambda place: place.score, default=Elsewhere(best.rotation, np.zeros(3), 0))
    matched = float(((np.abs(pairs.miss) < 4 * grain) & (pairs.weight > 0.2 * pairs.known)) @ pairs.known)
    return Match(
        pose=best,
        score=score,
        span=math.degrees(edges.width) * matched / len(pairs.known),
        matched=matched / (pairs.known.sum() + 1e-9),
        distance=distance,
        residual=math.degrees(math.sqrt(np.average(pairs.miss**2, weights=pairs.near(4 * grain) + 1e-12))),
        detail=_detail(pairs, grain),
        uncertainty=uncertainty[0],
        rival_ratio=rival_ratio,
        variant_ratio=variant_ratio,
        gain=better.score / score,
        offset=better.offset,
    )
