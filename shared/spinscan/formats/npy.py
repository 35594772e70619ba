"""NumPy's `.npy`: a cloud, a depth image or a volume, by its shape."""

import io
import math
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from spinscan.formats.errors import decoding, malformed, truncated
from spinscan.formats.gather import Screened, gather_cloud
from spinscan.formats.types import PointCloud

_MOST_POINT_COLUMNS = 15  # no camera's picture is this narrow


def array_kind(head: bytes) -> Literal["surface", "image", "volume"]:
    """What the array whose file starts with `head` stands for."""
    shape, dtype, _ = _header(head)
    shape = shape[1:] if len(shape) > 2 and shape[0] == 1 else shape  # a batch of one
    if dtype.names or len(shape) < 2:
        return "surface"
    if len(shape) == 2:
        return "surface" if min(shape) <= _MOST_POINT_COLUMNS else "image"
    if shape[2:] == (1,) or (shape[2:] == (3,) and dtype == np.uint8):
        return "image"
    return "surface" if shape[-1] == 3 else "volume"


def map_array(path: Path) -> NDArray[Any]:
    """The array, with nothing read yet."""
    with path.open("rb") as stream:
        shape, dtype, start = _header(stream.read(2**16))
    if path.stat().st_size < start + math.prod(shape) * dtype.itemsize:
        raise truncated(f"it declares an array of shape {shape}, and holds less")
    with decoding("the NumPy array"):
        return np.asarray(np.load(path, mmap_mode="r"))


def read_array_cloud(path: Path) -> PointCloud | Screened:
    """Rows that start with x, y and z, or three such rows, or records with those fields."""
    array = map_array(path)
    if array.dtype.names:
        fields = {name.lower(): array[name].ravel() for name in array.dtype.names}
        columns = [fields[axis] for axis in "xyz" if axis in fields and fields[axis].size == array.size]
        if len(columns) < 3 or any(column.dtype.kind not in "iuf" for column in columns):
            raise malformed("the array's records have no numbers x, y and z")
        return gather_cloud(columns)
    if array.ndim > 2 and array.shape[0] == 1:
        array = array[0]
    if array.ndim == 2 and array.shape[1] > _MOST_POINT_COLUMNS >= array.shape[0]:
        array = array.T
    if array.ndim < 2 or not 3 <= array.shape[-1] <= _MOST_POINT_COLUMNS:
        raise malformed(f"an array of shape {array.shape} is not points, which have the shape (n, 3)")
    return gather_cloud([array[..., axis].reshape(-1) for axis in range(3)])


def _header(head: bytes) -> tuple[tuple[int, ...], np.dtype[Any], int]:
    stream, npy = io.BytesIO(head), np.lib.format
    with decoding("the NumPy header"):
        is_first = npy.read_magic(stream) == (1, 0)
        shape, _, dtype = (npy.read_array_header_1_0 if is_first else npy.read_array_header_2_0)(stream)
    if dtype.hasobject or (not dtype.names and dtype.kind not in "biuf"):
        raise malformed(f"the array holds {dtype.name}, not plain numbers")
    return shape, dtype, stream.tell()
