"""Where to probe: places at which the range data show a boundary, or a colour classifier responds."""

import math
from collections.abc import Sequence

import numpy as np

from spinscan.geometry.kernel import Doubles, Flags, Floats
from spinscan.geometry.neighbours import thin
from spinscan.geometry.range_image import RangeImage

_MOST_CUES = 48
COARSEST_PIXEL = 1 / 6
"""The widest pixel, in diameters, in which an object still has an outline."""
FINEST_PIXEL = 0.42
"""In steps. Where the range image is finer than this, spin images find the objects."""


def _boundary(image: RangeImage, drop: float) -> Flags:
    """Pixels on a surface that faces the sensor, as distant ground does not, beside a drop."""
    ranges = np.minimum(image.ranges, np.float32(1e30))
    here = ranges[1:-1, 1:-1]
    sides = np.array([[ranges[:-2, 1:-1], ranges[2:, 1:-1]], [ranges[1:-1, :-2], ranges[1:-1, 2:]]]) - here
    rise = np.abs(sides).min(axis=1)
    facing = (rise < 2 * image.pixel * here).all(axis=0)
    return np.pad(facing & (sides.max(axis=1) > drop + 3 * rise).any(axis=0), 1)


def find_cues(image: RangeImage, diameter: float, step: float, favoured: Sequence[Floats] = ()) -> Doubles:
    """Centres (n, 3) for objects of one size. `favoured` are the points in each region of a colour image."""
    nearest, farthest = FINEST_PIXEL * step / image.pixel, COARSEST_PIXEL * diameter / image.pixel
    usable = (image.ranges > nearest) & (image.ranges < farthest)
    if not usable.any():
        return np.empty((0, 3))
    points = image.points[image.nearest[_boundary(image, diameter / 8) & usable]]
    cues = [np.median(region, axis=0) for region in favoured if len(region)]
    if len(points):
        seeds = points[thin(points, np.ones_like(points) / np.float32(math.sqrt(3)), 0.45 * diameter)[0]]
        some = points[:: 1 + len(points) * len(seeds) // 2_000_000]
        near = np.linalg.norm(seeds[:, None] - some, axis=2) < 0.5 * diameter
        counts = near.sum(axis=1)
        centres = near @ some / np.maximum(counts, 1)[:, None]
        cues += [centres[k] for k in np.argsort(-counts, kind="stable") if counts[k] > 2]
    kept: list[Floats] = []
    for cue in cues:
        if len(kept) < _MOST_CUES and all(math.dist(cue, other) > 0.25 * diameter for other in kept):
            kept.append(cue)
    return np.reshape(kept, (-1, 3)).astype(np.float64)
