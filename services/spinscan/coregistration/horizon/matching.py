"""The best orientation for a photograph, and the measurements that say whether to believe it."""

import math
from dataclasses import dataclass, replace

import numpy as np

from spinscan.coregistration.horizon.edges import Edges
from spinscan.coregistration.horizon.fitting import Pairs, Poses, fit
from spinscan.coregistration.horizon.parallax import Elsewhere, look_elsewhere
from spinscan.coregistration.horizon.skyline import Skyline
from spinscan.coregistration.horizon.terrain import Terrain
from spinscan.coregistration.horizon.voting import peaks, vote
from spinscan.geometry.attitude import degrees_between, rotation_of
from spinscan.geometry.kernel import Doubles

PRIOR_REACH = 25.0
"""Degrees of turn from the prior."""
_BEYOND_PRIOR = 0.8
"""What a score counts for beyond that. A look-alike there still warns of a chance fit."""
_STARTS = 16
_FINALISTS = 4
_POSITION_ERROR = 5.0
"""In metres: that of a satellite fix."""
WRONG = 1.0
"""Degrees from the truth at which an orientation is wrong."""


@dataclass(frozen=True)
class Match:
    """Angles are degrees.

    `score` is a share of the photograph's width, and `share` of the known skyline in it. `detail` is how well
    the small bends of the two lines correlate. `gain` is the ratio of scores for the best fit from
    another position that needs another orientation, and `offset` the metres to it.
    """

    pose: Poses
    score: float
    share: float
    span: float
    matched: float
    known: float
    residual: float
    detail: float
    uncertainty: float
    rival_ratio: float
    gain: float
    offset: Doubles


def _detail(pairs: Pairs, grain: float) -> float:
    weight = pairs.near(4 * grain)
    drawn, seen = (
        line - pairs.local_mean(line, grain) for line in (pairs.incline, pairs.incline + pairs.turn)
    )
    return float(weight @ (drawn * seen) / (math.sqrt((weight @ drawn**2) * (weight @ seen**2)) + 1e-9))


def match(edges: Edges, terrain: Terrain, skyline: Skyline, prior: Doubles | None) -> Match | None:
    """`prior` is (yaw, pitch, roll). None if no edge can lie on any known skyline."""

    def favour(rotations: Doubles) -> Doubles:
        if prior is None:
            return np.ones(len(rotations))
        return np.where(degrees_between(rotations, rotation_of(prior)) < PRIOR_REACH, 1, _BEYOND_PRIOR)

    def ranked(poses: Poses, pairs: Pairs) -> tuple[list[int], Doubles]:
        """Best first, leaving out those that ended where a better one did."""
        scores = pairs.scores(edges.grain) * favour(poses.rotation)
        order: list[int] = []
        for index in np.argsort(-scores):
            if (degrees_between(poses.rotation[order], poses.rotation[index]) > apart).all():
                order.append(index)
        return order, scores

    if not skyline.known.any():
        return None
    coarseness = np.quantile(skyline.error, 0.5, weights=skyline.known, method="inverted_cdf")
    edges = replace(edges, grain=float(np.clip(coarseness, edges.pixel, edges.width / 250)))
    apart = math.degrees(edges.width) / 40
    angles, votes = vote(edges, skyline, 0 if prior is None else prior[2])
    starts = peaks(angles, votes * favour(rotation_of(angles)), apart, _STARTS)
    if not len(starts):
        return None
    poses = Poses(starts, np.zeros((len(starts), 4)))
    poses, pairs, _ = fit(edges, skyline, poses, (8, 8, 6, 6, 4, 4), _POSITION_ERROR)
    finalists = poses[ranked(poses, pairs)[0][:_FINALISTS]]
    poses, pairs, uncertainty = fit(edges, skyline, finalists, (4, 4, 4, 3, 3, 3, 3, 3), _POSITION_ERROR)
    (first, *others), scores = ranked(poses, pairs)

    best, pairs = poses[first], pairs[first]
    elsewhere = [
        place
        for place in look_elsewhere(edges, terrain, best, pairs)
        if degrees_between(place.rotation, best.rotation) > WRONG
    ]
    better = max(elsewhere, key=lambda place: place.score, default=Elsewhere(best.rotation, np.zeros(3), 0))
    score, weight = float(pairs.scores(edges.grain)) + 1e-9, pairs.near(4 * edges.grain) + 1e-12
    matched = ((np.abs(pairs.miss) < 4 * edges.grain) & (pairs.weight > 0.2 * pairs.known)) @ pairs.known
    return Match(
        pose=best,
        score=score,
        share=score / (pairs.known.mean() + 1e-9),
        span=math.degrees(edges.width) * float(matched) / len(weight),
        matched=matched / (pairs.known.sum() + 1e-9),
        known=pairs.known.mean(),
        residual=math.degrees(math.sqrt(np.average(pairs.miss**2, weights=weight))),
        detail=_detail(pairs, edges.grain),
        uncertainty=uncertainty[first],
        rival_ratio=scores[others].max(initial=0) / (scores[first] + 1e-9),
        gain=better.score / score,
        offset=better.offset,
    )
