"""Where the store keeps its objects. A reader sees all of an object or none of it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

from spinscan.store.disk import Draft


class Objects(Protocol):
    """Keys are paths of hashes and fixed words. A missing object raises `FileNotFoundError`."""

    def read(self, key: str) -> bytes: ...

    def read_all(self, folder: str, suffix: str) -> dict[str, bytes]:
        """Every object under `folder` whose key ends so, but for any that is deleted meanwhile."""

    def stream(self, key: str) -> Iterator[bytes]: ...

    def fetch(self, key: str) -> Path:
        """A file to read, which lasts at least as long as the temporary directory."""

    def cached(self, key: str) -> Path:
        """A file to open at once, for an object that is wanted again and again."""

    def write(self, key: str, data: bytes) -> None: ...

    def publish(self, key: str, draft: Draft) -> None: ...

    def names(self, folder: str) -> list[str]:
        """What is directly in `folder`."""

    def delete(self, key: str) -> None: ...

    def delete_folder(self, folder: str) -> None: ...
