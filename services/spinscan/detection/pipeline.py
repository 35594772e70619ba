"""Detection, stage by stage."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from spinscan.detection.inventory import gather, ranked
from spinscan.detection.regions import OVERLAP, find_regions
from spinscan.detection.tiles import Tiles
from spinscan.formats.survey import Survey
from spinscan.formats.types import PointCloud
from spinscan.geometry.kernel import Doubles
from spinscan.geometry.threads import single_threaded_blas
from spinscan.schemas.search import DEFAULT_MIN_CONFIDENCE, Region, SearchResult
from spinscan.surface.library import LibraryModel
from spinscan.surface.scale import Sized, centre, measure, scene_unit, searchable

Identify = Callable[[Iterator[PointCloud], Sequence[str], Callable[[int], None]], list[SearchResult]]
"""Searches each region for the named models, says how many are done as it goes, and keeps their order."""

_TILE_POINTS = 1_500_000
_ASSUMED = (
    "Searched as a survey with z up, for objects that stand upright on the ground, modelled with z or y up. "
    "For anything else, use `recognize`."
)
_READING = 0.15
_CUEING = 0.2
"""Shares of the work, for progress."""


def _tiles_for(survey: Survey, origin: Doubles, models: Sequence[Sized], folder: Path) -> Tiles:
    largest = max(item.diameter for item in models)
    low, high = np.nan_to_num(survey.bounds)
    side = math.sqrt(abs(np.prod((high - low)[:2])) * _TILE_POINTS / max(survey.count, 1))
    side = min(max(side, 5 * largest), 30 * largest)
    # Starting just outside the data's corner keeps a small survey in one tile.
    corner = origin[:2] - np.mod(origin[:2] - low[:2] + OVERLAP * largest, side)
    return Tiles(folder, np.append(corner, origin[2]), side, OVERLAP * largest)


def detect(
    survey: Survey,
    models: Sequence[LibraryModel],
    identify: Identify | None,
    *,
    min_confidence: float = DEFAULT_MIN_CONFIDENCE,
    on_stage: Callable[[str, float], None] = lambda stage, done: None,
) -> SearchResult:
    """The models in a survey whose z is up. With no `identify`, only the regions where they may be."""
    on_stage("read", 0.0)
    notes: list[str] = []
    chunks = survey.chunks()
    first = next((chunk for chunk in chunks if len(chunk.points)), PointCloud(np.empty((0, 3))))
    points, origin = centre(first)
    units = scene_unit(survey.units, models, notes)
    extent, spacing = measure(points)
    # At best, the chunks still to come all fall between these points.
    spacing *= math.sqrt(min(len(points) / max(survey.count, 1), 1))
    sized = searchable(extent, spacing, models, units, survey.units is not None, notes)
    if not sized:
        return SearchResult(units=units, matches=[], candidates=[], notes=[*survey.notes, *notes], regions=[])

    regions: list[Region] = []
    owned: list[Doubles] = []
    cued_share = progress = 0.0

    def report(identified: int) -> None:
        nonlocal progress
        identified_share = identified / max(len(regions), 1) if identify else 1
        progress = max(
            progress, _READING + cued_share * (_CUEING + (1 - _READING - _CUEING) * identified_share)
        )
        on_stage("find regions" if cued_share < 1 else "identify", progress)

    def cut_regions(tiles: Tiles) -> Iterator[PointCloud]:
        nonlocal cued_share
        done = 0
        for tile in tiles:
            report(0)
            cutouts = find_regions(tile, sized)
            regions.extend(cutout.region for cutout in cutouts)
            owned.extend(cutout.owns for cutout in cutouts)
            done += len(tile.points)
            cued_share = done / tiles.sizes.total()
            yield from (replace(cutout.cloud, units=units) for cutout in cutouts)
        report(0)

    with single_threaded_blas(), TemporaryDirectory() as folder:
        tiles, read = _tiles_for(survey, origin, sized, Path(folder)), 0
        for chunk in itertools.chain([first], chunks):
            tiles.add(chunk)
            read += len(chunk.points)
            on_stage("read", _READING * min(read / max(survey.count, 1), 1))
        if identify is None:
            results = [
                SearchResult(units=units, matches=[], candidates=[], notes=[]) for _ in cut_regions(tiles)
            ]
        else:
            results = identify(cut_regions(tiles), [item.model.name for item in sized], report)

    if sparse := sum(bool(result.notes) for result in results):
        notes.append(
            f"In {sparse} of {len(results)} regions the points were too sparse for some of the models."
        )
    notes.append(_ASSUMED)
    matches, candidates = gather(results, owned)
    notes = [*survey.notes, *notes]
    return SearchResult(
        units=units, matches=matches, candidates=candidates, notes=notes, regions=ranked(regions)
    )
