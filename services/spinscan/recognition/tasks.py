"""The recognition worker's jobs: from the store to the pipeline, and back."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

import numpy as np

from spinscan.formats.read import read_file, read_model
from spinscan.formats.types import Mesh, PointCloud
from spinscan.geometry.sampling import cloud_from_mesh
from spinscan.jobs.task import Context, OnStage, Task
from spinscan.recognition.pipeline import LibraryModel, recognize
from spinscan.recognition.warmup import warm_up
from spinscan.schemas.catalog import ModelInfo
from spinscan.schemas.problems import InputError
from spinscan.schemas.requests import RecognizeRequest, RegisterRequest, SceneOptions
from spinscan.schemas.search import SearchResult
from spinscan.store.stacks import open_stack, save_stack
from spinscan.store.store import Store
from spinscan.surface.stack import STACK_VERSION, Stack, build_stack

_OPEN_STACKS = 512
_WARM_UP_SHARE = 0.8
_warm = False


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
        diameter=_saved_stack(store, request.file, surface).diameter,
        notes=list(surface.notes),
        created_at=datetime.now(UTC),
    )
    store.libraries.put_model(request.library, model)
    return model


def search(body: Mapping[str, Any], context: Context) -> SearchResult:
    request, store = RecognizeRequest.model_validate(body), context.store
    context.on_stage("reading the scan", 0)
    scene, entries = request.scene, store.libraries.models(request.library, request.models)
    if not entries:
        raise InputError(
            "empty-library",
            f"The library {request.library!r} has no models. Register one, and wait for that job to succeed.",
        )
    path, name = store.files.path(scene.file), store.files.get(scene.file).name
    surface = read_file(path, name=name, K=scene.K, depth_scale=scene.depth_scale)
    on_stage = _after_warm_up(context.on_stage)
    on_stage("loading the models", 0)
    models = [LibraryModel(entry.name, _open_stack(store, entry.file), entry.units) for entry in entries]
    return recognize(
        scene_cloud(surface, scene), models, min_confidence=request.min_confidence, on_stage=on_stage
    )


def scene_cloud(surface: PointCloud | Mesh, options: SceneOptions) -> PointCloud:
    """The scan as points. What the caller says of its unit and viewpoint overrides the file."""
    cloud = cloud_from_mesh(surface) if isinstance(surface, Mesh) else surface
    viewpoint = cloud.viewpoint if options.viewpoint is None else np.array(options.viewpoint)
    return replace(cloud, units=options.units or cloud.units, viewpoint=viewpoint)


def _after_warm_up(on_stage: OnStage) -> OnStage:
    """Ready the kernels on first use. Returns the reporter for the rest of the job."""
    global _warm
    if _warm:
        return on_stage
    warm_up(lambda _, done: on_stage("compiling kernels (slow only the first time)", done * _WARM_UP_SHARE))
    _warm = True
    return lambda stage, done: on_stage(stage, _WARM_UP_SHARE + done * (1 - _WARM_UP_SHARE))


@lru_cache(_OPEN_STACKS)
def _open_stack(store: Store, file_id: str) -> Stack:
    return _saved_stack(store, file_id)


def _saved_stack(store: Store, file_id: str, surface: PointCloud | Mesh | None = None) -> Stack:
    """The stack of a model's file, built first if the cache lacks this version of it."""
    arrays = open_stack(store, file_id, STACK_VERSION)
    if arrays is None:
        surface = surface or read_model(store.files.path(file_id), name=store.files.get(file_id).name)
        built = build_stack(surface).to_arrays()
        save_stack(store, file_id, STACK_VERSION, built)
        arrays = open_stack(store, file_id, STACK_VERSION) or built
    return Stack.from_arrays(arrays)


TASKS: dict[str, Task] = {"register": register, "search": search, "recognize": search}
