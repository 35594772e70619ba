"""Recognition, stage by stage."""

from collections.abc import Callable, Sequence

import numpy as np

from spinscan.formats.types import PointCloud
from spinscan.geometry.threads import parallel_map, single_threaded_blas
from spinscan.recognition.assemblies import assemble
from spinscan.schemas.search import DEFAULT_MIN_CONFIDENCE, MIN_CANDIDATE_CONFIDENCE, SearchResult
from spinscan.surface.competition import Entry, contest_features, contest_network, gather_contenders, settle
from spinscan.surface.level import Level
from spinscan.surface.library import LibraryModel
from spinscan.surface.network import load_network
from spinscan.surface.report import describe_evidence, describe_match
from spinscan.surface.scene import Search, prepare_region, prepare_search
from spinscan.surface.search import polish, search_level
from spinscan.surface.sight import Sight
from spinscan.surface.stack import Stack

__all__ = ["LibraryModel", "OnStage", "identify", "judge", "match", "recognize"]

OnStage = Callable[[str, float], None]


def match(search: Search) -> list[Entry]:
    """Every pose worth a full test, with its measures, for each model."""

    def match_level(level: Level) -> list[Entry]:
        step, sight = level.step, Sight(search.image, level.step, level.tolerance)
        models = [item.model for item in search.sized if item.step == step]
        parts = [(part, part is not model.stack) for model in models for part in model.rigid_parts]
        all_fits = iter(search_level(level, sight, *zip(*parts, strict=True)))
        entries = []
        for model in models:
            fits = [next(all_fits) for _ in model.rigid_parts]
            if isinstance(model.stack, Stack):
                entries.append(Entry(model.name, model.stack, step, fits[0]))
            else:
                entries += assemble(level, sight, model.name, model.stack, fits)
        return entries

    return [entry for entries in parallel_map(match_level, search.levels.values()) for entry in entries]


def judge(search: Search, entries: list[Entry], min_confidence: float) -> SearchResult:
    result = SearchResult(units=search.units, matches=[], candidates=[], notes=search.notes)
    if not entries:
        return result
    contest = gather_contenders(entries, load_network("pose"))
    odds = load_network(contest_network(contest)).log_odds(contest_features(contest))
    confidences, won = settle(contest.rivals, odds)
    worth_telling = np.count_nonzero(confidences >= min(min_confidence, MIN_CANDIDATE_CONFIDENCE))
    chosen = np.argsort(-confidences, kind="stable")[:worth_telling].tolist()
    for index, evidence in zip(chosen, describe_evidence(contest, entries, odds, chosen), strict=True):
        entry = entries[contest.entry[index]]
        pose = polish(search.levels[entry.step], entry.stack, entry.fits.poses[contest.fit[index]])
        sure = won[index] and confidences[index] >= min_confidence
        found = describe_match(entry, pose, search.origin, confidences[index], evidence)
        (result.matches if sure else result.candidates).append(found)
    return result


def recognize(
    scene: PointCloud,
    models: Sequence[LibraryModel],
    *,
    min_confidence: float = DEFAULT_MIN_CONFIDENCE,
    on_stage: OnStage = lambda stage, done: None,
) -> SearchResult:
    """Which of the models are in the scene, and where. `on_stage` hears each stage and the share done."""
    with single_threaded_blas():
        on_stage("prepare", 0.0)
        search = prepare_search(scene, models)
        on_stage("match", 0.3)
        entries = match(search)
        on_stage("judge", 0.9)
        return judge(search, entries, min_confidence)


def identify(
    regions: Sequence[PointCloud],
    models: Sequence[LibraryModel],
    *,
    min_confidence: float = DEFAULT_MIN_CONFIDENCE,
) -> list[SearchResult]:
    """`recognize`, for each of the regions that detection cut from a survey."""

    def search_region(region: PointCloud) -> SearchResult:
        search = prepare_region(region, models)
        return judge(search, match(search), min_confidence)

    with single_threaded_blas():
        return parallel_map(search_region, regions)
