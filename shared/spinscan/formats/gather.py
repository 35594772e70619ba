"""A file's columns into a cloud, in one pass over memory."""

import math
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spinscan.formats.errors import check_limit
from spinscan.formats.types import PointCloud

Columns = Sequence[NDArray[Any]]

# A reader's threads live briefly, and numpy and zlib release the GIL.
THREADS = min(4, os.cpu_count() or 1)

_BLOCK = 2**16  # points; they stay in the cache from their conversion to their check
_STRETCH = 4  # blocks; two threads that first touch one huge page wait for each other
_COARSEST_STEP = 0.1  # of the point spacing


@dataclass(frozen=True)
class Screened:
    """A cloud known to have no NaN, no infinity and no point at the origin."""

    cloud: PointCloud


def gather_cloud(xyz: Columns, normals: Columns | None = None, **fields: Any) -> PointCloud | Screened:
    """`fields` are the cloud's others."""
    check_limit("points", len(xyz[0]))
    points = np.empty((len(xyz[0]), 3))
    is_plain = _fill(points, xyz, screen=True)
    cloud = PointCloud(points, gather(normals) if normals else None, **fields)
    if xyz[0].dtype.kind == "f" and xyz[0].dtype.itemsize < 8:
        cloud = replace(cloud, notes=cloud.notes + _precision_notes(points, xyz[0].dtype))
    return Screened(cloud) if is_plain else cloud


def gather(columns: Columns, out: NDArray[np.float64] | None = None) -> NDArray[np.float64]:
    """Three columns of any number type and byte order, side by side."""
    vectors = np.empty((len(columns[0]), 3)) if out is None else out
    _fill(vectors, columns, screen=False)
    return vectors


def _fill(points: NDArray[np.float64], columns: Columns, *, screen: bool) -> bool:
    """Whether they were screened, and passed."""
    packed = _as_rows(columns)

    # Threads take stretches as they come free, so that one on a busy core holds up little.
    stretches = iter(range(0, len(points), _STRETCH * _BLOCK))

    @np.errstate(invalid="ignore", over="ignore")
    def fill() -> bool:
        is_plain = screen
        for first in stretches:
            for start in range(first, min(first + _STRETCH * _BLOCK, len(points)), _BLOCK):
                rows = slice(start, start + _BLOCK)
                block = points[rows]
                if packed is None:
                    for axis, column in enumerate(columns):
                        block[:, axis] = column[rows]
                else:
                    block[...] = packed[rows]
                is_plain = is_plain and is_sound((block if packed is None else packed[rows]).ravel())
        return is_plain

    if len(points) <= 2 * _STRETCH * _BLOCK:
        return fill()
    with ThreadPoolExecutor(THREADS) as pool:
        others = [pool.submit(fill) for _ in range(THREADS - 1)]
        return all([fill(), *(other.result() for other in others)])


def _as_rows(columns: Columns) -> NDArray[Any] | None:
    """The columns as one array, if in memory they are one, with nothing between its rows."""
    first, size = columns[0], columns[0].itemsize
    for axis, column in enumerate(columns):
        offset = column.ctypes.data - first.ctypes.data
        if (column.dtype, column.strides, offset) != (first.dtype, (3 * size,), axis * size):
            return None
    return np.lib.stride_tricks.as_strided(first, (len(first), 3), (3 * size, size))


def is_sound(values: NDArray[Any]) -> bool:
    """Whether points' coordinates, flat, pass the screening.

    Three zeros in a row may span two points, and the sum may overflow. That only costs the exact check.
    """
    zero = values == 0
    if np.count_nonzero(zero) > 2 and (zero[:-2] & zero[1:-1] & zero[2:]).any():
        return False
    return math.isfinite(np.einsum("i->", values))  # the quickest single pass


def _precision_notes(points: NDArray[np.float64], stored: np.dtype[Any]) -> tuple[str, ...]:
    sample = points[:: 1 + len(points) // 256]
    sample = np.sort(sample[np.isfinite(sample).all(axis=1) & sample.any(axis=1)], axis=0)
    if len(sample) < 16:
        return ()
    low, middle, high = sample[[len(sample) // 20, len(sample) // 2, -1 - len(sample) // 20]]
    step = float(np.spacing(stored.type(np.abs(middle).max())))
    # As if the points covered the two longest sides of their box.
    spacing = math.sqrt(np.sort(high - low)[1:].prod() / len(points))
    if step <= _COARSEST_STEP * spacing or np.abs(middle).max() < 10 * (high - low).max():
        return ()
    return (
        f"The file stores {stored.name}, which so far from the origin moves in steps of {step:.2g}, and the "
        f"points are about {spacing:.2g} apart: detail is lost. Export it in double precision, or as LAS.",
    )
