"""The API, as methods."""

import os
from collections.abc import Callable, Sequence
from typing import Any, Self, TypeVar, Unpack
from urllib.parse import quote

import httpx
from pydantic import TypeAdapter, ValidationError

from spinscan.client.errors import JobCanceled, ProblemError, Unreachable
from spinscan.client.options import SceneKeywords, scene_options
from spinscan.client.sources import ModelSource, Source, opened, units_of
from spinscan.schemas.catalog import FileInfo, Inspection, LibraryInfo, ModelInfo
from spinscan.schemas.jobs import (
    JOB,
    BaseJob,
    DetectJob,
    InspectJob,
    Job,
    Progress,
    RecognizeJob,
    RegisterJob,
    SearchJob,
)
from spinscan.schemas.names import Name
from spinscan.schemas.problems import Problem, describe_faults
from spinscan.schemas.requests import RecognizeRequest
from spinscan.schemas.search import DEFAULT_MIN_CONFIDENCE, SearchResult
from spinscan.schemas.search_query import scene_parameters
from spinscan.schemas.units import Unit

_AnyJob = TypeVar("_AnyJob", bound=BaseJob)
_Result = TypeVar("_Result")
_NAME: TypeAdapter[str] = TypeAdapter(Name)
_BYTES = {"Content-Type": "application/octet-stream"}


