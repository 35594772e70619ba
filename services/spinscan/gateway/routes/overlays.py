"""/v1/jobs/{job}/overlay.*"""

from typing import Annotated, Any

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse

from spinscan.gateway.backend import Backend, BackendDep
from spinscan.gateway.drawing import overlay_of
from spinscan.gateway.routes.jobs import JobInPath
from spinscan.schemas.drawing import CloudOptions, DrawOptions, Form, PictureOptions, Selection

router = APIRouter(prefix="/v1/jobs", tags=["overlays"])
# Generated clients give bytes only for this type, and browsers show a picture only under its own.
_BYTES = "application/octet-stream"


def _answers(*media_types: str) -> dict[str, Any]:
    content = {each: {"schema": {"type": "string", "format": "binary"}} for each in media_types}
    return {"response_class": StreamingResponse, "responses": {200: {"content": content}}}


@router.get("/{job}/overlay.png", **_answers(_BYTES, "image/png"))
async def overlay_png(
    job: JobInPath, options: Annotated[PictureOptions, Query()], backend: BackendDep
) -> StreamingResponse:
    """A picture of the result over the scan, the CT volume's projections, or the images.

    curl -o overlay.png localhost:8000/v1/jobs/$JOB/overlay.png
    """
    return await _overlay(backend, job, "png", options)


@router.get("/{job}/overlay.ply", **_answers(_BYTES))
async def overlay_ply(
    job: JobInPath, options: Annotated[CloudOptions, Query()], backend: BackendDep
) -> StreamingResponse:
    """A range scan and the posed models as one coloured cloud, in the scan's frame. For CloudCompare.

    curl -o overlay.ply localhost:8000/v1/jobs/$JOB/overlay.ply
    """
    return await _overlay(backend, job, "ply", options)


@router.get("/{job}/overlay.glb", **_answers(_BYTES))
async def overlay_glb(
    job: JobInPath, options: Annotated[CloudOptions, Query()], backend: BackendDep
) -> StreamingResponse:
    """A range scan's points and a mesh for each posed model, as binary glTF.

    curl -o overlay.glb localhost:8000/v1/jobs/$JOB/overlay.glb
    """
    return await _overlay(backend, job, "glb", options)


@router.get("/{job}/overlay.nrrd", **_answers(_BYTES))
async def overlay_nrrd(
    job: JobInPath, options: Annotated[Selection, Query()], backend: BackendDep
) -> StreamingResponse:
    """A CT volume of at most 256 voxels a side. Each has a grey, and the number of the item that fills it.

    curl -o overlay.nrrd localhost:8000/v1/jobs/$JOB/overlay.nrrd
    """
    return await _overlay(backend, job, "nrrd", options)


async def _overlay(backend: Backend, job: str, form: Form, options: Selection) -> StreamingResponse:
    content = await overlay_of(backend, job, form, DrawOptions(**dict(options)))
    return StreamingResponse(content, media_type="image/png" if form == "png" else _BYTES)
