"""Stands in for the server's uploads."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory

from spinscan.client.options import SceneKeywords, scene_options
from spinscan.client.sources import AnySource, opened
from spinscan.schemas.requests import SceneOptions
from spinscan.store.cameras import with_camera_read
from spinscan.store.files import Fetched


class LocalFiles:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._files: list[Fetched] = []

    def add(self, source: AnySource) -> str:
        """An id for `fetch`. A file is used where it is."""
        if isinstance(source, str | PathLike) and not Path(source).is_dir():
            file = Fetched(Path(source), Path(source).name)
        else:
            path = self._folder / str(len(self._files))
            with opened(source) as (name, stream), path.open("wb") as copy:
                shutil.copyfileobj(stream, copy)
            file = Fetched(path, name)
        self._files.append(file)
        return str(len(self._files) - 1)

    def fetch(self, file_id: str) -> Fetched:
        return self._files[int(file_id)]

    def of(self, source: AnySource) -> Fetched:
        return self.fetch(self.add(source))


@contextmanager
def local_files() -> Iterator[LocalFiles]:
    with TemporaryDirectory() as folder:
        yield LocalFiles(Path(folder))


def read_options(scan: AnySource, keywords: SceneKeywords) -> SceneOptions:
    files = LocalFiles(Path())  # a calibration is a file already
    return with_camera_read(scene_options(scan, keywords, files.add), files.fetch)
