"""Paths and arrays, as uploads."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from spinscan.formats.types import Content, DepthImage, Mesh, PointCloud
from spinscan.formats.write import ply_bytes, png_bytes
from spinscan.schemas.units import Unit

Source = str | PathLike[str] | NDArray[Any] | PointCloud | Mesh


def as_content(source: NDArray[Any] | PointCloud | Mesh) -> Content:
    if isinstance(source, PointCloud | Mesh):
        return source
    array = np.asarray(source)
    if array.ndim == 2 and array.dtype.name == "uint16" and array.shape[1] != 3:
        return DepthImage(array.astype(np.uint16, copy=False))
    if array.ndim in (2, 3) and array.shape[-1] == 3:
        return PointCloud(array.reshape(-1, 3).astype(np.float64, copy=False))
    raise ValueError(
        "An array must be points, of shape (n, 3) or (rows, columns, 3), or a uint16 depth image; "
        f"this one is {array.dtype} of shape {array.shape}."
    )


def units_of(source: Source) -> Unit | None:
    return source.units if isinstance(source, PointCloud | Mesh) else None


@contextmanager
def opened(source: Source) -> Iterator[tuple[str, BinaryIO]]:
    """A name that gives the format, and the bytes to stream."""
    if isinstance(source, str | PathLike):
        with Path(source).open("rb") as stream:
            # A name on disk need not be UTF-8.
            yield Path(source).name.encode(errors="replace").decode(), stream
    elif isinstance(content := as_content(source), DepthImage):
        yield "depth.png", io.BytesIO(png_bytes(content))
    else:
        yield "array.ply", io.BytesIO(ply_bytes(content))
