"""/v1/jobs/{job}/result.*"""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from pydantic_core import to_json

from spinscan.gateway.backend import Backend, BackendDep
from spinscan.gateway.exports import bop
from spinscan.gateway.exports.footprints import objects_geojson, regions_geojson
from spinscan.gateway.exports.table import objects_csv, regions_csv
from spinscan.gateway.routes.jobs import JobInPath
from spinscan.gateway.uploads import attachment
from spinscan.jobs.record import JobRecord
from spinscan.schemas.ct import CtResult
from spinscan.schemas.findings import Findings, with_status
from spinscan.schemas.problems import InputError
from spinscan.schemas.search import SearchResult

router = APIRouter(prefix="/v1/jobs", tags=["jobs"])
_CSV, _GEOJSON = "text/csv", "application/geo+json"


def _answers(media_type: str, schema_type: str) -> dict[str, Any]:
    content = {media_type: {"schema": {"type": schema_type}}}
    return {"response_class": Response, "responses": {200: {"content": content}}}


@router.get("/{job}/result.csv", **_answers(_CSV, "string"))
def download_csv(job: JobInPath, backend: BackendDep) -> Response:
    """A search's matches and candidates, a row each; with `identify: false`, its regions.

    curl -o result.csv localhost:8000/v1/jobs/$JOB/result.csv
    """
    result, record = _result(job, backend)
    regions_only = record.about.regions_only
    table = regions_csv(result) if isinstance(result, SearchResult) and regions_only else objects_csv(result)
    return _download(table, _CSV, f"{job}.csv")


@router.get("/{job}/result.geojson", **_answers(_GEOJSON, "object"))
def download_geojson(job: JobInPath, backend: BackendDep) -> Response:
    """The footprints of a search's matches and candidates; with `identify: false`, of its regions.

    They are in WGS 84 if the scan names its coordinate system. The member `frame` says whether they are.

        curl -o result.geojson localhost:8000/v1/jobs/$JOB/result.geojson
    """
    result, record = _result(job, backend)
    if not isinstance(result, SearchResult):
        raise InputError("no-result", "Only `recognize` and `detect` give footprints. Download result.csv.")
    collection = (regions_geojson if record.about.regions_only else objects_geojson)(result)
    return _download(to_json(collection), _GEOJSON, f"{job}.geojson")


@router.get("/{job}/result.bop.csv", **_answers(_CSV, "string"))
def download_bop_csv(
    job: JobInPath,
    scene_id: Annotated[int, Query(ge=0, description="The BOP scene that the scan is from.")],
    im_id: Annotated[int, Query(ge=0, description="Its image in that scene.")],
    backend: BackendDep,
) -> Response:
    """A search's matches and candidates in the BOP benchmark's form. Each model's name must end in its id.

    curl -o bop.csv "localhost:8000/v1/jobs/$JOB/result.bop.csv?scene_id=2&im_id=3"
    """
    result, record = _result(job, backend)
    if isinstance(result, CtResult):
        raise InputError("no-result", "BOP's poses are in a camera's frame, and CT has none. Use result.csv.")
    found = [match for _, match in with_status(result)]
    rows = bop.bop_rows(scene_id, im_id, found, result.units, record.timings)
    return _download(bop.HEADER + rows, _CSV, f"{job}.bop.csv")


def _result(job: str, backend: Backend) -> tuple[Findings, JobRecord]:
    record = backend.board.get(job)
    result = record.public().result
    if not isinstance(result, Findings):
        raise InputError(
            "no-result",
            f"This {record.type} job's status is {record.status}. "
            "Only a search for models that has succeeded can be downloaded.",
        )
    return result, record


def _download(content: str | bytes, media_type: str, name: str) -> Response:
    return Response(content, headers=attachment(name), media_type=media_type)
