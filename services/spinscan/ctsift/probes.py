"""The voxels of a reference on which poses are ranked, refined and verified."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from spinscan.ctsift.pyramid import Level
from spinscan.geometry.kernel import Doubles, Flags, Floats
from spinscan.geometry.transforms import principal_axes

COUNT = 2000
REGIONS = 16


class Probes(NamedTuple):
    """Points (n, 3) in mm, in random order, so that any first few are a fair sample.

    `jets` (n, 4) hold the band's gradient, per blur, and its value. `regions` cut the item into compact
    parts of equal count.
    """

    points: Doubles
    jets: Doubles
    densities: Doubles
    regions: Doubles


def jet_sizes(level: Level) -> Floats:
    """The local contrast: large all across an edge or a wall, where the band alone passes through zero."""
    slopes = sum(slope * slope for slope in np.gradient(level.band))
    sizes: Floats = np.sqrt(level.band**2 + slopes * np.float32((level.blur / level.voxel) ** 2))
    return sizes


def _regions(points: Doubles) -> Doubles:
    parts = [np.arange(len(points))]
    while len(parts) < REGIONS:
        ordered = [part[np.argsort(points[part] @ principal_axes(points[part])[0])] for part in parts]
        parts = [half for part in ordered for half in np.array_split(part, 2)]
    regions = np.empty(len(points))
    for number, part in enumerate(parts):
        regions[part] = number
    return regions


def choose_probes(level: Level, sizes: Floats, material: Flags, trusted: Flags) -> Probes | None:
    """Probes in and beside the material; None if there is too little of it.

    Contrast attracts them only up to the usual, so that a few screws do not speak for a whole housing.
    """
    if np.count_nonzero(material & trusted) < 4:
        return None
    usual = np.quantile(sizes[material & trusted], 0.7)
    beside = ndimage.maximum_filter(material, 3)
    cells = np.flatnonzero(beside & trusted & (sizes > 0.3 * usual))
    if len(cells) < 4 * REGIONS:
        return None
    appeal = np.minimum(sizes.ravel()[cells] / usual, 1.5).astype(np.float64)
    appeal *= np.where(material.ravel()[cells], 1, 0.5)  # clutter may lie there
    rng = np.random.default_rng(0)
    cells = cells[np.argsort(rng.exponential(size=len(cells)) / appeal)[:COUNT]]
    cells = rng.permutation(cells)
    band, steps = level.band.ravel(), np.array([1, level.band.shape[2], level.band[0].size])
    ahead, behind = (band.take(cells[:, None] + side * steps, mode="clip") for side in (1, -1))
    jets = np.column_stack([(ahead - behind) * level.blur / (2 * level.voxel), band[cells]])
    points: Doubles = (
        np.column_stack(np.unravel_index(cells, level.band.shape)[::-1]).astype(float) * level.voxel
    )
    densities = level.densities.ravel()[cells].astype(np.float64)
    return Probes(points, jets.astype(np.float64), densities, _regions(points))
