"""The ingest worker's jobs."""

from collections.abc import Mapping
from typing import Any

from spinscan.formats.kinds import kind_of
from spinscan.formats.read import read_model
from spinscan.ingest.inspection import describe
from spinscan.ingest.routing import worker_for
from spinscan.jobs.suiting import suited
from spinscan.jobs.task import Context, HandOn, Task
from spinscan.schemas.catalog import LibraryInfo
from spinscan.schemas.inspection import Inspection
from spinscan.schemas.problems import InputError
from spinscan.schemas.requests import ImportRequest, InspectRequest, RecognizeRequest, RegisterRequest
from spinscan.store.archives import import_library
from spinscan.store.cameras import with_camera_read


def inspect(body: Mapping[str, Any], context: Context) -> Inspection:
    scene, fetch = InspectRequest.model_validate(body).scene, context.store.files.fetch
    context.on_stage("reading the file", 0)
    return describe(*fetch(scene.file), with_camera_read(scene, fetch))


def register(body: Mapping[str, Any], context: Context) -> HandOn:
    """Refuse a bad surface here, before it waits behind searches or for kernels to compile."""
    request = RegisterRequest.model_validate(body)
    context.on_stage("checking the file", 0)
    path, name = context.store.files.fetch(request.file)
    if kind_of(path, name) == "volume":
        return HandOn("ctsift")
    read_model(path, name=name)
    if given := request.model_dump(include={"crop", "spacing", "series"}, exclude_none=True):
        raise InputError("not-a-volume", f"{name}: only a CT volume takes `{min(given)}`. Leave it out.")
    return HandOn("recognition" if request.density is None else "ctsift")


def search(body: Mapping[str, Any], context: Context) -> HandOn:
    request = RecognizeRequest.model_validate(body)
    context.on_stage("choosing the search", 0)
    path, name = context.store.files.fetch(request.scene.file)
    if kind_of(path, name) == "volume":
        return HandOn("ctsift")
    return HandOn(worker_for(path, name, request.scene, suited(context.models, request, "range scan")[0]))


def unpack(body: Mapping[str, Any], context: Context) -> LibraryInfo:
    request, store = ImportRequest.model_validate(body), context.store
    context.on_stage("unpacking the library", 0)
    path = store.files.fetch(request.file).path
    return import_library(store, path, request.library, context.settings.max_upload_bytes)


WARM_UPS = ()
TASKS: dict[str, Task] = {"inspect": inspect, "register": register, "search": search, "import": unpack}
