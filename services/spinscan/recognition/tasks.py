"""The recognition worker's jobs: from the store to the pipeline, and back."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import numpy as np

from spinscan.formats.read import read_file, read_model
from spinscan.formats.types import Mesh, PointCloud
from spinscan.geometry.sampling import cloud_from_mesh
from spinscan.jobs.task import Context, Task
from spinscan.jobs.warmup import FirstUse
from spinscan.recognition.pipeline import identify, recognize
from spinscan.recognition.warmup import warm_up
from spinscan.schemas.catalog import ModelInfo
from spinscan.schemas.parts import Identified, IdentifyRequest
from spinscan.schemas.requests import RecognizeRequest, RegisterRequest, SceneOptions
from spinscan.schemas.search import SearchResult
from spinscan.store.models import open_models, saved_model
from spinscan.store.regions import load_regions

_after_warm_up = FirstUse(warm_up)


def register(body: Mapping[str, Any], context: Context) -> ModelInfo:
    request, store = RegisterRequest.model_validate(body), context.store
    context.on_stage("reading the model", 0)
    surface = read_model(store.files.path(request.file), name=store.files.get(request.file).name)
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
    store.libraries.put_model(request.library, model)
    return model


def search(body: Mapping[str, Any], context: Context) -> SearchResult:
    request, store = RecognizeRequest.model_validate(body), context.store
    context.on_stage("reading the scan", 0)
    scene, entries = request.scene, store.libraries.to_search(request.library, request.models)
    path, name = store.files.path(scene.file), store.files.get(scene.file).name
    surface = read_file(path, name=name, K=scene.K, depth_scale=scene.depth_scale)
    on_stage = _after_warm_up(context.on_stage)
    on_stage("loading the models", 0)
    cloud, models = scene_cloud(surface, scene), open_models(store, entries)
    result = recognize(cloud, models, min_confidence=request.min_confidence, on_stage=on_stage)
    return result.model_copy(update={"crs": cloud.crs})


def identify_part(body: Mapping[str, Any], context: Context) -> Identified:
    request, store = IdentifyRequest.model_validate(body), context.store
    regions = load_regions(store.scratch / request.regions)
    _after_warm_up(context.on_stage)
    models = open_models(store, request.models)
    return Identified(results=identify(regions, models, min_confidence=request.min_confidence))


def scene_cloud(surface: PointCloud | Mesh, options: SceneOptions) -> PointCloud:
    """The scan as points. What the caller says of its unit and viewpoint overrides the file."""
    cloud = cloud_from_mesh(surface) if isinstance(surface, Mesh) else surface
    viewpoint = cloud.viewpoint if options.viewpoint is None else np.array(options.viewpoint)
    return replace(cloud, units=options.units or cloud.units, viewpoint=viewpoint)


TASKS: dict[str, Task] = {
    "register": register,
    "search": search,
    "recognize": search,
    "identify": identify_part,
}
