"""Multisensor coregistration, stage by stage."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from spinscan.coregistration.colour.table import Table
from spinscan.coregistration.multisensor.adjustment import adjust
from spinscan.coregistration.multisensor.colour_cues import favoured_points
from spinscan.coregistration.multisensor.contest import (
    OFFSET_PLAY,
    Contender,
    contend,
    measure,
)
from spinscan.coregistration.multisensor.features import contender_features
from spinscan.coregistration.multisensor.hypothesis import Hypothesis, find_rivals
from spinscan.coregistration.multisensor.optical import Photo, View, best_offsets, open_view
from spinscan.coregistration.multisensor.proposals import search_scan, shortlist
from spinscan.coregistration.multisensor.report import describe
from spinscan.coregistration.multisensor.setting import Setting, prepare
from spinscan.coregistration.multisensor.starts import search_starts
from spinscan.formats.types import PointCloud
from spinscan.geometry.kernel import Doubles
from spinscan.geometry.threads import parallel_map, single_threaded_blas
from spinscan.schemas.coregister import CoregisterResult, Start
from spinscan.schemas.search import DEFAULT_MIN_CONFIDENCE, MIN_CANDIDATE_CONFIDENCE
from spinscan.surface.competition import settle
from spinscan.surface.library import LibraryModel
from spinscan.surface.network import load_network

__all__ = ["Photo", "coregister", "judge", "propose", "refine"]

_LEAST_LEAD = 2.5
"""How far the edges' fit must stand out, in deviations, for an image's offset to be reported."""


class Matched(NamedTuple):
    views: list[View]
    contenders: list[Contender]


def propose(setting: Setting, photos: Sequence[Photo], tables: Mapping[str, Table]) -> list[Hypothesis]:
    if setting.image is None:
        return []
    if setting.starts:
        return shortlist(search_starts(setting.image, setting.starts))
    favoured = favoured_points(setting.image.points, setting.origin, photos, tables)
    return shortlist(search_scan(setting.image, setting.targets, favoured))


def refine(
    setting: Setting, hypotheses: list[Hypothesis], photos: Sequence[Photo], sun: ArrayLike | None
) -> Matched:
    image = setting.image
    if image is None or not hypotheses:
        return Matched([], [])
    light = (
        np.zeros(3)
        if sun is None
        else np.asarray(sun, np.float64) / (np.linalg.norm(np.asarray(sun)) + 1e-300)
    )
    opened = parallel_map(lambda photo: open_view(photo, setting.origin, light, image, hypotheses), photos)
    views = [view for view in opened if view]
    return Matched(views, contend(hypotheses, views))


def _share_offsets(winners: list[Contender], views: list[View]) -> tuple[list[Contender], Doubles]:
    """One offset for each image, from all the objects at once, and each object fitted anew under it."""
    offsets = best_offsets(views, [each.shifts for each in winners])
    own = np.array([each.adjusted.offsets for each in winners])
    amounts = np.array([[fit.amount if fit else 0 for fit in each.edge_fits] for each in winners])[..., None]
    # The pooled scores fix the whole pixel; the objects that were refined near it give the fraction.
    weights = amounts * (np.linalg.norm(own - offsets, axis=2, keepdims=True) < 2 * OFFSET_PLAY)
    offsets = (offsets + (weights * own).sum(axis=0)) / (1 + weights.sum(axis=0))

    def finish(each: Contender) -> Contender:
        return measure(adjust(each.hypothesis, views, offsets, 0.1, final=True), views, each.shifts)

    return parallel_map(finish, winners), offsets


def judge(setting: Setting, matched: Matched, min_confidence: float) -> CoregisterResult:
    views, contenders = matched
    result = CoregisterResult(units=setting.units, matches=[], candidates=[], offsets={}, notes=setting.notes)
    if not contenders:
        return result
    rivals = find_rivals([each.hypothesis for each in contenders])
    odds = load_network("contest", "spinscan.coregistration.multisensor").log_odds(
        contender_features(contenders, rivals, setting.starts)
    )
    confidences, won = settle(rivals, odds)
    sure = np.flatnonzero(won & (confidences >= min_confidence)).tolist()
    finished = dict(enumerate(contenders))
    if sure:
        winners, offsets = _share_offsets([contenders[index] for index in sure], views)
        finished.update(zip(sure, winners, strict=True))
        for k, view in enumerate(views):
            leads = [max(fit.lead, 0) for each in winners if (fit := each.edge_fits[k])]
            if sum(leads) > _LEAST_LEAD * np.sqrt(len(leads)):
                result.offsets[view.name] = tuple((offsets[k] * view.shrink).tolist())
    for index in np.argsort(-confidences, kind="stable").tolist():
        if index in sure or confidences[index] >= MIN_CANDIDATE_CONFIDENCE:
            others, rival = np.flatnonzero(rivals[index]), None
            if len(others):
                best = others[odds[others].argmax()]
                rival = contenders[best].hypothesis.target.name, float(odds[index] - odds[best])
            found = describe(finished[index], views, setting.origin, confidences[index], rival)
            (result.matches if index in sure else result.candidates).append(found)
    return result


def coregister(
    scene: PointCloud,
    models: Sequence[LibraryModel],
    photos: Sequence[Photo] = (),
    *,
    starts: Sequence[Start] | None = None,
    sun: ArrayLike | None = None,
    tables: Mapping[str, Table] | None = None,
    min_confidence: float = DEFAULT_MIN_CONFIDENCE,
    on_stage: Callable[[str, float], None] = lambda stage, done: None,
) -> CoregisterResult:
    """The models in one view of a range sensor and its images, and each image's offset.

    `sun` points to the sun, in the scene's frame. `tables` are colour classifiers, by model.
    """
    with single_threaded_blas():
        on_stage("prepare", 0.0)
        setting = prepare(scene, models, starts)
        on_stage("propose", 0.1)
        hypotheses = propose(setting, photos, tables or {})
        on_stage("refine", 0.7)
        matched = refine(setting, hypotheses, photos, sun)
        on_stage("judge", 0.9)
        result = judge(setting, matched, min_confidence)
    result.notes += [f"{photo.name}: {note}" for photo in photos for note in photo.camera.notes]
    result.notes += [
        f"No offset for {photo.name}: no match's edges show clearly in it. Check its camera and extrinsics."
        for photo in photos
        if result.matches and photo.name not in result.offsets
    ]
    return result
