"""The store's layout on disk."""

import shutil
from pathlib import Path

from pydantic import BaseModel

from spinscan.schemas.problems import InputError
from spinscan.store.disk import read_records, sweep_drafts, write_record
from spinscan.store.files import Files
from spinscan.store.libraries import Libraries

FORMAT_VERSION = 1


class _Format(BaseModel):
    version: int


class Store:
    """Opens the store at `root`, creating it if need be."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self.scratch = root / "scratch"
        self.files = Files(root / "files", self.scratch)
        self.libraries = Libraries(root / "libraries", self.scratch)

        found = read_records([root / "format.json"], _Format)
        if found and found[0].version != FORMAT_VERSION:
            raise InputError(
                "store-format",
                f"The store in {root} has format {found[0].version}, not {FORMAT_VERSION}. "
                "Use the spinscan that wrote it, or another data directory.",
            )
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        for folder in ("scratch", "files", "libraries"):
            (root / folder).mkdir(exist_ok=True)
        if not found:
            write_record(self.scratch, root / "format.json", _Format(version=FORMAT_VERSION))
        sweep_drafts(self.scratch)

    def stacks_dir(self, file_id: str) -> Path:
        return self._root / "stacks" / file_id

    def run_dir(self, run: str) -> Path:
        """For the temporary files of one run of a job."""
        return self.scratch / f"run-{run}"

    def runs_on_disk(self) -> set[str]:
        return {path.name.removeprefix("run-") for path in self.scratch.glob("run-*")}

    def clear_run(self, run: str) -> None:
        shutil.rmtree(self.run_dir(run), ignore_errors=True)

    def delete_file(self, file_id: str) -> None:
        """Delete an upload that no model is built from, with its cached stacks."""
        self.files.get(file_id)
        for library in self.libraries.all():
            for model in library.models:
                if model.file == file_id:
                    raise InputError(
                        "file-in-use",
                        f"The model {model.name!r} in {library.name!r} needs this file. Delete it first.",
                    )
        self.files.delete(file_id)
        shutil.rmtree(self.stacks_dir(file_id), ignore_errors=True)
