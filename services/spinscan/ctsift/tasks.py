"""The CT-SIFT worker's jobs: from the store to the pipeline, and back."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

from PIL.Image import Image

from spinscan.ctsift.pipeline import find_items
from spinscan.ctsift.projections import draw_projections, items_of
from spinscan.ctsift.reference import REFERENCE_VERSION, Reference, build_reference
from spinscan.ctsift.slices import slices_nrrd
from spinscan.ctsift.warmup import warm_up
from spinscan.formats.kinds import kind_of
from spinscan.formats.read import read_model
from spinscan.formats.types import Mesh, Model, Volume
from spinscan.formats.volumes import read_volume
from spinscan.jobs.drawing import drawing_task
from spinscan.jobs.suiting import suited
from spinscan.jobs.task import Context, Task
from spinscan.jobs.warmup import FirstUse
from spinscan.schemas.catalog import ModelInfo
from spinscan.schemas.ct import CtResult
from spinscan.schemas.drawing import DrawRequest
from spinscan.schemas.problems import InputError
from spinscan.schemas.requests import ModelOptions, RecognizeRequest, RegisterRequest, SceneOptions
from spinscan.schemas.units import METRES
from spinscan.store.files import Fetched
from spinscan.store.stacks import OPEN_STACKS, cached_stack
from spinscan.store.store import Store

_after_warm_up = FirstUse(warm_up)


def register(body: Mapping[str, Any], context: Context) -> ModelInfo:
    request, store = RegisterRequest.model_validate(body), context.store
    context.on_stage("reading the model", 0)
    item = read_item(store.files.fetch(request.file), request)
    on_stage = _after_warm_up(context.on_stage)
    on_stage("building the reference", 0.1)
    units = "mm" if isinstance(item, Volume) else request.units or item.units
    options = request.options().model_copy(update={"units": units})
    reference = _saved(store, request.file, options, item)
    model = ModelInfo(
        **dict(options),
        name=request.model,
        file=request.file,
        kind="volume" if isinstance(item, Volume) else "surface",
        diameter=reference.diameter * METRES["mm"] / METRES[units or "mm"],
        notes=list(reference.notes),
        created_at=datetime.now(UTC),
    )
    return store.libraries.put_model(request.library, model)


def search(body: Mapping[str, Any], context: Context) -> CtResult:
    request, store = RecognizeRequest.model_validate(body), context.store
    entries, skipped = suited(context.models, request, "CT volume")
    context.on_stage("reading the volume", 0)
    volume = read_scan(store.files.fetch(request.scene.file), request.scene)
    on_stage = _after_warm_up(context.on_stage)
    on_stage("loading the references", 0)
    references = {entry.name: _opened(store, entry.file, entry.options()) for entry in entries}
    result = find_items(volume, references, min_confidence=request.min_confidence, on_stage=on_stage)
    result.notes += skipped
    return result


def draw(order: DrawRequest, context: Context) -> bytes | Image:
    scene, store = RecognizeRequest.model_validate(order.request).scene, context.store
    volume = read_scan(store.files.fetch(scene.file), scene)
    references = {entry.name: _opened(store, entry.file, entry.options()) for entry in context.models}
    items = items_of(CtResult.model_validate(order.result), references, order.options.only)
    return draw_projections(volume, items) if order.form == "png" else slices_nrrd(volume, items)


def read_scan(file: Fetched, options: SceneOptions | ModelOptions) -> Volume:
    if options.units not in (None, "mm"):
        raise InputError(
            "volume-units", "A volume is in millimetres. Leave `units` out; `spacing` overrides the file's."
        )
    return read_volume(file.path, name=file.name, spacing=options.spacing, series=options.series)


def read_item(file: Fetched, options: ModelOptions) -> Volume | Model:
    return read_scan(file, options) if kind_of(*file) == "volume" else read_model(file.path, name=file.name)


def reference_of(item: Volume | Model, options: ModelOptions) -> Reference:
    if isinstance(item, Mesh):
        units = options.units or item.units
        assumed = () if units else ("The mesh states no unit, and was taken to be in millimetres.",)
        vertices = item.vertices * (METRES[units or "mm"] / METRES["mm"])
        item = replace(item, vertices=vertices, units="mm", notes=item.notes + assumed)
    elif not isinstance(item, Volume):
        raise InputError(
            "not-a-solid", "Only a closed, rigid mesh can be given a `density`. Send one, or a CT scan."
        )
    return build_reference(item, crop=options.crop, density=options.density)


@lru_cache(OPEN_STACKS)
def _opened(store: Store, file_id: str, options: ModelOptions) -> Reference:
    return _saved(store, file_id, options)


def _saved(
    store: Store, file_id: str, options: ModelOptions, item: Volume | Model | None = None
) -> Reference:
    """`item` saves reading the file again."""

    def build() -> Mapping[str, Any]:
        return reference_of(item or read_item(store.files.fetch(file_id), options), options).to_arrays()

    return Reference.from_arrays(
        cached_stack(store, file_id, REFERENCE_VERSION + options.model_dump_json(), build)
    )


WARM_UPS = [warm_up]
TASKS: dict[str, Task] = {"register": register, "search": search, "ct": search, "draw": drawing_task(draw)}
