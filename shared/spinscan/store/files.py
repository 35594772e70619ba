"""Uploads, named by their content."""

import hashlib
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from spinscan.schemas.catalog import FileInfo
from spinscan.schemas.problems import InputError
from spinscan.store.disk import Draft
from spinscan.store.objects import Objects

_ID_LENGTH = 32
_ID = re.compile(f"[0-9a-f]{{{_ID_LENGTH}}}")


class Fetched(NamedTuple):
    """An upload on this machine's disk. Its `name`, not its path, gives the format."""

    path: Path
    name: str


Fetch = Callable[[str], Fetched]


class Upload(Draft):
    """A file on its way in."""

    def __init__(self, scratch: Path) -> None:
        super().__init__(scratch)
        self._content_hash = hashlib.sha256()
        self.size = 0

    def write(self, chunk: bytes | bytearray) -> None:
        self._content_hash.update(chunk)
        self.stream.write(chunk)
        self.size += len(chunk)

    def id_under(self, name: str) -> str:
        # The suffixes say how the bytes are read, so they are part of what the file is.
        suffixes = "".join(PurePosixPath(name).suffixes).lower()
        return hashlib.sha256(self._content_hash.digest() + suffixes.encode()).hexdigest()[:_ID_LENGTH]


class Files:
    """A file's record is written after its content, and deleted before it."""

    def __init__(self, objects: Objects, scratch: Path) -> None:
        self._objects, self._scratch = objects, scratch

    def start_upload(self) -> Upload:
        return Upload(self._scratch)

    def add(self, upload: Upload, name: str) -> FileInfo:
        if not upload.size:
            raise InputError(
                "empty-file", f"{name}: the file is empty. Send its bytes as the request's body."
            )
        info = FileInfo(id=upload.id_under(name), name=name, size=upload.size, created_at=datetime.now(UTC))
        with suppress(FileNotFoundError):
            return self._record(info.id)
        self._objects.publish(_key(info.id), upload)
        self._objects.write(f"{_key(info.id)}.json", info.model_dump_json().encode())
        return info

    def add_bytes(self, content: bytes, name: str) -> FileInfo:
        with self.start_upload() as upload:
            upload.write(content)
            return self.add(upload, name)

    def get(self, file_id: str) -> FileInfo:
        with _known(file_id):
            return self._record(file_id)

    def fetch(self, file_id: str) -> Fetched:
        with _known(file_id):
            return Fetched(self._objects.fetch(_key(file_id)), self._record(file_id).name)

    def stream(self, file_id: str) -> Iterator[bytes]:
        with _known(file_id):
            yield from self._objects.stream(_key(file_id))

    def all(self) -> list[FileInfo]:
        """Newest first."""
        infos = map(FileInfo.model_validate_json, self._objects.read_all("files", ".json").values())
        return sorted(infos, key=lambda info: info.created_at, reverse=True)

    def ids(self) -> set[str]:
        """Of every file that has left any trace: even half of one, or only its stacks."""
        names = self._objects.names("files") + self._objects.names("stacks")
        return set(filter(_ID.fullmatch, (name.removesuffix(".json") for name in names)))

    def delete(self, file_id: str) -> None:
        """With its cached stacks."""
        self._objects.delete(f"{_key(file_id)}.json")
        self._objects.delete(_key(file_id))
        self._objects.delete_folder(stacks_folder(file_id))

    def _record(self, file_id: str) -> FileInfo:
        return FileInfo.model_validate_json(self._objects.read(f"{_key(file_id)}.json"))


def stacks_folder(file_id: str) -> str:
    return _key(file_id, "stacks")


def _key(file_id: str, folder: str = "files") -> str:
    if not _ID.fullmatch(file_id):
        raise _unknown(file_id)
    return f"{folder}/{file_id}"


@contextmanager
def _known(file_id: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise _unknown(file_id) from None


def _unknown(file_id: str) -> InputError:
    return InputError(
        "unknown-file",
        f"There is no file {file_id[:80]!r}. Post it to /v1/files and use the id in the reply. "
        "An upload that nothing uses is deleted in time.",
    )
