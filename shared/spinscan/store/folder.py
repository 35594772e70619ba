"""Objects as files in a directory, which may be on a network file system."""

import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from spinscan.store.disk import Draft

CHUNK_BYTES = 2**20


class Folder:
    def __init__(self, root: Path, scratch: Path) -> None:
        self._root, self._scratch = root, scratch

    def read(self, key: str) -> bytes:
        return (self._root / key).read_bytes()

    def read_all(self, folder: str, suffix: str) -> dict[str, bytes]:
        found = {}
        for key in (f"{folder}/{name}" for name in self.names(folder) if name.endswith(suffix)):
            with suppress(FileNotFoundError):
                found[key] = self.read(key)
        return found

    def stream(self, key: str) -> Iterator[bytes]:
        with (self._root / key).open("rb") as stream:
            while chunk := stream.read(CHUNK_BYTES):
                yield chunk

    def fetch(self, key: str) -> Path:
        path = self._root / key
        path.stat()
        return path

    cached = fetch

    def write(self, key: str, data: bytes) -> None:
        with Draft(self._scratch) as draft:
            draft.stream.write(data)
            self.publish(key, draft)

    def publish(self, key: str, draft: Draft) -> None:
        draft.move_to(self._root / key)

    def names(self, folder: str) -> list[str]:
        try:
            return os.listdir(self._root / folder)
        except FileNotFoundError:
            return []

    def delete(self, key: str) -> None:
        (self._root / key).unlink(missing_ok=True)

    def delete_folder(self, folder: str) -> None:
        shutil.rmtree(self._root / folder, ignore_errors=True)
