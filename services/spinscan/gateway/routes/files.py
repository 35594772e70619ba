"""/v1/files"""

from typing import Annotated

from fastapi import APIRouter, Path, Query, Request, Response
from fastapi.responses import FileResponse

from spinscan.gateway.backend import BackendDep
from spinscan.gateway.uploads import BYTES, RAW_BODY, receive_file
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


@router.get("/{file}/content", response_class=FileResponse, responses={200: {"content": BYTES}})
def download_file(file: FileInPath, backend: BackendDep) -> FileResponse:
    """A file's bytes.

    curl -o scan.ply localhost:8000/v1/files/$FILE/content
    """
    files = backend.store.files
    return FileResponse(
        files.path(file), media_type="application/octet-stream", filename=files.get(file).name
    )


@router.delete("/{file}", status_code=204)
def delete_file(file: FileInPath, backend: BackendDep) -> None:
    """Delete a file, unless a model or an unfinished job needs it.

    curl -X DELETE localhost:8000/v1/files/$FILE
    """
    for job in backend.board.unfinished():
        if file in job.files:
            raise InputError("file-in-use", f"The job {job.id} needs this file. Wait for it, or cancel it.")
    backend.store.delete_file(file)
