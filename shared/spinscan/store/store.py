"""The store's layout, in a directory or a bucket."""

import shutil
from pathlib import Path

from pydantic import BaseModel

from spinscan.schemas.problems import InputError
from spinscan.schemas.settings import Settings
from spinscan.store.files import Files
from spinscan.store.folder import Folder
from spinscan.store.libraries import Libraries
from spinscan.store.objects import Objects

FORMAT_VERSION = 1


class _Format(BaseModel):
    version: int


def run_folder(run: str) -> str:
    """For what one run of a job hands to its parts, which may be on other machines."""
    return f"runs/{run}"


class Store:
    """Opens the store, creating it if need be. `scratch` is on this machine either way."""

    def __init__(self, settings: Settings) -> None:
        root = settings.store_dir
        self.scratch = root / "scratch"
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.scratch.mkdir(exist_ok=True)
        self.objects: Objects = Folder(root, self.scratch)
        if settings.store_url:
            from spinscan.store.bucket import Bucket  # costs every process memory

            self.objects = Bucket(
                settings.store_url, self.scratch, root / "copies", settings.stack_cache_bytes
            )
        self.files = Files(self.objects, self.scratch)
        self.libraries = Libraries(self.objects)
        self._check_format(settings.store_url or str(root))

    def _check_format(self, place: str) -> None:
        try:
            version = _Format.model_validate_json(self.objects.read("format.json")).version
        except FileNotFoundError:
            return self.objects.write(
                "format.json", _Format(version=FORMAT_VERSION).model_dump_json().encode()
            )
        if version != FORMAT_VERSION:
            raise InputError(
                "store-format",
                f"The store in {place} has format {version}, not {FORMAT_VERSION}. "
                "Use the spinscan that wrote it, or another data directory.",
            )

    def run_dir(self, run: str) -> Path:
        """For the temporary files of one run of a job."""
        return self.scratch / f"run-{run}"

    def runs(self) -> set[str]:
        """Those that have files, here or for their parts."""
        here = {path.name.removeprefix("run-") for path in self.scratch.glob("run-*")}
        return here | set(self.objects.names("runs"))

    def clear_run(self, run: str, *, had_parts: bool = True) -> None:
        shutil.rmtree(self.run_dir(run), ignore_errors=True)
        if had_parts:
            self.objects.delete_folder(run_folder(run))
