"""Objects in an S3 bucket, with a bounded local copy of those that are wanted again and again."""

import logging
import os
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import lru_cache
from pathlib import Path

from obstore.exceptions import BaseError
from obstore.store import S3Store

from spinscan.schemas.problems import InputError
from spinscan.store.disk import Draft
from spinscan.store.folder import CHUNK_BYTES

_log = logging.getLogger(__name__)
_REMEMBERED_RECORDS = 20_000
_PART_BYTES, _PARTS_AT_ONCE = 8 * 2**20, 4


@contextmanager
def _reaching() -> Iterator[None]:
    try:
        yield
    except BaseError as error:
        _log.error("The bucket failed: %s", str(error).splitlines()[0])
        raise InputError(
            "store-unavailable",
            "The S3 store refuses or does not answer; the server's log has its reply. "
            "Try again, or check SPINSCAN_STORE_URL and the AWS_* variables.",
        ) from None


class Bucket:
    """Credentials and the endpoint come from the usual AWS_* variables."""

    def __init__(self, url: str, scratch: Path, copies: Path, copy_bytes: int) -> None:
        self._scratch, self._copies, self._copy_bytes = scratch, copies, copy_bytes
        with _reaching():
            self._s3 = S3Store.from_url(
                url,
                client_options={
                    "timeout": timedelta(hours=1),  # of a whole download, however large
                    "read_timeout": timedelta(seconds=30),
                    # Giving any option here stops obstore from reading this one itself.
                    "allow_http": os.environ.get("AWS_ALLOW_HTTP", "").lower() in ("true", "1"),
                },
                retry_config={"retry_timeout": timedelta(seconds=15)},
            )
        self._read_version = lru_cache(_REMEMBERED_RECORDS)(lambda key, e_tag: self.read(key))

    def read(self, key: str) -> bytes:
        with _reaching():
            return bytes(self._s3.get(key).bytes())

    def read_all(self, folder: str, suffix: str) -> dict[str, bytes]:
        with _reaching():
            listed = self._s3.list(folder).collect()
        tags = {item["path"]: item["e_tag"] for item in listed if item["path"].endswith(suffix)}
        found: dict[str, bytes] = {}

        def read(key: str) -> None:
            with suppress(FileNotFoundError):
                found[key] = self._read_version(key, tags[key]) if tags[key] else self.read(key)

        with ThreadPoolExecutor(16) as pool:
            list(pool.map(read, tags))
        return found

    def stream(self, key: str) -> Iterator[bytes]:
        with _reaching():
            yield from map(bytes, self._s3.get(key).stream(CHUNK_BYTES))

    def fetch(self, key: str) -> Path:
        path = Path(tempfile.gettempdir()) / key.replace("/", "-")
        if not path.exists():
            self._download(key, path)
        return path

    def cached(self, key: str) -> Path:
        path = self._copies / key.replace("/", "-")
        try:
            os.utime(path)
        except FileNotFoundError:
            self._download(key, path)
            self._trim_copies(sparing=path)
        return path

    def write(self, key: str, data: bytes) -> None:
        with _reaching():
            self._s3.put(key, data)

    def publish(self, key: str, draft: Draft) -> None:
        draft.stream.flush()
        with _reaching():
            self._s3.put(key, draft.path, chunk_size=_PART_BYTES, max_concurrency=_PARTS_AT_ONCE)
        (self._copies / key.replace("/", "-")).unlink(missing_ok=True)

    def names(self, folder: str) -> list[str]:
        with _reaching():
            listed = self._s3.list_with_delimiter(folder)
        keys = [*listed["common_prefixes"], *(item["path"] for item in listed["objects"])]
        return [key.rpartition("/")[2] for key in keys]

    def delete(self, key: str) -> None:
        with _reaching(), suppress(FileNotFoundError):
            self._s3.delete(key)

    def delete_folder(self, folder: str) -> None:
        with _reaching():
            for batch in self._s3.list(folder):
                self._s3.delete([item["path"] for item in batch])

    def _download(self, key: str, path: Path) -> None:
        with Draft(self._scratch) as draft:
            draft.stream.writelines(self.stream(key))
            draft.move_to(path)

    def _trim_copies(self, sparing: Path) -> None:
        """Drop the least recently opened. A process that has one mapped can go on using it."""
        copies = []
        for path in self._copies.iterdir():
            with suppress(FileNotFoundError):
                copies.append((path.stat(), path))
        total = 0
        for facts, path in sorted(copies, key=lambda copy: (copy[1] != sparing, -copy[0].st_mtime_ns)):
            total += facts.st_size
            if total > self._copy_bytes and path != sparing:
                path.unlink(missing_ok=True)
