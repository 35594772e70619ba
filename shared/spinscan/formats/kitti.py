"""Lidar sweeps as bare float32 values, x, y and z first, as KITTI and nuScenes keep them."""

import math

import numpy as np
from numpy.typing import NDArray

from spinscan.formats.files import Data
from spinscan.formats.gather import Screened, gather_cloud
from spinscan.formats.types import PointCloud
from spinscan.schemas.problems import InputError

_WIDTHS = range(3, 9)
_SAMPLE = 4 * math.lcm(*_WIDTHS)


def read_bin(data: Data, name: str, floats_per_point: int | None) -> PointCloud | Screened:
    if data[:3] == b"CCB":
        raise InputError("unknown-format", "this is CloudCompare's own format. Save the cloud as PLY or LAS.")
    width = floats_per_point or (5 if name.lower().removesuffix(".gz").endswith(".pcd.bin") else 4)
    values = np.frombuffer(data, "<f4", len(data) // 4)
    if not floats_per_point and (likelier := _likelier_width(values, width)):
        raise InputError(
            "layout-needed",
            f"its values repeat in groups of {likelier}, not the {width} that its name stands for. "
            "Give `floats_per_point`.",
        )
    if len(data) % (4 * width):
        raise InputError(
            "layout-needed",
            f"{len(data):,} bytes are not a whole number of points of {width} float32 values. "
            "Give the right `floats_per_point`, or if the file is cut short, copy it again.",
        )
    note = f"Read as {width} float32 values a point, of which the first three are x, y and z."
    return gather_cloud(list(values.reshape(-1, width).T[:3]), notes=(note,))


def _likelier_width(values: NDArray[np.float32], width: int) -> int | None:
    """Each column has its own range of values, which a wrong width blends with the others'."""
    if len(values) < _SAMPLE:
        return None
    start = (len(values) - _SAMPLE) // 2
    sample = np.nan_to_num(values[start : start + _SAMPLE])
    ranks = np.array([np.searchsorted(np.sort(v), v) for v in (sample, np.abs(sample))]) / _SAMPLE

    def contrast(columns: int) -> float:
        return float(ranks.reshape(2, -1, columns).mean(axis=1).var(axis=1).sum())

    # A multiple of the true width does as well as it, so take the least that does nearly best.
    contrasts = {other: contrast(other) for other in _WIDTHS}
    best = next(other for other in _WIDTHS if contrasts[other] >= 0.8 * max(contrasts.values()))
    return best if contrasts[best] > 1.5 * contrasts[width] + 0.004 else None
