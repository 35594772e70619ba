"""The commands that talk to a server."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Unpack

from pydantic import BaseModel

from spinscan.cli.display import (
    print_json,
    print_notes,
    print_orientation,
    print_regions,
    print_result,
    print_table,
    wait_with_bar,
)
from spinscan.client import Client
from spinscan.client.client import present
from spinscan.client.images import LabelledPicture
from spinscan.client.options import ModelKeywords, SceneKeywords
from spinscan.client.overlays import overlay_form
from spinscan.schemas.catalog import LibraryInfo, ModelInfo
from spinscan.schemas.drawing import OPTIONS
from spinscan.schemas.inspection import Inspection
from spinscan.schemas.jobs import DetectJob, Job, RecognizeJob, SearchJob
from spinscan.schemas.search import SearchResult


@dataclass(frozen=True)
class Downloads:
    """Where to write a result. A bad place is refused now, not after a long search."""

    csv: Path | None = None
    geojson: Path | None = None
    overlays: Sequence[Path] = ()

    def __post_init__(self) -> None:
        for overlay in self.overlays:
            overlay_form(overlay)
        for path in filter(None, (self.csv, self.geojson, *self.overlays)):
            if not path.parent.is_dir():
                raise ValueError(f"Cannot write {path}: its folder does not exist.")

    def write(self, client: Client, job_id: str, **options: Any) -> None:
        if self.csv:
            self.csv.write_bytes(client.result_csv(job_id).encode())
        if self.geojson:
            self.geojson.write_text(json.dumps(client.result_geojson(job_id)))
        for path in self.overlays:
            known = OPTIONS[overlay_form(path)].model_fields
            client.save_overlay(job_id, path, **{key: options[key] for key in options if key in known})


class Commands:
    def __init__(self, url: str | None, as_json: bool = False) -> None:
        self.client = Client(url)
        self._as_json = as_json

    def add(self, library: str, files: Sequence[Path], name: str | None, options: ModelKeywords) -> None:
        names = [name or _model_name(file) for file in files]
        if len(set(names)) < len(names):
            raise ValueError("Two files would get the same model name. Add them one at a time, with --name.")
        added: list[ModelInfo] = []
        try:
            for model, file in zip(names, files, strict=True):
                job = self.client.submit_model(library, model, file, **options)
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
        keywords: dict[str, Any],
        downloads: Downloads,
        detect: bool,
        regions_only: bool,
    ) -> bool:
        """Says whether anything was found."""
        submit: Callable[..., SearchJob | RecognizeJob | DetectJob] = self.client.submit_search
        if detect or regions_only:
            submit = partial(self.client.submit_detect, identify=not regions_only)
        job = submit(library, scan, **keywords)
        result = present(wait_with_bar(self.client, job, scan.name).result)
        regions = result if regions_only and isinstance(result, SearchResult) else None
        if not self._print_json(result):
            print_regions(regions) if regions else print_result(result)
        downloads.write(self.client, job.id)
        return bool(regions.regions if regions else result.matches)

    def coregister(self, library: str, scan: Path, keywords: dict[str, Any], downloads: Downloads) -> bool:
        job = self.client.submit_coregister(library, scan, **keywords)
        result = present(wait_with_bar(self.client, job, scan.name).result)
        if not self._print_json(result):
            print_result(result)
        downloads.write(self.client, job.id)
        return bool(result.matches)

    def inspect(self, file: Path, **scene: Unpack[SceneKeywords]) -> Inspection:
        return present(
            wait_with_bar(self.client, self.client.submit_inspect(file, **scene), file.name).result
        )

    def horizon(self, photo: Path, dem: Path, keywords: dict[str, Any], downloads: Downloads) -> bool:
        job = self.client.submit_horizon(photo, dem=dem, **keywords)
        result = present(wait_with_bar(self.client, job, photo.name).result)
        if not self._print_json(result):
            print_orientation(result)
        downloads.write(self.client, job.id)
        return result.orientation is not None

    def colours(self, library: str, model: str, images: Sequence[LabelledPicture]) -> None:
        result = present(
            wait_with_bar(self.client, self.client.submit_colours(library, model, images), model).result
        )
        if not self._print_json(result):
            found, false = result.object_share, result.background_share
            print(f"Taken for the object: {found:.0%} of its pixels, and {false:.1%} of the others.")
            print_notes(result.notes)

    def models(self, library: str | None) -> None:
        self.show_libraries([self.client.library(library)] if library else self.client.libraries())

    def show_libraries(self, libraries: Sequence[LibraryInfo]) -> None:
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
            print_json(content)
        return self._as_json


def _model_name(file: Path) -> str:
    if file.is_dir():
        return file.resolve().name
    unzipped = file.with_suffix("") if file.suffix.lower() == ".gz" else file
    return unzipped.stem.removesuffix(".urdf")


def _print_models(libraries: Sequence[LibraryInfo]) -> None:
    rows: list[Sequence[object]] = []
    for library in libraries:
        rows += [(library.name, m.name, _kind(m), f"{m.diameter:.4g}", m.units) for m in library.models] or [
            (library.name,)
        ]
    print_table(("Library", "Model", "Kind", "Diameter", "Units"), rows)


def _kind(model: ModelInfo) -> str:
    filling = "" if model.density is None else f", {model.density:g} HU"
    return model.kind + filling + ", colours" * bool(model.colours)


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
