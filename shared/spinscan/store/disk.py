"""Writing by rename, so that a reader sees all of a file or none of it."""

import os
import time
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Self

_ABANDONED_AFTER_S = 3600


class Draft:
    """A file being written in `scratch`. It is thrown away unless published."""

    def __init__(self, scratch: Path) -> None:
        self.path = scratch / uuid.uuid4().hex
        self.stream = self.path.open("wb")

    def move_to(self, target: Path) -> None:
        self.stream.flush()
        os.fsync(self.stream.fileno())
        target.parent.mkdir(parents=True, exist_ok=True)
        self.path.replace(target)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.path.unlink(missing_ok=True)
        self.stream.close()


def sweep_drafts(scratch: Path) -> None:
    """Remove what killed processes left behind."""
    for path in scratch.iterdir():
        with suppress(FileNotFoundError):
            if path.is_file() and time.time() - path.stat().st_mtime > _ABANDONED_AFTER_S:
                path.unlink()
