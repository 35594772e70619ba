"""A file's name and bytes, before any format."""

import mmap
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory
from typing import IO, cast

import numpy as np
from isal import igzip

from spinscan.formats.errors import check_limit, decoding, named
from spinscan.schemas.problems import InputError

FilePath = str | PathLike[str]
Data = bytes | mmap.mmap

_GZIP = b"\x1f\x8b\x08"


def name_of(path: FilePath, name: str | None) -> str:
    return name or Path(path).name


def suffix_of(name: str) -> str:
    """The extension that gives the format: in lower case, and before any `.gz`."""
    return PurePath(name.lower().removesuffix(".gz")).suffix


def head_of(path: FilePath, size: int) -> bytes:
    """The first bytes of the content."""
    with _gunzipping(path) if _is_gzipped(path) else open(path, "rb") as stream:
        return stream.read(size)


def mapped(path: Path) -> Data:
    """The bytes of a file that has some, without a copy."""
    with path.open("rb") as stream:
        return mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)


@contextmanager
def reading(path: FilePath, name: str | None) -> Iterator[Path]:
    """The path of the content, unpacked if it is gzipped. Errors inside get the file's name."""
    # Signalling NaNs and wild indices are dealt with by the readers; numpy need not warn of them.
    with named(name_of(path, name)), np.errstate(invalid="ignore", over="ignore"):
        if not head_of(path, 1):
            raise InputError("empty-file", "the file is empty. Copy or export it again.")
        if not _is_gzipped(path):
            yield Path(path)
            return
        with TemporaryDirectory(prefix="spinscan-", ignore_cleanup_errors=True) as folder:
            with _gunzipping(path) as packed, (plain := Path(folder, "plain")).open("wb") as unpacked:
                while block := packed.read(2**20):
                    check_limit("unpacked_bytes", unpacked.tell() + len(block))
                    unpacked.write(block)
            yield plain


def _is_gzipped(path: FilePath) -> bool:
    """By content, since browsers unpack a download and leave its name."""
    with open(path, "rb") as stream:
        return stream.read(len(_GZIP)) == _GZIP


@contextmanager
def _gunzipping(path: FilePath) -> Iterator[IO[bytes]]:
    with decoding("the gzip data"), igzip.IGzipFile(Path(path), "rb") as stream:
        yield cast(IO[bytes], stream)
