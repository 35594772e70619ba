"""/v1/jobs"""

from typing import Annotated

from fastapi import APIRouter, Path, Query

from spinscan.gateway.backend import BackendDep
from spinscan.gateway.submitting import SUBMITS, SubmitDep, WaitDep
from spinscan.schemas.coregister import CoregisterRequest
from spinscan.schemas.horizon import HorizonRequest
from spinscan.schemas.jobs import (
    EXAMPLE_JOB_ID,
    CoregisterJob,
    CtJob,
    DetectJob,
    HorizonJob,
    InspectJob,
    Job,
    RecognizeJob,
)
from spinscan.schemas.requests import CtRequest, DetectRequest, InspectRequest, RecognizeRequest

router = APIRouter(prefix="/v1/jobs", tags=["jobs"])
JobInPath = Annotated[str, Path(examples=[EXAMPLE_JOB_ID])]


@router.post("/recognize", response_model=RecognizeJob, **SUBMITS)
async def recognize(request: RecognizeRequest, submit: SubmitDep) -> Job:
    """Find a library's models in an uploaded scan.

        curl --json '{"library": "parts", "scene": {"file": "'$FILE'", "units": "m"}}' \\
          -H 'Prefer: wait=60' localhost:8000/v1/jobs/recognize
    """
    return await submit("recognize", request)


@router.post("/detect", response_model=DetectJob, **SUBMITS)
async def detect(request: DetectRequest, submit: SubmitDep) -> Job:
    """Find a library's models in an uploaded survey: a large cloud, scanned from above, with z up.

        curl --json '{"library": "vehicles", "scene": {"file": "'$FILE'"}}' \\
          -H 'Prefer: wait=600' localhost:8000/v1/jobs/detect
    """
    return await submit("detect", request)


@router.post("/ct", response_model=CtJob, **SUBMITS)
async def ct(request: CtRequest, submit: SubmitDep) -> Job:
    """Find a library's CT references in an uploaded volume.

        curl --json '{"library": "items", "scene": {"file": "'$FILE'"}}' \\
          -H 'Prefer: wait=120' localhost:8000/v1/jobs/ct
    """
    return await submit("ct", request)


@router.post("/coregister", response_model=CoregisterJob, **SUBMITS)
async def coregister(request: CoregisterRequest, submit: SubmitDep) -> Job:
    """Find a library's models in an uploaded range scan and its images, and each image's offset.

        curl --json '{"library": "parts", "scene": {"file": "'$FILE'", "units": "m"}, "images": [
          {"name": "rgb", "kind": "color", "file": "'$PHOTO'", "camera": {"file": "'$CALIBRATION'"}}]}' \\
          -H 'Prefer: wait=60' localhost:8000/v1/jobs/coregister
    """
    return await submit("coregister", request)


@router.post("/horizon", response_model=HorizonJob, **SUBMITS)
async def horizon(request: HorizonRequest, submit: SubmitDep) -> Job:
    """Orient an uploaded photograph, by matching its skyline to an uploaded elevation model.

        curl --json '{"photo": {"file": "'$PHOTO'", "camera": {"file": "'$CALIBRATION'"}},
          "dem": {"file": "'$DEM'"}, "position": [650318, 142440, 2929]}' \\
          -H 'Prefer: wait=60' localhost:8000/v1/jobs/horizon
    """
    return await submit("horizon", request)


@router.post("/inspect", response_model=InspectJob, **SUBMITS)
async def inspect(request: InspectRequest, submit: SubmitDep) -> Job:
    """Say what an uploaded file holds, and what a search would drop.

    curl --json '{"scene": {"file": "'$FILE'"}}' -H 'Prefer: wait=60' localhost:8000/v1/jobs/inspect
    """
    return await submit("inspect", request)


@router.get("")
def list_jobs(
    backend: BackendDep,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
) -> list[Job]:
    """Jobs, newest first.

    curl 'localhost:8000/v1/jobs?limit=10'
    """
    return [record.public() for record in backend.board.newest(limit, offset)]


@router.get("/{job}")
async def get_job(job: JobInPath, backend: BackendDep, wait: WaitDep) -> Job:
    """A job's status, progress and result.

    curl -H 'Prefer: wait=60' localhost:8000/v1/jobs/$JOB
    """
    return (await backend.waiter.wait(job, wait)).public()


@router.post("/{job}/cancel")
def cancel_job(job: JobInPath, backend: BackendDep) -> Job:
    """Stop a job. One that has ended stays as it is.

    curl -X POST localhost:8000/v1/jobs/$JOB/cancel
    """
    return backend.board.cancel(job).public()


@router.delete("/{job}", status_code=204)
def delete_job(job: JobInPath, backend: BackendDep) -> None:
    """Forget a job, canceling it first if it has not ended.

    curl -X DELETE localhost:8000/v1/jobs/$JOB
    """
    backend.board.delete(job)
