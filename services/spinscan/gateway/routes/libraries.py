"""/v1/libraries"""

from typing import Annotated

from fastapi import APIRouter, Path, Query, Request
from fastapi.responses import StreamingResponse

from spinscan.gateway.backend import BackendDep
from spinscan.gateway.submitting import SUBMITS, SubmitDep
from spinscan.gateway.uploads import BYTES, RAW_BODY, attachment, receive_file
from spinscan.schemas.catalog import LibraryInfo, ModelInfo
from spinscan.schemas.colour import ColourRequest, ColourSource
from spinscan.schemas.jobs import ColoursJob, ImportJob, Job, RegisterJob, SearchJob
from spinscan.schemas.names import Name
from spinscan.schemas.requests import ImportRequest, ModelSource, RegisterRequest
from spinscan.schemas.search_query import SearchQuery
from spinscan.store import archives

router = APIRouter(prefix="/v1/libraries", tags=["libraries"])
LibraryInPath = Annotated[Name, Path(examples=["parts"])]
ModelInPath = Annotated[Name, Path(examples=["bracket"])]


@router.get("")
def list_libraries(backend: BackendDep) -> list[LibraryInfo]:
    """Every library, with its models.

    curl localhost:8000/v1/libraries
    """
    return backend.store.libraries.all()


@router.get("/{library}")
def get_library(library: LibraryInPath, backend: BackendDep) -> LibraryInfo:
    """One library, with its models.

    curl localhost:8000/v1/libraries/parts
    """
    return backend.store.libraries.get(library)


@router.delete("/{library}", status_code=204)
def delete_library(library: LibraryInPath, backend: BackendDep) -> None:
    """Delete a library and its models. Their files are left to expire.

    curl -X DELETE localhost:8000/v1/libraries/parts
    """
    backend.store.libraries.delete(library)


@router.get("/{library}/models")
def list_models(library: LibraryInPath, backend: BackendDep) -> list[ModelInfo]:
    """A library's models, by name.

    curl localhost:8000/v1/libraries/parts/models
    """
    return backend.store.libraries.models(library)


@router.put("/{library}/models/{model}", response_model=RegisterJob, **SUBMITS)
async def put_model(
    library: LibraryInPath, model: ModelInPath, source: ModelSource, submit: SubmitDep
) -> Job:
    """Register a mesh, a cloud, a zipped URDF or a CT volume, creating the library if it is new.

    The model is added, or replaces one of the same name, when the job succeeds.

        curl -X PUT --json '{"file": "'$FILE'", "units": "mm"}' -H 'Prefer: wait=120' \\
          localhost:8000/v1/libraries/parts/models/bracket
    """
    return await submit("register", RegisterRequest(library=library, model=model, **dict(source)))


@router.get("/{library}/models/{model}")
def get_model(library: LibraryInPath, model: ModelInPath, backend: BackendDep) -> ModelInfo:
    """One model.

    curl localhost:8000/v1/libraries/parts/models/bracket
    """
    return backend.store.libraries.models(library, [model])[0]


@router.delete("/{library}/models/{model}", status_code=204)
def delete_model(library: LibraryInPath, model: ModelInPath, backend: BackendDep) -> None:
    """Delete a model. Its file is left to expire.

    curl -X DELETE localhost:8000/v1/libraries/parts/models/bracket
    """
    backend.store.libraries.delete_model(library, model)


@router.put("/{library}/models/{model}/colours", response_model=ColoursJob, **SUBMITS)
async def put_colours(
    library: LibraryInPath, model: ModelInPath, source: ColourSource, submit: SubmitDep
) -> Job:
    """Learn a model's colours from labelled images. They then cue coregistration.

        curl -X PUT --json '{"images": [{"file": "'$FILE'", "boxes": [[376, 226, 60, 91]]}]}' \\
          -H 'Prefer: wait=120' localhost:8000/v1/libraries/parts/models/bracket/colours
    """
    return await submit("colours", ColourRequest(library=library, model=model, images=source.images))


@router.delete("/{library}/models/{model}/colours", status_code=204)
def delete_colours(library: LibraryInPath, model: ModelInPath, backend: BackendDep) -> None:
    """Forget a model's colours.

    curl -X DELETE localhost:8000/v1/libraries/parts/models/bracket/colours
    """
    backend.store.libraries.put_colours(library, model, None)


@router.post("/{library}/search", response_model=SearchJob, openapi_extra=RAW_BODY, **SUBMITS)
async def search(
    library: LibraryInPath,
    query: Annotated[SearchQuery, Query()],
    request: Request,
    backend: BackendDep,
    submit: SubmitDep,
) -> Job:
    """Upload a scan and search it, in one call. A large survey goes to `detect`, and a volume to `ct`.

        curl --data-binary @scan.ply -H 'Prefer: wait=60' \\
          'localhost:8000/v1/libraries/parts/search?name=scan.ply&units=m'
    """
    await submit.before_upload("search", lambda: backend.store.libraries.models(library, query.models or []))
    file = await receive_file(request, query.name, backend)
    return await submit("search", query.request(library, file.id), query.name)


@router.get("/{library}/archive", response_class=StreamingResponse, responses={200: {"content": BYTES}})
def export_library(library: LibraryInPath, backend: BackendDep) -> StreamingResponse:
    """A library with the files of its models, as one zip.

    curl -o parts.zip localhost:8000/v1/libraries/parts/archive
    """
    archive = archives.export_library(backend.store, library)
    return StreamingResponse(
        archive, headers=attachment(f"{library}.zip"), media_type="application/octet-stream"
    )


@router.put("/{library}/archive", response_model=ImportJob, openapi_extra=RAW_BODY, **SUBMITS)
async def import_library(
    library: LibraryInPath, request: Request, backend: BackendDep, submit: SubmitDep
) -> Job:
    """Add the models of an exported library, replacing their namesakes. A new library is created.

    curl -T parts.zip -H 'Prefer: wait=120' localhost:8000/v1/libraries/parts/archive
    """
    await submit.before_upload("import")
    file = await receive_file(request, "library.zip", backend)
    return await submit("import", ImportRequest(library=library, file=file.id))
