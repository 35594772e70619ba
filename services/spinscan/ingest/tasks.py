"""The ingest worker's jobs."""

from collections.abc import Mapping
from typing import Any

from spinscan.formats.read import read_model
from spinscan.ingest.inspection import describe
from spinscan.ingest.routing import worker_for
from spinscan.jobs.task import Context, HandOn, Task
from spinscan.schemas.catalog import Inspection
from spinscan.schemas.requests import InspectRequest, RecognizeRequest, RegisterRequest


def inspect(body: Mapping[str, Any], context: Context) -> Inspection:
    scene, files = InspectRequest.model_validate(body).scene, context.store.files
    context.on_stage("reading the file", 0)
    return describe(files.path(scene.file), files.get(scene.file).name, scene)


def register(body: Mapping[str, Any], context: Context) -> HandOn:
    """Refuse a bad file here, before it waits behind searches or for kernels to compile."""
    request, files = RegisterRequest.model_validate(body), context.store.files
    context.on_stage("checking the file", 0)
    read_model(files.path(request.file), name=files.get(request.file).name)
    return HandOn("recognition")


def search(body: Mapping[str, Any], context: Context) -> HandOn:
    request, store = RecognizeRequest.model_validate(body), context.store
    context.on_stage("choosing the search", 0)
    scene, models = request.scene, store.libraries.to_search(request.library, request.models)
    return HandOn(worker_for(store.files.path(scene.file), store.files.get(scene.file).name, scene, models))


TASKS: dict[str, Task] = {"inspect": inspect, "register": register, "search": search}
