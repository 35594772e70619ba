"""Writing by rename, so that a reader sees all of a file or none of it."""

import os
import time
import uuid
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Self, TypeVar

from pydantic import BaseModel

_Model = TypeVar("_Model", bound=BaseModel)
_ABANDONED_AFTER_S = 24 * 3600


class Draft:
    """A file being written in `scratch`. It is thrown away unless published."""

    def __init__(self, scratch: Path) -> None:
        self._path = scratch / uuid.uuid4().hex
        self.stream = self._path.open("wb")

    def publish(self, target: Path) -> None:
        self.stream.flush()
        os.fsync(self.stream.fileno())
        self._path.replace(target)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._path.unlink(missing_ok=True)
        self.stream.close()


def write_record(scratch: Path, target: Path, record: BaseModel) -> None:
    with Draft(scratch) as draft:
        draft.stream.write(record.model_dump_json().encode())
        draft.publish(target)


def read_records(paths: Iterable[Path], kind: type[_Model]) -> list[_Model]:
    """Skips those that are not there, since any may be deleted at any time."""
    records = []
    for path in paths:
        with suppress(FileNotFoundError):
            records.append(kind.model_validate_json(path.read_bytes()))
    return records


def sweep_drafts(scratch: Path) -> None:
    """Remove what killed processes left behind."""
    for path in scratch.iterdir():
        with suppress(FileNotFoundError):
            if path.is_file() and time.time() - path.stat().st_mtime > _ABANDONED_AFTER_S:
                path.unlink()
