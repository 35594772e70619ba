"""The coregistration worker's jobs: from the store to the pipelines, and back."""

from collections.abc import Mapping
from typing import Any

from spinscan.coregistration.colour.training import train
from spinscan.coregistration.drawing import draw
from spinscan.coregistration.horizon import warmup as horizon_warmup
from spinscan.coregistration.inputs import examples_of, orient_photo, photos_of
from spinscan.coregistration.multisensor import warmup as multisensor_warmup
from spinscan.coregistration.pipeline import coregister
from spinscan.formats.dem import read_dem
from spinscan.jobs.drawing import drawing_task
from spinscan.jobs.suiting import suited
from spinscan.jobs.task import Context, Task
from spinscan.jobs.warmup import FirstUse
from spinscan.schemas.colour import ColourRequest, ColourResult
from spinscan.schemas.coregister import CoregisterRequest, CoregisterResult
from spinscan.schemas.horizon import HorizonRequest, HorizonResult
from spinscan.store.cameras import with_camera_read
from spinscan.store.colours import load_table, save_table
from spinscan.store.models import open_models
from spinscan.store.scenes import read_scene, scene_cloud

_after_horizon_warm_up = FirstUse(horizon_warmup.warm_up)
_after_multisensor_warm_up = FirstUse(multisensor_warmup.warm_up)


def multisensor(body: Mapping[str, Any], context: Context) -> CoregisterResult:
    request, store = CoregisterRequest.model_validate(body), context.store
    entries, skipped = suited(context.models, request, "range scan")
    context.on_stage("reading the files", 0)
    scene = with_camera_read(request.scene, store.files.fetch)
    surface, photos = read_scene(store.files.fetch(scene.file), scene), photos_of(request, store.files.fetch)
    on_stage = _after_multisensor_warm_up(context.on_stage)
    on_stage("loading the models", 0)
    result = coregister(
        scene_cloud(surface, scene),
        open_models(store, entries),
        photos,
        starts=request.starts,
        sun=request.sun,
        tables={entry.name: load_table(store, entry.colours) for entry in entries if entry.colours},
        min_confidence=request.min_confidence,
        on_stage=on_stage,
    )
    result.notes += skipped
    return result


def horizon(body: Mapping[str, Any], context: Context) -> HorizonResult:
    request, fetch = HorizonRequest.model_validate(body), context.store.files.fetch
    context.on_stage("reading the files", 0)
    path, name = fetch(request.dem.file)
    dem = read_dem(path, name=name)
    return orient_photo(request, dem, fetch, lambda: _after_horizon_warm_up(context.on_stage))


def colours(body: Mapping[str, Any], context: Context) -> ColourResult:
    request, store = ColourRequest.model_validate(body), context.store
    table, result = train(examples_of(request, store.files.fetch), on_stage=context.on_stage)
    store.libraries.put_colours(request.library, request.model, save_table(store, table))
    return result


WARM_UPS = [multisensor_warmup.warm_up, horizon_warmup.warm_up]
TASKS: dict[str, Task] = {
    "coregister": multisensor,
    "horizon": horizon,
    "colours": colours,
    "draw": drawing_task(draw),
}
