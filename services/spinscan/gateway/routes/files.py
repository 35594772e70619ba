"""/v1/files"""

from typing import Annotated

from fastapi import APIRouter, Path, Query, Request, Response
from fastapi.responses import StreamingResponse

from spinscan.gateway.backend import BackendDep
from spinscan.gateway.uploads import BYTES, RAW_BODY, attachment, receive_file
from spinscan.schemas.catalog import FileInfo
from spinscan.schemas.names import EXAMPLE_FILE_ID, FileName
from spinscan.schemas.problems import InputError

router = APIRouter(prefix="/v1/files", tags=["files"])
FileInPath = Annotated[str, Path(examples=[EXAMPLE_FILE_ID])]


@router.post("", status_code=201, openapi_extra=RAW_BODY)
async def upload_file(
    name: Annotated[FileName, Query()], request: Request, response: Response, backend: BackendDep
) -> FileInfo:
    """Store a file. The same bytes under the same extension get the same id.

    curl --data-binary @scan.ply 'localhost:8000/v1/files?name=scan.ply'
    """
    info = await receive_file(request, name, backend)
    response.headers["Location"] = f"/v1/files/{info.id}"
    return info


@router.get("")
def list_files(backend: BackendDep) -> list[FileInfo]:
    """Every file, newest first.

    curl localhost:8000/v1/files
    """
    return backend.store.files.all()


@router.get("/{file}")
def get_file(file: FileInPath, backend: BackendDep) -> FileInfo:
    """A file's name and size.

    curl localhost:8000/v1/files/$FILE
    """
    return backend.store.files.get(file)


@router.get("/{file}/content", response_class=StreamingResponse, responses={200: {"content": BYTES}})
def download_file(file: FileInPath, backend: BackendDep) -> StreamingResponse:
    """A file's bytes.

    curl -o scan.ply localhost:8000/v1/files/$FILE/content
    """
    info = backend.store.files.get(file)
    headers = attachment(info.name) | {"Content-Length": str(info.size)}
    return StreamingResponse(
        backend.store.files.stream(file), headers=headers, media_type="application/octet-stream"
    )


@router.delete("/{file}", status_code=204)
def delete_file(file: FileInPath, backend: BackendDep) -> None:
    """Delete a file, unless a model or an unfinished job needs it.

    curl -X DELETE localhost:8000/v1/files/$FILE
    """
    backend.store.files.get(file)
    # Jobs first: a registration puts its model in the library before it ends.
    for job in backend.board.unfinished():
        if file in job.needs:
            raise InputError("file-in-use", f"The job {job.id} needs this file. Wait for it, or cancel it.")
    for library in backend.store.libraries.all():
        for model in library.models:
            if file in model.files:
                raise InputError(
                    "file-in-use",
                    f"The model {model.name!r} in {library.name!r} needs this file. Delete it first.",
                )
    backend.store.files.delete(file)
