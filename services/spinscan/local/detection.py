"""Detection, taking what the client takes."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from os import PathLike
from typing import Unpack

from spinscan.client.options import SceneKeywords
from spinscan.client.sources import Source, as_content
from spinscan.detection import pipeline
from spinscan.detection.tasks import completed
from spinscan.formats.clean import clean
from spinscan.formats.survey import open_survey, survey_of_content
from spinscan.formats.types import PointCloud
from spinscan.local.files import read_options
from spinscan.recognition.pipeline import identify as identify_regions
from spinscan.schemas.search import DEFAULT_MIN_CONFIDENCE, SearchResult
from spinscan.surface.library import LibraryModel

_BATCH = 16


def detect(
    scan: Source,
    models: Sequence[LibraryModel],
    *,
    min_confidence: float = DEFAULT_MIN_CONFIDENCE,
    identify: bool = True,
    **scene: Unpack[SceneKeywords],
) -> SearchResult:
    """Find `models` in a survey, as the server would. With `identify=False`, stop at the regions."""
    options = read_options(scan, scene)
    if isinstance(scan, str | PathLike):
        survey = open_survey(scan, units=options.units, layout=options)
    else:
        survey = survey_of_content(clean(as_content(scan)), options.units)

    def in_process(
        regions: Iterator[PointCloud], names: Sequence[str], on_finished: Callable[[int], None]
    ) -> list[SearchResult]:
        by_name = {model.name: model for model in models}
        results: list[SearchResult] = []
        while batch := list(islice(regions, _BATCH)):
            results += identify_regions(
                batch, [by_name[name] for name in names], min_confidence=min_confidence
            )
            on_finished(len(results))
        return results

    result = pipeline.detect(
        survey,
        models,
        in_process if identify else None,
        min_confidence=min_confidence,
        on_stage=lambda stage, done: None,
    )
    return completed(result, survey, options)
