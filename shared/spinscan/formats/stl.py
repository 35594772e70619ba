"""STL meshes. Text goes through trimesh, which by itself would drop a cut-off solid without a word."""

import io
import re

import numpy as np
from numpy.typing import NDArray

from spinscan.formats.errors import check_limit, malformed, refuse_surplus, truncated
from spinscan.formats.files import Data
from spinscan.formats.text import utf8_lines
from spinscan.formats.types import Mesh

_HEADER_SIZE = 84
_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", 9), ("attributes", "<u2")])


def read_stl(data: Data) -> Mesh:
    count = int.from_bytes(data[_HEADER_SIZE - 4 : _HEADER_SIZE], "little")
    size = _HEADER_SIZE + count * _FACET.itemsize
    # Binary files may start with "solid" too, but text has no zero bytes.
    start = utf8_lines(data[:1024])[:]
    if len(data) != size and b"\0" not in start and re.match(rb"(?i)\W*solid", start):
        corners = _text_corners(str(utf8_lines(data), "utf-8", "replace"))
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


def _text_corners(text: str) -> NDArray[np.float64]:
    from trimesh.exchange.stl import load_stl_ascii  # takes a second to import

    if not re.match(r"(?i)\s*endsolid", text[-4096:].rstrip().rsplit("\n", 1)[-1]):
        raise truncated("the STL text does not end with 'endsolid'")
    try:
        loaded = load_stl_ascii(io.StringIO(text.replace(",", ".")))
    except ValueError:
        raise malformed("a facet of the STL text does not have three vertices of three numbers") from None
    solids = loaded["geometry"].values() if "geometry" in loaded else [loaded]
    return np.concatenate([np.empty((0, 3)), *(solid["vertices"] for solid in solids)])
