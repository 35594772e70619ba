"""STL meshes, through trimesh, which by itself would drop a cut-off solid without a word."""

import io
import re

import numpy as np

from spinscan.formats.errors import malformed, refuse_surplus, truncated
from spinscan.formats.types import Mesh

_HEADER_SIZE = 84
_TRIANGLE_SIZE = 50


def read_stl(data: bytes) -> Mesh:
    from trimesh.exchange import stl  # takes a second to import

    count = int.from_bytes(data[_HEADER_SIZE - 4 : _HEADER_SIZE], "little")
    size = _HEADER_SIZE + count * _TRIANGLE_SIZE
    # Binary files may start with "solid" too, but text has no zero bytes.
    is_text = len(data) != size and b"\0" not in data[:1024] and re.match(rb"(?i)\W*solid", data)
    if is_text:
        text = data.decode("utf-8-sig", "replace")
        if not re.match(r"(?i)\s*endsolid", text.rstrip().rsplit("\n", 1)[-1]):
            raise truncated("the STL text does not end with 'endsolid'")
        try:
            loaded = stl.load_stl_ascii(io.StringIO(text.replace(",", ".")))
        except ValueError:
            raise malformed("a facet of the STL text does not have three vertices of three numbers") from None
    elif len(data) < size:
        found = max(len(data) - _HEADER_SIZE, 0) // _TRIANGLE_SIZE
        raise truncated(f"read as binary STL, it declares {count:,} triangles and has {found:,}")
    else:
        if len(data) >= size + _TRIANGLE_SIZE:  # less can only be a trailer
            refuse_surplus(data[size:])
        loaded = stl.load_stl_binary(io.BytesIO(data[:size]))

    solids = loaded["geometry"].values() if "geometry" in loaded else [loaded]
    corners = np.concatenate([np.empty((0, 3)), *(solid["vertices"] for solid in solids)])
    return Mesh(corners, np.arange(len(corners)).reshape(-1, 3))
