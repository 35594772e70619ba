"""/v1/libraries"""

from typing import Annotated

from fastapi import APIRouter, Path, Query, Request
from starlette.concurrency import run_in_threadpool

from spinscan.gateway.backend import BackendDep
from spinscan.gateway.submitting import SUBMITS, SubmitDep
from spinscan.gateway.uploads import RAW_BODY, receive_file
from spinscan.schemas.catalog import LibraryInfo, ModelInfo
from spinscan.schemas.jobs import Job, RegisterJob, SearchJob
from spinscan.schemas.names import Name
from spinscan.schemas.requests import ModelSource, RegisterRequest
from spinscan.schemas.search_query import SearchQuery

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
    """Delete a library and its models. Their files stay.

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
    library: LibraryInPath, model: ModelInPath, source: ModelSource, backend: BackendDep, submit: SubmitDep
) -> Job:
    """Register a mesh, a cloud or a zipped URDF, creating the library if it is new.

    The model is added, or replaces one of the same name, when the job succeeds.

        curl -X PUT --json '{"file": "'$FILE'", "units": "mm"}' -H 'Prefer: wait=120' \\
          localhost:8000/v1/libraries/parts/models/bracket
    """
    await run_in_threadpool(backend.store.files.get, source.file)
    await run_in_threadpool(backend.store.libraries.create, library)
    return await submit(
        "register", RegisterRequest(library=library, model=model, **dict(source)), source.file
    )


@router.get("/{library}/models/{model}")
def get_model(library: LibraryInPath, model: ModelInPath, backend: BackendDep) -> ModelInfo:
    """One model.

    curl localhost:8000/v1/libraries/parts/models/bracket
    """
    return backend.store.libraries.models(library, [model])[0]


@router.delete("/{library}/models/{model}", status_code=204)
def delete_model(library: LibraryInPath, model: ModelInPath, backend: BackendDep) -> None:
    """Delete a model. Its file stays.

    curl -X DELETE localhost:8000/v1/libraries/parts/models/bracket
    """
    backend.store.libraries.delete_model(library, model)


@router.post("/{library}/search", response_model=SearchJob, openapi_extra=RAW_BODY, **SUBMITS)
async def search(
    library: LibraryInPath,
    query: Annotated[SearchQuery, Query()],
    request: Request,
    backend: BackendDep,
    submit: SubmitDep,
) -> Job:
    """Upload a scan and search it, in one call. A large survey is searched as by `detect`.

        curl --data-binary @scan.ply -H 'Prefer: wait=60' \\
          'localhost:8000/v1/libraries/parts/search?name=scan.ply&units=m'
    """
    await run_in_threadpool(backend.store.libraries.models, library, query.models or [])
    file = await receive_file(request, query.name, backend)
    return await submit("search", query.request(library, file.id), file.id)
