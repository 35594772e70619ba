"""From descriptors to rough poses: one for each match, and more from triples that RANSAC finds."""

import math
from typing import NamedTuple

import numpy as np

from spinscan.ctsift.descriptors import Keys
from spinscan.geometry.kernel import Doubles, Floats, Ints, kernel
from spinscan.geometry.threads import chunks
from spinscan.geometry.transforms import apply, rigid
from spinscan.geometry.vectors import dot, move, row, squared_gap

_NEIGHBOURS = 3
_MATCHES = 250
"""Kept on each rung, plus a share of the scene's key points."""
_RANSAC_MATCHES = 1000
_RANSAC_POSES = 24
_INLIER = 1.5
"""In blurs."""


class Matches(NamedTuple):
    """Pairs of key points, with the pose that their frames imply and the ratio of their strengths."""

    model_points: Doubles
    scene_points: Doubles
    poses: Doubles
    gains: Doubles
    blurs: Doubles
    likeness: Doubles


def _nearest(model: Keys, scene: Keys, sign: int) -> tuple[Ints, Ints, Doubles]:
    """Each scene point's best model frame, and each model point's best few scene points, among peaks
    or among pits. There is no ratio test: the voxels will choose."""
    ours, theirs = (np.flatnonzero(keys.strengths * sign > 0).astype(np.int32) for keys in (model, scene))
    if not len(ours) or not len(theirs):
        return np.zeros(0, np.int32), np.zeros(0, np.int32), np.zeros(0)
    starts = np.flatnonzero(np.r_[True, np.diff(model.points[ours], axis=0).any(axis=1)])
    likeness = np.empty((len(starts), len(theirs)), np.float32)
    readings = np.empty(likeness.shape, np.int32)
    descriptors = model.descriptors[ours]
    for run in chunks(len(theirs), 512):
        products: Floats = np.matmul(descriptors, scene.descriptors[theirs[run]].T)
        _best_of_groups(products, np.r_[starts, len(ours)].astype(np.int32), run.start, likeness, readings)
    chosen = likeness == likeness.max(axis=0)
    few = min(_NEIGHBOURS, len(theirs))
    np.put_along_axis(chosen, np.argpartition(likeness, -few, axis=1)[:, -few:], True, axis=1)
    # Plain blobs resemble everything; what counts is the lead over a point's usual likeness.
    lead = likeness[chosen] - 0.5 * likeness.mean(axis=1)[np.nonzero(chosen)[0]]
    return ours[readings[chosen]], theirs[np.nonzero(chosen)[1]], lead.astype(np.float64)


@kernel
def _best_of_groups(products: Floats, starts: Ints, column: int, best: Floats, rows: Ints) -> None:
    for group in range(len(starts) - 1):
        top, where = best[group, column:], rows[group, column:]
        for at in range(starts[group], starts[group + 1]):
            for n in range(products.shape[1]):
                if at == starts[group] or products[at, n] > top[n]:
                    top[n], where[n] = products[at, n], at


def match(model: Keys, scene: Keys, blur: float) -> Matches:
    """The likeliest pairs on one rung, best first."""
    peaks, pits = _nearest(model, scene, 1), _nearest(model, scene, -1)
    ours, theirs, likeness = (np.r_[peaks[n], pits[n]] for n in range(3))
    best = np.argsort(-likeness, kind="stable")[: _MATCHES + len(scene.points) // 16]
    ours, theirs = ours[best], theirs[best]
    rotations = scene.frames[theirs].transpose(0, 2, 1) @ model.frames[ours]
    shifts = scene.points[theirs] - np.einsum("nij,nj->ni", rotations, model.points[ours])
    gains = scene.strengths[theirs] / model.strengths[ours]
    blurs = np.full(len(best), blur)
    return Matches(
        model.points[ours], scene.points[theirs], rigid(rotations, shifts), gains, blurs, likeness[best]
    )


@kernel
def _draw_triples(
    model: Doubles, scene: Doubles, poses: Doubles, blurs: Doubles, draws: Doubles, triples: Ints
) -> None:
    """For each match, two random others that keep their distance from it and lie where its pose says."""
    for first in range(len(model)):
        pose, partners = poses[first], 0
        for other in range(len(model)):
            span = squared_gap(row(model, first), row(model, other))
            if squared_gap(move(pose, row(model, other)), row(scene, other)) > 0.3 * span:
                continue
            slack = _INLIER * max(blurs[first], blurs[other])
            stretch = math.sqrt(squared_gap(row(scene, first), row(scene, other))) - math.sqrt(span)
            trace = 0.0
            for axis in range(3):
                trace += dot(row(pose, axis), row(poses[other], axis))
            if span > 4 * slack * slack and abs(stretch) < slack and trace > 2.2:
                partners += 1  # a reservoir of two
                slot = partners - 1 if partners < 3 else int(draws[(first + other) % len(draws)] * partners)
                if slot < 2:
                    triples[first, 1 + slot] = other
        triples[first, 0] = first


def fit_rigid(model: Doubles, scene: Doubles, weights: Doubles) -> Doubles:
    """The least-squares poses for stacks of weighted point pairs, by SVD (Arun, Huang and Blostein)."""
    shares = (weights / weights.sum(axis=-1, keepdims=True))[..., None]
    model_mean, scene_mean = ((points * shares).sum(axis=-2, keepdims=True) for points in (model, scene))
    left, _, right = np.linalg.svd(np.swapaxes((scene - scene_mean) * shares, -1, -2) @ (model - model_mean))
    left[..., 2] *= np.linalg.det(left @ right)[..., None]
    rotations = left @ right
    return rigid(rotations, (scene_mean - model_mean @ np.swapaxes(rotations, -1, -2))[..., 0, :])


def inliers(matches: Matches, poses: Doubles) -> Doubles:
    """For each pose and match, one if they agree, else zero."""
    gaps = apply(poses, matches.model_points) - matches.scene_points
    return (np.einsum("...i,...i", gaps, gaps) < (_INLIER * matches.blurs) ** 2).astype(np.float64)  # type: ignore[no-any-return]


def ransac(matches: Matches) -> tuple[Doubles, Doubles]:
    """The poses with most inliers, each fitted to them, and their gains."""
    best = np.argsort(-matches.likeness, kind="stable")[:_RANSAC_MATCHES]
    matches = Matches(*(array[best] for array in matches))
    model, scene = matches.model_points, matches.scene_points
    triples, draws = np.full((len(best), 3), -1, np.int32), np.random.default_rng(0).random(1009)
    _draw_triples(model, scene, matches.poses, matches.blurs, draws, triples)
    triples = triples[triples[:, 2] >= 0][:200]
    agreeing = inliers(matches, fit_rigid(model[triples], scene[triples], np.ones(triples.shape)))
    agreeing = agreeing[np.argsort(-agreeing.sum(axis=1), kind="stable")]
    # A triple that an earlier pose already holds adds nothing.
    fresh = (agreeing * (np.cumsum(agreeing, axis=0) == 1)).sum(axis=1) >= 3
    agreeing = agreeing[fresh][:_RANSAC_POSES]
    gains = np.exp(agreeing @ np.log(matches.gains) / agreeing.sum(axis=1))
    return fit_rigid(model, scene, agreeing / matches.blurs), gains
