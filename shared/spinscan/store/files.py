"""Uploads, named by their content."""

import hashlib
import re
from datetime import UTC, datetime
from pathlib import Path, PurePosixPath

from spinscan.schemas.catalog import FileInfo
from spinscan.schemas.problems import InputError
from spinscan.store.disk import Draft, read_records, write_record

_ID_LENGTH = 32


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
    def __init__(self, root: Path, scratch: Path) -> None:
        self._root, self._scratch = root, scratch

    def start_upload(self) -> Upload:
        return Upload(self._scratch)

    def add(self, upload: Upload, name: str) -> FileInfo:
        if not upload.size:
            raise InputError(
                "empty-file", f"{name}: the file is empty. Send its bytes as the request's body."
            )
        file_id = upload.id_under(name)
        if known := read_records([self._record_path(file_id)], FileInfo):
            return known[0]
        info = FileInfo(id=file_id, name=name, size=upload.size, created_at=datetime.now(UTC))
        upload.publish(self.path(file_id))
        write_record(self._scratch, self._record_path(file_id), info)
        return info

    def get(self, file_id: str) -> FileInfo:
        for info in read_records([self._record_path(file_id)], FileInfo):
            return info
        raise _unknown(file_id)

    def all(self) -> list[FileInfo]:
        """Newest first."""
        infos = read_records(self._root.glob("*.json"), FileInfo)
        return sorted(infos, key=lambda info: info.created_at, reverse=True)

    def delete(self, file_id: str) -> None:
        self._record_path(file_id).unlink(missing_ok=True)
        self.path(file_id).unlink(missing_ok=True)

    def path(self, file_id: str) -> Path:
        if not re.fullmatch(f"[0-9a-f]{{{_ID_LENGTH}}}", file_id):
            raise _unknown(file_id)
        return self._root / file_id

    def _record_path(self, file_id: str) -> Path:
        return self.path(file_id).with_suffix(".json")


def _unknown(file_id: str) -> InputError:
    return InputError(
        "unknown-file",
        f"There is no file {file_id[:80]!r}. Post it to /v1/files and use the id in the reply.",
    )
