"""Depth images, and the points that they stand for."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from spinscan.formats.images import decode_image
from spinscan.formats.types import DepthImage, PointCloud
from spinscan.schemas.problems import InputError
from spinscan.schemas.units import Unit

_SATURATED = np.iinfo(np.uint16).max


def read_depth(path: Path) -> DepthImage:
    """As the sensor stored it: intrinsics are for that, whatever an EXIF tag says."""
    pixels = decode_image(path).pixels
    if pixels.ndim > 2 or pixels.itemsize < 2:
        channels = pixels.shape[2] if pixels.ndim > 2 else 1
        raise InputError(
            "not-a-depth-image",
            f"a depth image has one channel of 16 bits or more, and this has {channels} of "
            f"{8 * pixels.itemsize}. Send the camera's raw depth frame, not a colour image or a preview.",
        )
    return DepthImage(pixels if pixels.dtype == np.uint16 else pixels.astype(np.float32, copy=False))


def has_reading(depth: NDArray[Any]) -> NDArray[np.bool_]:
    """Sensors mark a pixel with no reading by 0, by NaN, or by the largest 16-bit value."""
    return (depth > 0) & (depth < (_SATURATED if depth.dtype == np.uint16 else np.inf))


def unproject(depth: NDArray[Any], K: ArrayLike, depth_scale: float, units: Unit | None = None) -> PointCloud:
    """The points of a depth image (rows, columns), row by row, in OpenCV's camera frame.

    A pixel's value times `depth_scale` is its distance along the optical axis, in `units`.
    """
    (fx, skew, cx), (_, fy, cy), _ = np.asarray(K, np.float64)
    valid = has_reading(depth)
    y_slopes = ((np.arange(depth.shape[0]) - cy) / fy)[:, None]
    x_slopes = (np.arange(depth.shape[1]) - cx - (skew * y_slopes if skew else 0)) / fx
    z = np.multiply(depth[valid], depth_scale, dtype=np.float64)
    points = np.empty((len(z), 3))
    np.multiply(np.broadcast_to(x_slopes, depth.shape)[valid], z, out=points[:, 0])
    np.multiply(np.broadcast_to(y_slopes, depth.shape)[valid], z, out=points[:, 1])
    points[:, 2] = z
    missing = depth.size - len(z)
    return PointCloud(
        points, viewpoint=np.zeros(3), units=units, dropped={"no_reading": missing} if missing else {}
    )
