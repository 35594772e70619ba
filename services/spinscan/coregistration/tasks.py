"""The coregistration worker's jobs: from the store to the pipelines, and back."""

from collections.abc import Mapping
from typing import Any

from spinscan.coregistration.colour.training import train
from spinscan.coregistration.horizon import warmup as horizon_warmup
from spinscan.coregistration.inputs import examples_of, orient_photo
from spinscan.formats.dem import read_dem
from spinscan.jobs.task import Context, Task
from spinscan.jobs.warmup import FirstUse
from spinscan.schemas.colour import ColourRequest, ColourResult
from spinscan.schemas.horizon import HorizonRequest, HorizonResult
from spinscan.store.colours import save_table

_after_horizon_warm_up = FirstUse(horizon_warmup.warm_up)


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


WARM_UPS = [horizon_warmup.warm_up]
TASKS: dict[str, Task] = {"horizon": horizon, "colours": colours}
