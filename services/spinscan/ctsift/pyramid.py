"""The scale space. CT has true millimetres, so all volumes share one ladder of blurs.

The first blur tops each axis up to the same total, which makes thick slices look alike from every side.
"""

import math
from typing import NamedTuple

import numpy as np

from spinscan.ctsift.filters import axis_weights, separable
from spinscan.ctsift.scan import Scan
from spinscan.geometry.kernel import Doubles, Floats
from spinscan.geometry.transforms import rigid

BLUR_IN_VOXELS = 1.3
SCANNER_BLUR = 0.35
"""A scanner's own blur along an axis, as a share of its spacing there."""


def blur_of(rung: int) -> float:
    """The Gaussian's standard deviation in mm."""
    return float(BLUR_IN_VOXELS * 2 ** (rung / 2))


def rung_of(blur: float) -> int:
    """The finest rung with at least this blur."""
    return math.ceil(2 * math.log2(blur / BLUR_IN_VOXELS) - 1e-6)


def sharpest_rung(scan: Scan) -> int:
    return rung_of(max(SCANNER_BLUR * scan.spacing.max(), 1.1 * scan.spacing.min()))


class Level(NamedTuple):
    """Densities above air at one blur, and `band`, what the next blur takes from them. Voxels are cubes."""

    densities: Floats
    band: Floats
    voxel: float
    blur: float


class Pyramid(NamedTuple):
    """Levels by rung. Voxel (0, 0, 0) of each is the origin of the grid's frame."""

    levels: dict[int, Level]
    T_world_grid: Doubles


def _first_weights(scan: Scan, blur: float, margin: float, extend: bool) -> list[Floats]:
    voxel, weights = blur / BLUR_IN_VOXELS, []
    for count, step, length in zip(scan.values.shape[::-1], scan.spacing, scan.extent, strict=True):
        places = (np.arange(math.ceil((length + 2 * margin) / voxel - 1e-6) + 1) * voxel - margin) / step
        lacking = math.sqrt(max((blur / step) ** 2 - SCANNER_BLUR**2, 0))
        weights.append(axis_weights(count, places, lacking, extend=extend))
    return weights


def build_pyramid(scan: Scan, rungs: range, *, margin: float = 0.0, extend: bool = True) -> Pyramid:
    """What was not scanned counts as air. `margin` mm around the scan continue its faces if `extend`."""

    def above_air(values: Floats) -> Floats:
        densities = values - np.float32(scan.air)
        np.copyto(densities, 0, where=~np.isfinite(densities))
        return densities

    densities = separable(scan.values, _first_weights(scan, blur_of(rungs[0]), margin, extend), above_air)
    voxel, levels = blur_of(rungs[0]) / BLUR_IN_VOXELS, {}
    for count, rung in enumerate(rungs):
        # Rungs double the variance, so each blur is as wide as all before it.
        sigma = blur_of(rung) / voxel
        weights = [axis_weights(size, np.arange(float(size)), sigma) for size in densities.shape[::-1]]
        blurred = separable(densities, weights)
        if count % 2:
            following = np.pad(blurred[::2, ::2, ::2], [(0, 1 - size % 2) for size in blurred.shape], "edge")
            band = np.subtract(densities, blurred, out=blurred)
        else:
            following, band = blurred, densities - blurred
        levels[rung] = Level(densities, band, voxel, blur_of(rung))
        densities, voxel = following, voxel * (1 + count % 2)
    return Pyramid(levels, scan.T_world_grid @ rigid(shift=np.full(3, -margin)))


def blank_unscanned(pyramid: Pyramid, scan: Scan) -> None:
    """Put NaN into the bands where the scan has no data, so that nothing there counts for or against."""
    if all(np.isfinite(one.sum()) for one in scan.values):
        return
    first = next(iter(pyramid.levels.values()))
    weights = _first_weights(scan, first.blur, 0.0, True)
    unknown = separable(scan.values, weights, lambda part: (~np.isfinite(part)).astype(np.float32)) > 0.2
    for level in pyramid.levels.values():
        stride = round(level.voxel / first.voxel)
        coarse = unknown[::stride, ::stride, ::stride]
        short = [(0, full - size) for full, size in zip(level.band.shape, coarse.shape, strict=True)]
        np.copyto(level.band, np.nan, where=np.pad(coarse, short, "edge"))
