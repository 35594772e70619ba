"""Recognition, stage by stage."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from spinscan.formats.types import PointCloud
from spinscan.geometry.kernel import Doubles
from spinscan.geometry.range_image import RangeImage, blank_range_image
from spinscan.geometry.threads import parallel_map, single_threaded_blas
from spinscan.recognition.report import describe_evidence, describe_symmetry, scene_from_model
from spinscan.recognition.scale import LibraryModel, Sized, scene_unit, searchable
from spinscan.recognition.scene import centre, prepare
from spinscan.schemas.search import DEFAULT_MIN_CONFIDENCE, Match, SearchResult
from spinscan.schemas.units import Unit
from spinscan.surface.competition import Entry, contest_features, gather_contenders, settle
from spinscan.surface.level import Level
from spinscan.surface.network import load_network
from spinscan.surface.search import polish, search_level

__all__ = ["LibraryModel", "OnStage", "judge", "match", "prepare_search", "recognize"]

MIN_CANDIDATE_CONFIDENCE = 0.1

OnStage = Callable[[str, float], None]


class Search(NamedTuple):
    """A scene made ready for the models that it can show, which are sorted by step."""

    sized: list[Sized]
    image: RangeImage
    levels: dict[float, Level]
    origin: Doubles
    units: Unit | None
    notes: list[str]


def prepare_search(scene: PointCloud, models: Sequence[LibraryModel]) -> Search:
    notes = list(scene.notes)
    points, origin = centre(scene)
    units = scene_unit(scene.units, models, notes)
    sized = sorted(
        searchable(points, models, units, scene.units is not None, notes), key=lambda item: item.step
    )
    widest = {step: max(item.model.stack.span for item in sized if item.step == step) for _, step in sized}
    image, levels = (
        prepare(points, origin, scene.viewpoint, widest, notes) if sized else (blank_range_image(), {})
    )
    return Search(sized, image, levels, origin, units, notes)


def match(search: Search) -> list[Entry]:
    """Every pose worth a full test, with its measures, for each model."""

    def match_level(step: float) -> list[Entry]:
        stacks = [item.model.stack for item in search.sized if item.step == step]
        fits = search_level(search.levels[step], search.image, stacks)
        return [Entry(stack, step, fit) for stack, fit in zip(stacks, fits, strict=True)]

    return [entry for entries in parallel_map(match_level, search.levels) for entry in entries]


def judge(search: Search, entries: list[Entry], min_confidence: float) -> SearchResult:
    sized, _, levels, origin, units, notes = search
    names = [item.model.name for item in sized]
    result = SearchResult(units=units, matches=[], candidates=[], notes=notes)
    if not entries:
        return result
    contest = gather_contenders(entries, load_network("pose"))
    odds = load_network("contest").log_odds(contest_features(contest))
    confidences, won = settle(contest, odds)
    worth_telling = np.count_nonzero(confidences >= min(min_confidence, MIN_CANDIDATE_CONFIDENCE))
    chosen = np.argsort(-confidences, kind="stable")[:worth_telling].tolist()
    for index, evidence in zip(chosen, describe_evidence(contest, entries, names, odds, chosen), strict=True):
        entry = entries[contest.entry[index]]
        pose = polish(levels[entry.step], entry.stack, entry.fits.poses[contest.fit[index]])
        found = Match(
            model=names[contest.entry[index]],
            T_scene_model=scene_from_model(entry.stack, entry.step, pose, origin).tolist(),
            confidence=confidences[index],
            evidence=evidence,
            symmetry=describe_symmetry(entry, pose, origin),
        )
        (result.matches if won[index] and found.confidence >= min_confidence else result.candidates).append(
            found
        )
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
