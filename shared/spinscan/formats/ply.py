"""PLY clouds and meshes: ASCII, or binary in either byte order.

Written here because no permissively licensed reader takes mixed polygon sizes, CRLF headers and
double precision together.
"""

import re
import struct
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spinscan.formats.errors import check_limit, malformed, refuse_surplus, surplus, truncated
from spinscan.formats.files import Data
from spinscan.formats.gather import Columns, Screened, gather, gather_cloud
from spinscan.formats.polygons import as_indices, ranges, triangulate
from spinscan.formats.text import open_end_notes, parse_numbers
from spinscan.formats.types import Mesh, PointCloud

# The codes mean the same to numpy and to struct.
_TYPES = {
    **{"char": "b", "uchar": "B", "short": "h", "ushort": "H", "int": "i", "uint": "I"},
    **{"int8": "b", "uint8": "B", "int16": "h", "uint16": "H", "int32": "i", "uint32": "I"},
    **{"int64": "q", "uint64": "Q", "float": "f", "float32": "f", "double": "d", "float64": "d"},
}
_LIMITS = {"vertex": "points", "face": "triangles"}
_BYTE_ORDERS = {"ascii": "", "binary_little_endian": "<", "binary_big_endian": ">"}


@dataclass(frozen=True)
class _Property:
    name: str
    type: str
    length_type: str | None = None  # only lists have one


@dataclass(frozen=True)
class _Element:
    name: str
    count: int
    properties: list[_Property] = field(default_factory=list)


@dataclass(frozen=True)
class _Column:
    """The values of one property, row by row, and how many belong to each row."""

    values: NDArray[Any]
    sizes: NDArray[Any]


def read_ply(data: Data) -> PointCloud | Mesh | Screened:
    is_text, elements, offset = _parse_header(data)
    for element in elements:
        if limit := _LIMITS.get(element.name):
            check_limit(limit, element.count)
    # Once parsed, a text body is a binary body in which every value is a double.
    body = parse_numbers(data, offset).data.cast("B") if is_text else memoryview(data)[offset:]
    tables = {}
    for element in elements:
        tables[element.name], size = _read_element(body, element)
        body = body[size:]
    if is_text and body:
        raise surplus()
    refuse_surplus(body)
    notes = open_end_notes(data) if is_text else ()

    vertex, face = tables.get("vertex", {}), tables.get("face", {})
    xyz = _vectors(vertex, "x", "y", "z")
    if not xyz:
        raise malformed("the PLY header has no vertex element with x, y and z")
    corners = face.get("vertex_indices") or face.get("vertex_index")
    if corners and corners.values.size:
        points = gather(xyz)
        return Mesh(
            points, triangulate(points, as_indices(corners.values).ravel(), corners.sizes), notes=notes
        )
    normals = _vectors(vertex, "nx", "ny", "nz") or _vectors(vertex, "normal_x", "normal_y", "normal_z")
    return gather_cloud(xyz, normals, notes=notes)


def _vectors(table: dict[str, _Column], *names: str) -> Columns | None:
    if not all(name in table and table[name].values.size == table[name].sizes.size for name in names):
        return None
    return [table[name].values.reshape(-1) for name in names]


def _parse_header(data: Data) -> tuple[bool, list[_Element], int]:
    """Whether the body is text, its elements, and where it starts."""
    start = re.match(rb"(?:\xef\xbb\xbf)?ply[ \t]*(\r\n|\r|\n)", data, re.IGNORECASE)
    if not start:
        raise malformed("a PLY file starts with the line 'ply', and this one does not")
    # Take exactly one line ending: the first byte of a binary body may itself be a line feed.
    ending = rb"\r" if start[1] == b"\r" else rb"\r?\n"
    end = re.search(rb"[\r\n][ \t]*end_header[ \t]*" + ending, data)
    if not end:
        raise truncated("the PLY header has no 'end_header'")

    order: str | None = None
    elements: list[_Element] = []

    def code(name: str) -> str:
        return order + _TYPES[name] if order else "d"

    for raw_line in data[start.end() : end.start()].splitlines():
        line = raw_line.decode("ascii", "replace")
        try:
            match line.lower().split():
                case ["format", name, *_]:
                    order = _BYTE_ORDERS[name]
                case ["element", name, count] if count.isdigit():
                    elements.append(_Element(name, int(count)))
                case ["property", "list", length_type, item_type, name]:
                    elements[-1].properties.append(_Property(name, code(item_type), code(length_type)))
                case ["property", item_type, name, *_]:
                    elements[-1].properties.append(_Property(name, code(item_type)))
                case ["element" | "property", *_]:
                    raise LookupError
        except LookupError:
            raise malformed(f"the PLY header line {line[:80]!r} makes no sense") from None
    if order is None:
        raise malformed("the PLY header has no 'format' line")
    return not order, elements, end.end()


