"""The commands that talk to a server."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from spinscan.cli.display import print_notes, print_regions, print_result, print_table, wait_with_bar
from spinscan.client import Client
from spinscan.client.options import SceneKeywords
from spinscan.schemas.catalog import LibraryInfo, ModelInfo
from spinscan.schemas.jobs import DetectJob, Job, SearchJob
from spinscan.schemas.search import DEFAULT_MIN_CONFIDENCE
from spinscan.schemas.search_query import parse_intrinsics, parse_viewpoint
from spinscan.schemas.units import Unit


def scene_keywords(
    units: Unit | None, viewpoint: str | None, intrinsics: str | None, depth_scale: float | None
) -> SceneKeywords:
    return SceneKeywords(
        units=units,
        viewpoint=parse_viewpoint(viewpoint) if viewpoint else None,
        K=parse_intrinsics(intrinsics).K if intrinsics else None,
        depth_scale=depth_scale,
    )


@dataclass(frozen=True)
class Downloads:
    """Where to write a result. A bad place is refused now, not after a long search."""

    csv: Path | None
    geojson: Path | None

    def __post_init__(self) -> None:
        for path in (self.csv, self.geojson):
            if path and not path.parent.is_dir():
                raise ValueError(f"Cannot write {path}: its folder does not exist.")

    def write(self, client: Client, job_id: str) -> None:
        if self.csv:
            self.csv.write_bytes(client.result_csv(job_id).encode())
        if self.geojson:
            self.geojson.write_text(json.dumps(client.result_geojson(job_id)))


class Commands:
    def __init__(self, url: str | None, as_json: bool = False) -> None:
        self.client = Client(url)
        self._as_json = as_json

    def add(self, library: str, files: Sequence[Path], name: str | None, units: Unit | None) -> None:
        names = [name or file.stem.removesuffix(".urdf") for file in files]
        if len(set(names)) < len(names):
            raise ValueError("Two files would get the same model name. Add them one at a time, with --name.")
        added: list[ModelInfo] = []
        try:
            for model, file in zip(names, files, strict=True):
                job = self.client.submit_model(library, model, file, units=units)
                if result := wait_with_bar(self.client, job, model).result:
                    added.append(result)
        finally:
            # After a failure too: the models before it are in the library.
            if added and not self._print_json(added):
                _print_models([LibraryInfo(name=library, models=added)])
                print_notes(f"{model.name}: {note}" for model in added for note in model.notes)

    def search(
        self,
        library: str,
        scan: Path,
        models: list[str] | None,
        min_confidence: float | None,
        scene: SceneKeywords,
        downloads: Downloads,
        detect: bool,
        regions_only: bool,
    ) -> bool:
        """Says whether anything was found."""
        least = DEFAULT_MIN_CONFIDENCE if min_confidence is None else min_confidence
        submit: Callable[..., SearchJob | DetectJob] = self.client.submit_search
        if detect or regions_only:
            submit = partial(self.client.submit_detect, identify=not regions_only)
        job = submit(library, scan, models=models or None, min_confidence=least, **scene)
        result = wait_with_bar(self.client, job, scan.name).result
        if result and not self._print_json(result):
            (print_regions if regions_only else print_result)(result)
        downloads.write(self.client, job.id)
        return bool(result and (result.regions if regions_only else result.matches))

    def inspect(self, file: Path, scene: SceneKeywords) -> None:
        result = wait_with_bar(self.client, self.client.submit_inspect(file, **scene), file.name).result
        if result and not self._print_json(result):
            for key, value in result.model_dump(mode="json", exclude={"notes"}, exclude_none=True).items():
                print(f"{key:10}{value}")
            print_notes(result.notes)

    def models(self, library: str | None) -> None:
        libraries = [self.client.library(library)] if library else self.client.libraries()
        if not self._print_json(libraries):
            _print_models(libraries)

    def files(self) -> None:
        files = self.client.files()
        if not self._print_json(files):
            print_table(("File", "Name", "Bytes"), ((file.id, file.name, f"{file.size:,}") for file in files))

    def show_jobs(self, jobs: Sequence[Job]) -> None:
        if not self._print_json(jobs):
            print_table(("Job", "Type", "Status", "Submitted", "Detail"), map(_job_row, jobs))

    def _print_json(self, content: BaseModel | Sequence[BaseModel]) -> bool:
        if self._as_json:
            print(json.dumps(to_jsonable_python(content), indent=2))
        return self._as_json


def _print_models(libraries: Sequence[LibraryInfo]) -> None:
    rows: list[Sequence[object]] = []
    for library in libraries:
        rows += [(library.name, m.name, f"{m.diameter:.4g}", m.units) for m in library.models] or [
            (library.name,)
        ]
    print_table(("Library", "Model", "Diameter", "Units"), rows)


def _job_row(job: Job) -> tuple[str, ...]:
    if job.error:
        detail = job.error.detail
    else:
        detail = (
            f"{job.timings['total']:.2f} s"
            if job.ended
            else f"{job.progress.fraction:.0%} {job.progress.stage}"
        )
    return job.id, job.type, job.status, f"{job.created_at.astimezone():%Y-%m-%d %H:%M:%S}", detail
