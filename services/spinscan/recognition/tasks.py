"""The recognition worker's jobs: from the store to the pipeline, and back."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from spinscan.formats.read import read_model
from spinscan.jobs.drawing import drawing_task
from spinscan.jobs.suiting import suited
from spinscan.jobs.task import Context, Task
from spinscan.jobs.warmup import FirstUse
from spinscan.recognition.demo import demo_files
from spinscan.recognition.drawing.task import draw
from spinscan.recognition.pipeline import identify, recognize
from spinscan.recognition.warmup import warm_up
from spinscan.schemas.catalog import ModelInfo
from spinscan.schemas.parts import Identified, IdentifyRequest
from spinscan.schemas.requests import RecognizeRequest, RegisterRequest
from spinscan.schemas.search import SearchResult
from spinscan.store.cameras import with_camera_read
from spinscan.store.models import open_models, saved_model
from spinscan.store.regions import load_regions
from spinscan.store.scenes import read_scene, scene_cloud

_after_warm_up = FirstUse(warm_up)


def register(body: Mapping[str, Any], context: Context) -> ModelInfo:
    request, store = RegisterRequest.model_validate(body), context.store
    context.on_stage("reading the model", 0)
    path, name = store.files.fetch(request.file)
    surface = read_model(path, name=name)
    on_stage = _after_warm_up(context.on_stage)
    on_stage("building the stack", 0.1)
    model = ModelInfo(
        name=request.model,
        file=request.file,
        units=request.units or surface.units,
        diameter=saved_model(store, request.file, surface).diameter,
        notes=list(surface.notes),
        created_at=datetime.now(UTC),
    )
    return store.libraries.put_model(request.library, model)


def search(body: Mapping[str, Any], context: Context) -> SearchResult:
    request, store = RecognizeRequest.model_validate(body), context.store
    entries, skipped = suited(context.models, request, "range scan")
    context.on_stage("reading the scan", 0)
    scene = with_camera_read(request.scene, store.files.fetch)
    surface = read_scene(store.files.fetch(scene.file), scene)
    on_stage = _after_warm_up(context.on_stage)
    on_stage("loading the models", 0)
    cloud, models = scene_cloud(surface, scene), open_models(store, entries)
    result = recognize(cloud, models, min_confidence=request.min_confidence, on_stage=on_stage)
    return result.model_copy(update={"crs": cloud.crs, "notes": result.notes + skipped})


def identify_part(body: Mapping[str, Any], context: Context) -> Identified:
    request, store = IdentifyRequest.model_validate(body), context.store
    regions = load_regions(store, request.regions)
    _after_warm_up(context.on_stage)
    models = open_models(store, request.models)
    return Identified(results=identify(regions, models, min_confidence=request.min_confidence))


WARM_UPS = [warm_up]
TASKS: dict[str, Task] = {
    "register": register,
    "search": search,
    "recognize": search,
    "identify": identify_part,
    "demo": demo_files,
    "draw": drawing_task(draw),
}
