"""Voxels stored one after another, perhaps compressed, read a slice at a time."""

import bz2
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, Any, Literal, cast

import numpy as np
from isal import igzip, isal_zlib
from numpy.typing import NDArray

from spinscan.formats.archive import Archive
from spinscan.formats.errors import check_limit, decoding, malformed, refuse_surplus, truncated
from spinscan.formats.text import parse_numbers
from spinscan.schemas.problems import InputError

Encoding = Literal["raw", "text", "gzip", "zlib", "bzip2"]

_BEST_RATIO = {"raw": 1, "gzip": 1032, "zlib": 1032, "bzip2": math.inf}


@dataclass(frozen=True)
class Source:
    """An open file of at most `size` bytes, which may be the one at `path` in a zip."""

    stream: IO[bytes]
    size: int
    archive: Archive | None = None
    path: str = ""

    @classmethod
    @contextmanager
    def member(cls, archive: Archive, path: str, *, gunzip: bool = True) -> Iterator["Source"]:
        with decoding("the zip", quote=False), archive.open(path) as stream:
            if gunzip and path.lower().endswith(".gz"):
                size = archive.size(path) * int(_BEST_RATIO["gzip"])
                yield cls(_unpacking(stream, "gzip"), size, archive, path)
            else:
                yield cls(stream, archive.size(path), archive, path)

    @contextmanager
    def data(self, reference: str | None) -> Iterator["Source"]:
        """The file that a header names for its voxels, or this one if it names none."""
        if reference is None:
            yield self
            return
        try:
            path = self.archive.find(reference, self.path) if self.archive else None
        except InputError:
            path = None  # the message would quote a name, which may be a person's
        if not (self.archive and path):
            raise InputError(
                "missing-data",
                "the header's voxels are in another file. Send a zip of the header and its one data file, "
                "or save the volume as a single .nrrd or .mha.",
            )
        with Source.member(self.archive, path, gunzip=False) as source:
            yield source


def check_shape(sizes: Sequence[int]) -> tuple[int, int, int]:
    """The shape [k, j, i] of a volume whose header lists `sizes`, fastest axis first."""
    if len(sizes) < 3 or min(sizes[:3]) < 2 or any(size != 1 for size in sizes[3:]):
        raise InputError(
            "not-a-volume",
            f"its size is {' x '.join(map(str, sizes))}, and a volume has three axes with one value a voxel. "
            "Send a single channel and time, with all its slices.",
        )
    check_limit("voxels", math.prod(sizes))
    return sizes[2], sizes[1], sizes[0]


def store(plane: NDArray[np.float32], stored: NDArray[Any], slope: float = 1, intercept: float = 0) -> None:
    """Fill one slice of a volume."""
    plane[...] = stored
    if slope != 1:
        plane *= slope
    if intercept:
        plane += intercept
    if stored.dtype.kind == "f":
        plane[np.isinf(plane)] = np.nan


def read_raster(
    source: Source,
    shape: tuple[int, int, int],
    dtype: np.dtype[Any],
    encoding: Encoding = "raw",
    *,
    skip: int = 0,
    scale: tuple[float, float] = (1, 0),
    may_go_on: bool = False,
) -> NDArray[np.float32]:
    """From the stream's place on, after `skip` unpacked bytes; -1 means that the voxels end the file."""
    count, left = math.prod(shape), source.size - source.stream.tell()
    too_few = truncated(f"it declares {count:,} voxels, and holds fewer")
    if encoding == "text":
        numbers = parse_numbers(source.stream.read().replace(b",", b" "))
        if len(numbers) != count:
            raise malformed(f"it declares {count:,} voxels, and holds {len(numbers):,}")
        return np.where(np.isinf(values := numbers.astype(np.float32)), np.nan, values).reshape(shape)
    size = count * dtype.itemsize
    if size + max(skip, 0) > left * _BEST_RATIO[encoding]:
        raise too_few
    if skip < 0 and encoding != "raw":
        raise malformed("compressed voxels cannot be counted from the end of the file")
    values = np.empty(shape, np.float32)
    with decoding("the voxel data", quote=False):
        stream = _unpacking(source.stream, encoding)
        check_limit("unpacked_bytes", skip)
        stream.read(left - size if skip < 0 else skip)
        for plane in values:
            data = stream.read(plane.size * dtype.itemsize)
            if len(data) < plane.size * dtype.itemsize:
                raise too_few
            store(plane, np.frombuffer(data, dtype).reshape(plane.shape), *scale)
        if not may_go_on:
            refuse_surplus(stream.read(4096))  # which also reaches the checksum
    return values


class _Inflating:
    """A zlib stream, which unlike gzip has no file class."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream, self._inflater = stream, isal_zlib.decompressobj(wbits=32 + 15)

    def read(self, size: int) -> bytes:
        data = bytearray()
        while len(data) < size and not self._inflater.eof:
            packed = self._inflater.unconsumed_tail or self._stream.read(2**18)
            block = self._inflater.decompress(packed, size - len(data))
            if not (packed or block or self._inflater.eof):
                raise EOFError
            data += block
        return bytes(data)


def _unpacking(stream: IO[bytes], encoding: Encoding) -> IO[bytes]:
    match encoding:
        case "gzip":
            return cast(IO[bytes], igzip.IGzipFile(fileobj=stream, mode="rb"))
        case "zlib":
            return cast(IO[bytes], _Inflating(stream))
        case "bzip2":
            return bz2.BZ2File(stream)
    return stream
