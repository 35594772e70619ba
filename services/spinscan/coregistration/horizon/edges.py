"""The places in a photograph where the sky may end: sharp edges under something smooth."""

import math
from dataclasses import dataclass

import numpy as np
import PIL.Image
from scipy.ndimage import gaussian_filter, gaussian_filter1d, uniform_filter1d

from spinscan.coregistration.horizon.sky import misplaced
from spinscan.formats.types import Calibration, Image
from spinscan.geometry.kernel import Doubles, Floats
from spinscan.geometry.lens import to_rays

SMALLEST = 48
"""Pixels on a side."""
_SIDE = 1024
_COLUMNS = 256
_PER_COLUMN = 6
_SKY_ROWS = 15
_DOUBT = 15
"""Pixels on the wrong side of an edge that halve its weight."""
_FAINTEST = 0.002
"""A gradient, in shares of the photograph's range of brightness for each pixel, that may be mere rounding."""


@dataclass(frozen=True)
class Edges:
    """The best few edge points in each of some columns, in the camera's frame.

    `rays` and `tangents` are unit vectors (columns, few, 3), and the tangents point to the right. `weights`
    run from 0 to 1. `pixel` and `width` are the angles of one working pixel and of the whole view.
    `grain` is the angle that counts as a close fit: a pixel, or more if the DEM is too coarse for that.
    """

    rays: Doubles
    tangents: Doubles
    weights: Doubles
    pixel: float
    width: float
    grain: float


def _working_copy(photo: Image) -> Floats:
    """(channels, rows, columns), at most `_SIDE` long, and stretched to run from about 0 to 1."""
    rows, columns = photo.pixels.shape[:2]
    scale = min(1, _SIDE / max(rows, columns))
    size = max(1, round(columns * scale)), max(1, round(rows * scale))
    planes = (np.nan_to_num(p.astype(np.float32)) for p in np.moveaxis(np.atleast_3d(photo.pixels), 2, 0))
    small = np.array([PIL.Image.fromarray(p).resize(size, PIL.Image.Resampling.BILINEAR) for p in planes])
    low, high = np.percentile(small[:, ::4, ::4], [1, 99])
    return np.asarray(small / np.float32(high - low or 1))


def _responses(planes: Floats, columns: Doubles) -> tuple[Floats, Floats, Floats]:
    """Each edge's strength, weight and slope, as (rows, columns)."""
    at = columns.astype(int)
    smooth = gaussian_filter(planes, (0, 1, 1), truncate=3)
    across = (smooth[..., at + 1] - smooth[..., at - 1]) / 2
    down = np.gradient(smooth[..., at], axis=1)
    xy, yy = (across * down).mean(axis=0), (down * down).mean(axis=0)
    strength = np.sqrt(yy + (across * across).mean(axis=0))
    slope = -gaussian_filter1d(xy, 1, axis=0) / (gaussian_filter1d(yy, 1, axis=0) + 1e-12)

    texture = uniform_filter1d(uniform_filter1d(strength, _SKY_ROWS, axis=0), 3, axis=1)
    above = texture[np.maximum(np.arange(len(texture)) - _SKY_ROWS // 2 - 4, 0)]
    # The soft rim of a cloud is as steep a few pixels away as at its middle.
    sharp = np.maximum(strength - gaussian_filter1d(strength, 4, axis=0), 0)
    weight = sharp**2 / (sharp**2 + (1.5 * above) ** 2 + _FAINTEST**2)
    return strength, weight * (np.abs(slope) < 4), slope


def find_edges(photo: Image, camera: Calibration, quarter_turns: int) -> list[Edges]:
    """One set for each reading of where the sky is. `quarter_turns` is the roll, in whole right angles."""
    upright = np.rot90(planes := _working_copy(photo), -quarter_turns, axes=(1, 2))
    columns = np.rint(np.linspace(2, upright.shape[2] - 3, _COLUMNS))
    strength, weight, slope = _responses(upright, columns)
    before, here, after = strength[2:-4], strength[3:-3], strength[4:-2]
    weight = weight[3:-3] * ((here > before) & (here >= after))
    between = np.clip((after - before) / (2 * (2 * here - before - after) + 1e-12), -0.5, 0.5)

    angle = quarter_turns * math.pi / 2
    turn_back = np.array([[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]])
    size = np.array(photo.pixels.shape[1::-1])

    def rays_at(x: Doubles, y: Doubles) -> Doubles:
        centred = np.stack(np.broadcast_arrays(x, y), axis=-1) - (np.array(upright.shape[:0:-1]) - 1) / 2
        rays = to_rays(camera, centred @ turn_back.T * size / planes.shape[:0:-1] + (size - 1) / 2)
        return np.asarray(rays / np.linalg.norm(rays, axis=-1, keepdims=True))

    left, right = rays_at(columns[[0, -1]], np.array(upright.shape[1] / 2))
    width = 2 * math.asin(np.linalg.norm(right - left) / 2)
    pixel = width / upright.shape[2]

    def strongest(weights: Floats) -> Edges:
        at = np.argpartition(-weights, _PER_COLUMN, axis=0)[:_PER_COLUMN].T, np.arange(_COLUMNS)[:, None]
        rows = at[0] + 3 + between[at]
        rays = rays_at(columns[:, None], rows)
        tangents = rays_at(columns[:, None] + 0.1, rows + 0.1 * slope[3:-3][at]) - rays
        tangents /= np.linalg.norm(tangents, axis=-1, keepdims=True)
        return Edges(rays, tangents, weights[at].astype(np.float64), pixel, width, grain=pixel)

    readings = misplaced(upright[:, 3:-3, columns.astype(int)], here, weight)
    return [strongest(np.asarray(weight / (1 + wrong / _DOUBT), np.float32)) for wrong in readings]
