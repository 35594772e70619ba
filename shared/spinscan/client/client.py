"""The API, as methods."""

from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self, TypeVar, Unpack
from urllib.parse import quote

import httpx
from numpy.typing import ArrayLike
from pydantic import TypeAdapter, ValidationError

from spinscan.client.errors import JobCanceled, ProblemError
from spinscan.client.images import (
    ImageSource,
    LabelledPicture,
    SensorPicture,
    StartSource,
    colour_source,
    horizon_request,
    sensors_of,
)
from spinscan.client.options import (
    CameraSource,
    ModelKeywords,
    SceneKeywords,
    SearchKeywords,
    model_options,
    scene_options,
    split_search,
)
from spinscan.client.overlays import OverlayKeywords, overlay_form
from spinscan.client.sources import AnySource, FilePath, ModelSource, Source, opened
from spinscan.client.transport import Transport, raw_body
from spinscan.formats.types import Dem, Volume
from spinscan.schemas.catalog import FileInfo, LibraryInfo, ModelInfo
from spinscan.schemas.colour import ColourResult
from spinscan.schemas.coregister import CoregisterResult
from spinscan.schemas.ct import CtResult
from spinscan.schemas.drawing import Form
from spinscan.schemas.horizon import HorizonResult, Orientation
from spinscan.schemas.inspection import Inspection
from spinscan.schemas.jobs import (
    JOB,
    BaseJob,
    ColoursJob,
    CoregisterJob,
    CtJob,
    DetectJob,
    HorizonJob,
    ImportJob,
    InspectJob,
    Job,
    Progress,
    RecognizeJob,
    RegisterJob,
    SearchJob,
)
from spinscan.schemas.limits import Limits
from spinscan.schemas.names import Name
from spinscan.schemas.problems import describe_faults
from spinscan.schemas.requests import RecognizeRequest
from spinscan.schemas.search import SearchResult
from spinscan.schemas.search_query import scene_parameters

_AnyJob = TypeVar("_AnyJob", bound=BaseJob)
_Result = TypeVar("_Result")
_NAME: TypeAdapter[str] = TypeAdapter(Name)