class Client:
    """Talks to the server at `url` (default: SPINSCAN_URL, else http://127.0.0.1:8000).

        with Client() as client:
            client.add_model("parts", "bracket", "bracket.stl", units="mm")
            for match in client.search("parts", points, units="m").matches:
                print(match.model, match.T_scene_model)

    `add_model`, `search`, `detect` and `inspect` wait for their result. Each has a `submit_` twin that
    returns the job at once, for `wait` or `cancel`.
    """

    def __init__(self, url: str | None = None, *, timeout: float = 120) -> None:
        url = url or os.environ.get("SPINSCAN_URL") or "http://127.0.0.1:8000"
        self.url = url if "://" in url else f"http://{url}"
        self._timeout = timeout
        # A proxy from the environment cannot reach a server on this machine's loopback.
        self._http = httpx.Client(base_url=self.url, timeout=timeout, trust_env=False)

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def add_model(
        self, library: str, name: str, model: ModelSource, *, units: Unit | None = None
    ) -> ModelInfo:
        return _present(self.wait(self.submit_model(library, name, model, units=units)).result)

    def search(
        self,
        library: str,
        scan: Source,
        *,
        models: Sequence[str] | None = None,
        min_confidence: float = DEFAULT_MIN_CONFIDENCE,
        **scene: Unpack[SceneKeywords],
    ) -> SearchResult:
        job = self.submit_search(library, scan, models=models, min_confidence=min_confidence, **scene)
        return _present(self.wait(job).result)

    def detect(
        self,
        library: str,
        scan: Source,
        *,
        models: Sequence[str] | None = None,
        min_confidence: float = DEFAULT_MIN_CONFIDENCE,
        identify: bool = True,
        **scene: Unpack[SceneKeywords],
    ) -> SearchResult:
        """Search a scan as a survey, whatever its size. With `identify=False`, stop at the regions."""
        job = self.submit_detect(
            library, scan, models=models, min_confidence=min_confidence, identify=identify, **scene
        )
        return _present(self.wait(job).result)

    def inspect(self, scan: Source, **scene: Unpack[SceneKeywords]) -> Inspection:
        return _present(self.wait(self.submit_inspect(scan, **scene)).result)

    def submit_model(
        self, library: str, name: str, model: ModelSource, *, units: Unit | None = None
    ) -> RegisterJob:
        path = _path("libraries", library, "models", name)
        body = {"file": self.upload(model).id, "units": units or units_of(model)}
        return RegisterJob.model_validate(self._call("PUT", path, json=body))

    def submit_search(
        self,
        library: str,
        scan: Source,
        *,
        models: Sequence[str] | None = None,
        min_confidence: float = DEFAULT_MIN_CONFIDENCE,
        **scene: Unpack[SceneKeywords],
    ) -> SearchJob:
        names = _model_names(models)
        query = {**scene_parameters(scene_options(scan, scene)), "min_confidence": min_confidence}
        path = _path("libraries", library, "search")
        return SearchJob.model_validate(self._send(path, scan, **query, models=names or []))

    def submit_detect(
        self,
        library: str,
        scan: Source,
        *,
        models: Sequence[str] | None = None,
        min_confidence: float = DEFAULT_MIN_CONFIDENCE,
        identify: bool = True,
        **scene: Unpack[SceneKeywords],
    ) -> DetectJob:
        body: dict[str, Any] = {
            "library": library,
            "models": _model_names(models),
            "min_confidence": min_confidence,
        }
        self.library(library)  # a misspelt name should not cost a long upload
        body |= {"identify": identify, "scene": self._uploaded(scan, scene)}
        return DetectJob.model_validate(self._call("POST", _path("jobs", "detect"), json=body))

    def submit_inspect(self, scan: Source, **scene: Unpack[SceneKeywords]) -> InspectJob:
        body = {"scene": self._uploaded(scan, scene)}
        return InspectJob.model_validate(self._call("POST", _path("jobs", "inspect"), json=body))

    def submit_recognize(self, request: RecognizeRequest) -> RecognizeJob:
        """Search a file that is already uploaded."""
        return RecognizeJob.model_validate(
            self._call("POST", _path("jobs", "recognize"), json=request.model_dump())
        )

    def wait(self, job: _AnyJob, on_progress: Callable[[Progress], None] | None = None) -> _AnyJob:
        """The job once it has succeeded. Raises if it failed or was canceled."""
        hold = {"Prefer": f"wait={0.2 if on_progress else self._timeout / 2:.2f}"}
        while not job.ended:
            if on_progress:
                on_progress(job.progress)
            job = job.model_validate(self._call("GET", _path("jobs", job.id), headers=hold))
        if job.error:
            raise ProblemError(job.error)
        if job.status == "canceled":
            raise JobCanceled(f"The job {job.id} was canceled.")
        return job

    def job(self, job_id: str) -> Job:
        return JOB.validate_python(self._call("GET", _path("jobs", job_id)))

    def jobs(self, *, limit: int = 100, offset: int = 0) -> list[Job]:
        """Newest first."""
        page = {"limit": limit, "offset": offset}
        return [JOB.validate_python(job) for job in self._call("GET", _path("jobs"), params=page)]

    def result_csv(self, job_id: str) -> str:
        """The result of a search that has succeeded, as a table."""
        return self._request("GET", _path("jobs", job_id, "result.csv")).text

    def result_geojson(self, job_id: str) -> dict[str, Any]:
        """The footprints that a search found, as a FeatureCollection."""
        return dict(self._call("GET", _path("jobs", job_id, "result.geojson")))

    def cancel(self, job_id: str) -> Job:
        return JOB.validate_python(self._call("POST", _path("jobs", job_id, "cancel")))

    def delete_job(self, job_id: str) -> None:
        self._call("DELETE", _path("jobs", job_id))

    def libraries(self) -> list[LibraryInfo]:
        return [LibraryInfo.model_validate(library) for library in self._call("GET", _path("libraries"))]

    def library(self, library: str) -> LibraryInfo:
        return LibraryInfo.model_validate(self._call("GET", _path("libraries", library)))

    def delete_library(self, library: str) -> None:
        self._call("DELETE", _path("libraries", library))

    def delete_model(self, library: str, name: str) -> None:
        self._call("DELETE", _path("libraries", library, "models", name))

    def upload(self, source: ModelSource) -> FileInfo:
        return FileInfo.model_validate(self._send(_path("files"), source))

    def files(self) -> list[FileInfo]:
        return [FileInfo.model_validate(file) for file in self._call("GET", _path("files"))]

    def delete_file(self, file_id: str) -> None:
        self._call("DELETE", _path("files", file_id))

    def _uploaded(self, scan: Source, scene: SceneKeywords) -> dict[str, Any]:
        return scene_options(scan, scene).model_dump() | {"file": self.upload(scan).id}

    def _send(self, path: str, source: ModelSource, **query: Any) -> Any:
        with opened(source) as (name, stream):
            return self._call("POST", path, params={"name": name, **query}, content=stream, headers=_BYTES)

    def _call(self, method: str, path: str, **options: Any) -> Any:
        reply = self._request(method, path, **options)
        try:
            return None if reply.status_code == 204 else reply.json()
        except ValueError:
            raise self._stranger(reply) from None

    def _request(self, method: str, path: str, **options: Any) -> httpx.Response:
        try:
            reply = self._http.request(method, path, **options)
        except httpx.TransportError as error:
            raise Unreachable(f"No answer from {self.url} ({error}). Is `spinscan serve` running?") from error
        if reply.is_success:
            return reply
        try:
            raise ProblemError(Problem.model_validate_json(reply.content))
        except ValueError:
            raise self._stranger(reply) from None

    def _stranger(self, reply: httpx.Response) -> Unreachable:
        return Unreachable(f"{self.url} answered {reply.status_code}, but not as spinscan does.")


def _model_names(models: Sequence[str] | None) -> list[str] | None:
    if models is not None and (isinstance(models, str) or not models):
        raise ValueError("`models` must be a list of one or more names, or None for the whole library.")
    return list(models) if models else None


def _path(*segments: str) -> str:
    try:
        return "/v1/" + "/".join(quote(_NAME.validate_python(segment), safe="") for segment in segments)
    except ValidationError as error:
        raise ValueError(f"Bad name: {describe_faults(error.errors())}.") from None


def _present(result: _Result | None) -> _Result:
    assert result is not None, "a job that has succeeded has a result"
    return result
