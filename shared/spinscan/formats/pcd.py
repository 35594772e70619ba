"""PCD clouds: ascii, binary and binary_compressed.

Written here because pypcd4 reads a truncated file as a smaller one, rounds text to float32 and
refuses version .5.
"""

import io
import struct
from dataclasses import dataclass
from typing import Any

import lzf
import numpy as np
from numpy.typing import NDArray

from spinscan.formats.errors import check_limit, malformed, refuse_surplus, surplus, truncated
from spinscan.formats.files import Data
from spinscan.formats.gather import Screened, gather_cloud
from spinscan.formats.text import open_end_notes, parse_numbers
from spinscan.formats.types import PointCloud

_IDENTITY = [0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0]
_FIRST_KEYS = {"version", "fields", "columns"}
_MOST_HEADER_BYTES = 2**16
_LZF_BEST_RATIO = 90  # three bytes expand to at most 264


@dataclass(frozen=True)
class _Field:
    name: str
    type: np.dtype[Any]
    count: int

    @property
    def size(self) -> int:
        return self.type.itemsize * self.count


@dataclass(frozen=True)
class _Header:
    fields: list[_Field]
    points: int
    viewpoint: list[float]
    encoding: str

    @property
    def row_size(self) -> int:
        return sum(field.size for field in self.fields)


def read_pcd(data: Data) -> PointCloud | Screened:
    header, offset = _parse_header(data)
    if not header.points:
        return PointCloud(np.empty((0, 3)))
    check_limit("points", header.points)
    readers = {"ascii": _read_text, "binary": _read_binary, "binary_compressed": _read_compressed}
    if header.encoding not in readers:
        raise malformed(f"the PCD encoding {header.encoding!r} is none of {', '.join(readers)}")
    names = [field.name for field in header.fields]
    columns = dict(zip(names, readers[header.encoding](data, offset, header), strict=True))

    if not columns.keys() >= {"x", "y", "z"}:
        raise malformed("the PCD file has no fields x, y and z")
    normals = [columns[name] for name in ("normal_x", "normal_y", "normal_z") if name in columns]
    xyz = [columns[axis] for axis in "xyz"]
    notes = open_end_notes(data) if header.encoding == "ascii" else ()
    viewpoint = None
    if header.viewpoint != _IDENTITY:
        viewpoint = np.array(header.viewpoint[:3])
        notes += ("The file's VIEWPOINT is not the identity. It was not applied to the points.",)
    return gather_cloud(xyz, normals if len(normals) == 3 else None, viewpoint=viewpoint, notes=notes)


def _parse_header(data: Data) -> tuple[_Header, int]:
    stream = io.BytesIO(data[:_MOST_HEADER_BYTES])
    entries: dict[str, list[str]] = {}
    while "data" not in entries:
        line = stream.readline()
        words = line.decode("utf-8-sig", "replace").partition("#")[0].lower().split()
        if words and words[0] not in _FIRST_KEYS and not entries:
            raise malformed("the file does not start with a PCD header")
        if not line.endswith(b"\n"):
            raise truncated("the PCD header has no DATA line")
        if words:
            entries[words[0]] = words[1:]
    try:
        return _interpret(entries), stream.tell()
    except (LookupError, TypeError, ValueError):
        raise malformed(
            "the PCD header's FIELDS, SIZE, TYPE, COUNT, POINTS or VIEWPOINT make no sense"
        ) from None


def _interpret(entries: dict[str, list[str]]) -> _Header:
    names = entries.get("fields") or entries["columns"]
    # Early versions leave these out and mean one float32 a field.
    kinds = entries.get("type", ["f"] * len(names))
    sizes = entries.get("size", ["4"] * len(names))
    counts = entries.get("count", ["1"] * len(names))
    if not set(kinds) <= {"f", "i", "u"}:
        raise ValueError
    fields = [
        _Field(name, np.dtype(f"<{kind}{int(size)}"), int(count))
        for name, kind, size, count in zip(names, kinds, sizes, counts, strict=True)
    ]
    if "points" in entries:
        points = int(entries["points"][0])
    else:
        points = int(entries["width"][0]) * int(entries.get("height", ["1"])[0])
    viewpoint = [float(word.replace(",", ".")) for word in entries.get("viewpoint", [])] or _IDENTITY
    if points < 0 or len(viewpoint) != 7 or not np.isfinite(viewpoint).all():
        raise ValueError
    if any(field.count < 1 for field in fields):
        raise ValueError
    return _Header(fields, points, viewpoint, entries["data"][0])


def _too_few(header: _Header, found: int) -> Exception:
    return truncated(f"the PCD header declares {header.points:,} points, and the body has {found:,}")


def _read_text(data: Data, start: int, header: _Header) -> list[NDArray[Any]]:
    numbers = parse_numbers(data, start)
    counts = [field.count for field in header.fields]
    width = sum(counts)
    if len(numbers) < header.points * width:
        raise _too_few(header, len(numbers) // width)
    if len(numbers) > header.points * width:
        raise surplus()
    return [numbers[first::width] for first in np.cumsum([0, *counts[:-1]])]


def _read_binary(data: Data, start: int, header: _Header) -> list[NDArray[Any]]:
    body = memoryview(data)[start:]
    if len(body) < header.points * header.row_size:
        raise _too_few(header, len(body) // header.row_size)
    refuse_surplus(body[header.points * header.row_size :])
    columns, offset = [], 0
    for field in header.fields:
        columns.append(np.ndarray(header.points, field.type, body, offset, (header.row_size,)))
        offset += field.size
    return columns


def _read_compressed(data: Data, start: int, header: _Header) -> list[NDArray[Any]]:
    body = memoryview(data)[start:]
    if len(body) < 8:
        raise _too_few(header, 0)
    packed_size, size = struct.unpack_from("<II", body)
    packed = bytes(body[8 : 8 + packed_size])
    if len(packed) < packed_size:
        raise truncated(f"{len(packed):,} of {packed_size:,} compressed bytes are there")
    if size != header.points * header.row_size or size > packed_size * _LZF_BEST_RATIO:
        raise malformed("the size of the compressed data does not fit the PCD header")
    try:
        unpacked = lzf.decompress(packed, size)
    except ValueError:
        unpacked = None
    if unpacked is None or len(unpacked) != size:
        if packed_size != size:
            raise malformed("the compressed PCD data is damaged")
        unpacked = packed  # some writers store what they cannot shrink as it is
    columns, offset = [], 0
    for field in header.fields:
        columns.append(np.ndarray(header.points, field.type, unpacked, offset, (field.size,)))
        offset += field.size * header.points
    return columns