def _read_element(body: memoryview, element: _Element) -> tuple[dict[str, _Column], int]:
    """The element's columns, and the bytes that they take."""
    if not element.properties:
        return {}, 0
    try:
        columns, size = _read_even_rows(body, element) or _read_rows(body, element, element.count)
    except struct.error:
        raise _too_few(element) from None
    except (ValueError, OverflowError):
        raise malformed(f"a list in the PLY element {element.name!r} has an impossible length") from None
    return {p.name: column for p, column in zip(element.properties, columns, strict=True)}, size


def _too_few(element: _Element) -> Exception:
    return truncated(f"the PLY header declares {element.count:,} of {element.name!r}, and the body has fewer")


def _read_even_rows(body: memoryview, element: _Element) -> tuple[list[_Column], int] | None:
    """All rows at once, if each list is as long as in the first row."""
    if not element.count:
        return None
    first, row_size = _read_rows(body, element, 1)
    if element.count * row_size > len(body):
        if not any(p.length_type for p in element.properties):
            raise _too_few(element)
        return None
    columns, offset = [], 0
    for p, sample in zip(element.properties, first, strict=True):
        length = len(sample.values)
        if p.length_type:
            if (np.ndarray(element.count, p.length_type, body, offset, (row_size,)) != length).any():
                return None
            offset += struct.calcsize(p.length_type)
        item_size = struct.calcsize(p.type)
        values = np.ndarray((element.count, length), p.type, body, offset, (row_size, item_size))
        columns.append(_Column(values, np.broadcast_to(length, element.count)))
        offset += length * item_size
    return columns, element.count * row_size


def _read_rows(body: memoryview, element: _Element, count: int) -> tuple[list[_Column], int]:
    """The first `count` rows. Only the lengths of their lists are read one at a time."""
    lists: list[tuple[Any, int, int]] = []
    places, fixed = [], 0  # a property's place is some bytes after so many lists
    for p in element.properties:
        places.append((len(lists), fixed))
        fixed += struct.calcsize(p.length_type or p.type)
        if p.length_type:
            lists.append((struct.Struct(p.length_type).unpack_from, places[-1][1], struct.calcsize(p.type)))
    if count * fixed > len(body):
        raise _too_few(element)
    stated, offset = [], 0
    for _ in range(count if lists else 0):
        for unpack, before, item_size in lists:
            (length,) = unpack(body, offset + before)
            stated.append(length)
            offset += int(length) * item_size
        offset += fixed
    lengths = np.array(stated, np.int64)
    if (lengths != stated).any() or (lengths < 0).any():
        raise ValueError
    # The bytes of all earlier lists' items, before each list and after the last.
    items = np.cumsum(np.r_[0, (lengths.reshape(count, len(lists)) * [size for *_, size in lists]).ravel()])
    size = count * fixed + int(items[-1])
    if size > len(body):
        raise _too_few(element)
    columns, rows = [], np.arange(count)
    for p, (earlier, before) in zip(element.properties, places, strict=True):
        starts = rows * fixed + before + items[rows * len(lists) + earlier].astype(np.int64)
        sizes, item_size = np.ones(count, np.int64), struct.calcsize(p.type)
        if p.length_type:
            sizes = lengths[earlier :: len(lists)]
            starts = ranges(starts + struct.calcsize(p.length_type), sizes, item_size)
        at_every_byte = np.ndarray(max(size - item_size + 1, 0), p.type, body, 0, (1,))
        columns.append(_Column(at_every_byte[starts], sizes))
    return columns, size
