"""OpenCV's pinhole camera with radial and tangential distortion."""

import numpy as np

from spinscan.formats.types import Calibration
from spinscan.geometry.kernel import Doubles


def _distort(plane: Doubles, distortion: Doubles) -> tuple[Doubles, Doubles]:
    """The radial factor (..., 1) and the tangential shift (..., 2) at points of the plane z = 1."""
    k1, k2, p1, p2, k3, k4, k5, k6 = distortion
    x, y = plane[..., 0], plane[..., 1]
    r2 = x * x + y * y
    radial = (1 + r2 * (k1 + r2 * (k2 + r2 * k3))) / (1 + r2 * (k4 + r2 * (k5 + r2 * k6)))
    shift = [2 * p1 * x * y + p2 * (r2 + 2 * x * x), p1 * (r2 + 2 * y * y) + 2 * p2 * x * y]
    return radial[..., None], np.stack(shift, axis=-1)


def to_pixels(camera: Calibration, points: Doubles) -> Doubles:
    """(column, row) of points (..., 3) in the camera's frame."""
    plane = points[..., :2] / points[..., 2:]
    radial, shift = _distort(plane, camera.distortion)
    pixels: Doubles = (plane * radial + shift) @ camera.K[:2, :2].T + camera.K[:2, 2]
    return pixels


def to_rays(camera: Calibration, pixels: Doubles) -> Doubles:
    """The points at z = 1, in the camera's frame, that land on pixels (..., 2)."""
    seen = plane = (pixels - camera.K[:2, 2]) @ np.linalg.inv(camera.K[:2, :2]).T
    for _ in range(20 if camera.distortion.any() else 0):
        radial, shift = _distort(plane, camera.distortion)
        plane = (seen - shift) / radial
    return np.concatenate([plane, np.ones_like(plane[..., :1])], axis=-1)
