"""The detection worker's jobs: from the store to the pipeline, and back."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from spinscan.detection.fan_out import identify_in_parts
from spinscan.detection.pipeline import detect
from spinscan.detection.warmup import warm_up
from spinscan.formats.survey import Survey, open_survey
from spinscan.jobs.suiting import suited
from spinscan.jobs.task import Context, Task
from spinscan.jobs.warmup import FirstUse
from spinscan.schemas.requests import DetectRequest, SceneOptions
from spinscan.schemas.search import SearchResult
from spinscan.store.models import open_models

_after_warm_up = FirstUse(warm_up)


def search(body: Mapping[str, Any], context: Context) -> SearchResult:
    request, store = DetectRequest.model_validate(body), context.store
    entries, skipped = suited(context.models, request, "range scan")
    context.on_stage("opening the survey", 0)
    scene = request.scene
    path, name = store.files.fetch(scene.file)
    survey = open_survey(path, name=name, units=scene.units, layout=scene)
    on_stage = _after_warm_up(context.on_stage)
    on_stage("loading the models", 0)
    identify = partial(identify_in_parts, context, entries, request.min_confidence)
    result = detect(
        survey,
        open_models(store, entries),
        identify if request.identify else None,
        min_confidence=request.min_confidence,
        on_stage=on_stage,
    )
    result.notes += skipped
    return completed(result, survey, scene)


def completed(result: SearchResult, survey: Survey, options: SceneOptions) -> SearchResult:
    """`result`, with what the file and the request add to it."""
    unused = ["Detection takes the scan to be from above, so `viewpoint` was not used."]
    notes = result.notes + unused if options.viewpoint else result.notes
    return result.model_copy(update={"crs": survey.crs, "notes": notes})


WARM_UPS = [warm_up]
TASKS: dict[str, Task] = {"detect": search, "search": search}