class Client:
    """Talks to the server at `url` (default: SPINSCAN_URL, else http://127.0.0.1:8000).

        with Client() as client:
            client.add_model("parts", "bracket", "bracket.stl", units="mm")
            for match in client.search("parts", points, units="m").matches:
                print(match.model, match.T_scene_model)

    The methods that run a job wait for its result. Each has a `submit_` twin that returns the job at once,
    for `wait` or `cancel`. `api_key` defaults to SPINSCAN_API_KEY.
    """

    def __init__(self, url: str | None = None, *, api_key: str | None = None, timeout: float = 120) -> None:
        self._transport, self._timeout = Transport(url, api_key, timeout), timeout
        self._call, self.url = self._transport.call, self._transport.url

    def close(self) -> None:
        self._transport.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def add_model(
        self, library: str, name: str, model: ModelSource | Volume, **options: Unpack[ModelKeywords]
    ) -> ModelInfo:
        """A volume, or a closed mesh with a `density`, becomes a CT reference."""
        return present(self.wait(self.submit_model(library, name, model, **options)).result)

    def search(
        self, library: str, scan: Source | Volume, **options: Unpack[SearchKeywords]
    ) -> SearchResult | CtResult:
        """The scan decides how it is searched."""
        return present(self.wait(self.submit_search(library, scan, **options)).result)

    def detect(
        self, library: str, scan: Source, *, identify: bool = True, **options: Unpack[SearchKeywords]
    ) -> SearchResult:
        """Search a scan as a survey, whatever its size. With `identify=False`, stop at the regions."""
        return present(self.wait(self.submit_detect(library, scan, identify=identify, **options)).result)

    def ct(self, library: str, scan: FilePath | Volume, **options: Unpack[SearchKeywords]) -> CtResult:
        """Search a CT volume. A folder of slices is zipped."""
        return present(self.wait(self.submit_ct(library, scan, **options)).result)

    def coregister(
        self,
        library: str,
        scan: Source,
        images: Sequence[SensorPicture] = (),
        *,
        starts: Sequence[StartSource] | None = None,
        sun: ArrayLike | None = None,
        **options: Unpack[SearchKeywords],
    ) -> CoregisterResult:
        """Search a range scan together with its images. With `starts`, refine only those poses."""
        job = self.submit_coregister(library, scan, images, starts=starts, sun=sun, **options)
        return present(self.wait(job).result)

    def horizon(
        self,
        photo: ImageSource,
        camera: CameraSource,
        dem: FilePath | Dem,
        position: ArrayLike,
        *,
        orientation: Orientation | ArrayLike | None = None,
        pixels: ArrayLike = (),
    ) -> HorizonResult:
        """Orient a photograph by its skyline. `orientation` is a rough (yaw, pitch, roll)."""
        job = self.submit_horizon(photo, camera, dem, position, orientation=orientation, pixels=pixels)
        return present(self.wait(job).result)

    def train_colours(self, library: str, model: str, images: Sequence[LabelledPicture]) -> ColourResult:
        """Learn a model's colours, which then cue coregistration."""
        return present(self.wait(self.submit_colours(library, model, images)).result)

    def inspect(self, scan: AnySource, **scene: Unpack[SceneKeywords]) -> Inspection:
        return present(self.wait(self.submit_inspect(scan, **scene)).result)

    def submit_model(
        self, library: str, name: str, model: ModelSource | Volume, **options: Unpack[ModelKeywords]
    ) -> RegisterJob:
        path = _path("libraries", library, "models", name)
        body = model_options(model, options).model_dump() | {"file": self._add(model)}
        return RegisterJob.model_validate(self._call("PUT", path, json=body))

    def submit_search(
        self, library: str, scan: Source | Volume, **options: Unpack[SearchKeywords]
    ) -> SearchJob | RecognizeJob:
        choice, keywords = split_search(options)
        scene = scene_options(scan, keywords, self._add)
        if scene.camera and not scene.camera.is_plain:  # more than a query can say, and so a depth image
            return self._submit(RecognizeJob, "recognize", self._search_body(library, scan, options))
        path = _path("libraries", library, "search")
        return SearchJob.model_validate(self._send(path, scan, **scene_parameters(scene), **choice))

    def submit_detect(
        self, library: str, scan: Source, *, identify: bool = True, **options: Unpack[SearchKeywords]
    ) -> DetectJob:
        return self._submit(
            DetectJob, "detect", self._search_body(library, scan, options) | {"identify": identify}
        )

    def submit_ct(self, library: str, scan: FilePath | Volume, **options: Unpack[SearchKeywords]) -> CtJob:
        return self._submit(CtJob, "ct", self._search_body(library, scan, options))

    def submit_coregister(
        self,
        library: str,
        scan: Source,
        images: Sequence[SensorPicture] = (),
        *,
        starts: Sequence[StartSource] | None = None,
        sun: ArrayLike | None = None,
        **options: Unpack[SearchKeywords],
    ) -> CoregisterJob:
        body = self._search_body(library, scan, options)
        sensors = sensors_of(images, starts, sun, self._add)
        return self._submit(CoregisterJob, "coregister", body | sensors.model_dump())

    def submit_horizon(
        self,
        photo: ImageSource,
        camera: CameraSource,
        dem: FilePath | Dem,
        position: ArrayLike,
        *,
        orientation: Orientation | ArrayLike | None = None,
        pixels: ArrayLike = (),
    ) -> HorizonJob:
        request = horizon_request(photo, camera, self._add(dem), position, orientation, pixels, self._add)
        return self._submit(HorizonJob, "horizon", request.model_dump())

    def submit_colours(self, library: str, model: str, images: Sequence[LabelledPicture]) -> ColoursJob:
        path = _path("libraries", library, "models", model, "colours")
        return ColoursJob.model_validate(
            self._call("PUT", path, json=colour_source(images, self._add).model_dump())
        )

    def submit_inspect(self, scan: AnySource, **scene: Unpack[SceneKeywords]) -> InspectJob:
        return self._submit(InspectJob, "inspect", {"scene": self._uploaded(scan, scene)})

    def submit_recognize(self, request: RecognizeRequest) -> RecognizeJob:
        """Search a file that is already uploaded."""
        return self._submit(RecognizeJob, "recognize", request.model_dump())

    def wait(self, job: _AnyJob, on_progress: Callable[[Progress], None] | None = None) -> _AnyJob:
        """The job once it has succeeded. Raises if it failed or was canceled."""
        hold = {"Prefer": f"wait={0.2 if on_progress else self._timeout / 2:.2f}"}
        while not job.ended:
            if on_progress:
                on_progress(job.progress)
            job = job.model_validate(self._transport.poll(_path("jobs", job.id), headers=hold))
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
        with self._transport.stream("GET", _path("jobs", job_id, "result.csv")) as reply:
            return reply.read().decode()

    def result_geojson(self, job_id: str) -> dict[str, Any]:
        """The footprints that a search found, as a FeatureCollection."""
        return dict(self._call("GET", _path("jobs", job_id, "result.geojson")))

    def overlay(self, job_id: str, form: Form = "png", **options: Unpack[OverlayKeywords]) -> bytes:
        """A job's result drawn over its input. Range scans also have "ply" and "glb", and CT has "nrrd"."""
        query: dict[str, Any] = {key: value for key, value in options.items() if value is not None}
        # The server answers once a worker has drawn it, and sets its own limit on that.
        patient = httpx.Timeout(self._timeout, read=None)
        path = _path("jobs", job_id, f"overlay.{form}")
        with self._transport.stream("GET", path, params=query, timeout=patient) as reply:
            return reply.read()

    def save_overlay(self, job_id: str, file: FilePath, **options: Unpack[OverlayKeywords]) -> None:
        """`overlay`, in the form that the file's extension names."""
        Path(file).write_bytes(self.overlay(job_id, overlay_form(file), **options))

    def cancel(self, job_id: str) -> Job:
        return JOB.validate_python(self._call("POST", _path("jobs", job_id, "cancel")))

    def delete_job(self, job_id: str) -> None:
        self._call("DELETE", _path("jobs", job_id))

    def libraries(self) -> list[LibraryInfo]:
        return [LibraryInfo.model_validate(library) for library in self._call("GET", _path("libraries"))]

    def library(self, library: str) -> LibraryInfo:
        return LibraryInfo.model_validate(self._call("GET", _path("libraries", library)))

    def export_library(self, library: str, archive: FilePath) -> None:
        """Write the library, with its files, to one zip. An export that fails leaves `archive` as it was."""
        with (
            TemporaryDirectory(dir=Path(archive).parent) as folder,
            self._transport.stream("GET", _path("libraries", library, "archive")) as reply,
        ):
            with (draft := Path(folder) / "draft").open("wb") as stream:
                stream.writelines(reply.iter_bytes())
            draft.replace(archive)

    def import_library(self, library: str, archive: FilePath) -> LibraryInfo:
        """Add the models of an exported library, replacing their namesakes."""
        with Path(archive).open("rb") as stream:
            job = self._call("PUT", _path("libraries", library, "archive"), **raw_body(stream))
        return present(self.wait(ImportJob.model_validate(job)).result)

    def delete_library(self, library: str) -> None:
        self._call("DELETE", _path("libraries", library))

    def delete_colours(self, library: str, name: str) -> None:
        self._call("DELETE", _path("libraries", library, "models", name, "colours"))

    def delete_model(self, library: str, name: str) -> None:
        self._call("DELETE", _path("libraries", library, "models", name))

    def upload(self, source: AnySource) -> FileInfo:
        return FileInfo.model_validate(self._send(_path("files"), source))

    def files(self) -> list[FileInfo]:
        return [FileInfo.model_validate(file) for file in self._call("GET", _path("files"))]

    def delete_file(self, file_id: str) -> None:
        self._call("DELETE", _path("files", file_id))

    def limits(self) -> Limits:
        return Limits.model_validate(self._call("GET", _path("limits")))

    def _add(self, source: AnySource) -> str:
        return self.upload(source).id

    def _uploaded(self, scan: AnySource, scene: SceneKeywords) -> dict[str, Any]:
        return scene_options(scan, scene, self._add).model_dump() | {"file": self._add(scan)}

    def _search_body(self, library: str, scan: AnySource, options: SearchKeywords) -> dict[str, Any]:
        choice, scene = split_search(options)
        self.library(library)  # a misspelt name should not cost a long upload
        return {"library": library, **choice, "scene": self._uploaded(scan, scene)}

    def _submit(self, job: type[_AnyJob], job_type: str, body: dict[str, Any]) -> _AnyJob:
        return job.model_validate(self._call("POST", _path("jobs", job_type), json=body))

    def _send(self, path: str, source: AnySource, **query: Any) -> Any:
        with opened(source) as (name, stream):
            return self._call("POST", path, params={"name": name, **query}, **raw_body(stream))


def _path(*segments: str) -> str:
    try:
        return "/v1/" + "/".join(quote(_NAME.validate_python(segment), safe="") for segment in segments)
    except ValidationError as error:
        raise ValueError(f"Bad name: {describe_faults(error.errors())}.") from None


def present(result: _Result | None) -> _Result:
    assert result is not None, "a job that has succeeded has a result"
    return result
