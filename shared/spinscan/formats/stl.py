"""STL meshes.

Written here because trimesh drops a cut-off solid without a word, and needs four times the memory.
"""

import re
from string import ascii_lowercase, ascii_uppercase

import numpy as np
from numpy.typing import NDArray

from spinscan.formats.errors import check_limit, malformed, refuse_surplus, truncated
from spinscan.formats.files import Data
from spinscan.formats.text import utf8_lines
from spinscan.formats.types import Mesh
from spinscan.formats.words import blocks_of_lines

_HEADER_SIZE = 84
_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", 9), ("attributes", "<u2")])
# STL has no comments, so the mark in "1.#QNAN" must not start one.
_PLAIN = bytes.maketrans(f"{ascii_uppercase}#".encode(), f"{ascii_lowercase}?".encode())


def read_stl(data: Data) -> Mesh:
    count = int.from_bytes(data[_HEADER_SIZE - 4 : _HEADER_SIZE], "little")
    size = _HEADER_SIZE + count * _FACET.itemsize
    # Binary files may start with "solid" too, but text has no zero bytes.
    start = utf8_lines(data[:1024])[:]
    if len(data) != size and b"\0" not in start and re.match(rb"(?i)\W*solid", start):
        corners = _text_corners(utf8_lines(data))
    elif len(data) < size:
        found = max(len(data) - _HEADER_SIZE, 0) // _FACET.itemsize
        raise truncated(f"read as binary STL, it declares {count:,} triangles and has {found:,}")
    else:
        check_limit("triangles", count)
        if len(data) >= size + _FACET.itemsize:  # less can only be a trailer
            refuse_surplus(data[size:])
        corners = (
            np.frombuffer(data, _FACET, count, _HEADER_SIZE)["corners"].astype(np.float64).reshape(-1, 3)
        )
    return Mesh(corners, np.arange(len(corners)).reshape(-1, 3))


def _text_corners(text: Data) -> NDArray[np.float64]:
    text = text[:].translate(_PLAIN)
    if not text[-4096:].rstrip().rsplit(b"\n", 1)[-1].lstrip().startswith(b"endsolid"):
        raise truncated("the STL text does not end with 'endsolid'")
    parts, facets = [np.empty((0, 3))], 0
    for lines in blocks_of_lines(text):
        is_corner, is_end = lines.starting_with(b"vertex"), lines.starting_with(b"endloop")
        corners = sum(map(len, parts)) + np.cumsum(is_corner)
        lines.require(~is_corner | (lines.counts == 4))
        lines.require(~is_end | (corners == 3 * (facets + np.cumsum(is_end))))
        parts.append(lines.numbers(is_corner, b"vertex").reshape(-1, 3))
        facets += int(is_end.sum())
    if sum(map(len, parts)) != 3 * facets:
        raise malformed("a facet of the STL text has no 'endloop'")
    return np.concatenate(parts)
