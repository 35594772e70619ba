"""Depth images, and the points that they stand for."""

import io
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from spinscan.formats.errors import malformed, truncated
from spinscan.formats.types import DepthImage, PointCloud
from spinscan.schemas.problems import InputError
from spinscan.schemas.units import Unit

_SATURATED = np.iinfo(np.uint16).max


def read_depth_png(data: bytes) -> DepthImage:
    if not data.startswith(b"\x89PNG"):
        raise malformed("the file is not a PNG image")
    if data.rfind(b"IEND") < 0:
        raise truncated("the PNG image has no end marker")
    try:
        # Decoding alone skips the checksums of the pixel data.
        Image.open(io.BytesIO(data), formats=["PNG"]).verify()
        image = Image.open(io.BytesIO(data), formats=["PNG"])
        if image.mode != "I;16":
            raise InputError(
                "not-a-depth-image",
                f"a depth PNG has one 16-bit channel, and this picture's mode is {image.mode}. "
                "Send the camera's raw depth frame, not a colour image or a preview.",
            )
        return DepthImage(np.asarray(image))
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError):
        raise malformed("the PNG image is damaged or too large") from None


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
