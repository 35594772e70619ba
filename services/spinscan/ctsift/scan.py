"""A volume made ready for filtering: square axes, and a known level of air."""

from typing import NamedTuple

import numpy as np

from spinscan.formats.types import Volume
from spinscan.geometry.kernel import Doubles, Floats
from spinscan.geometry.transforms import apply, rigid
from spinscan.geometry.voxels import corners, warp
from spinscan.schemas.problems import InputError

WATER = 1000.0
"""Water's density above air, on the Hounsfield scale."""
_MIN_VOXELS_ACROSS = 4


class Scan(NamedTuple):
    """`values[k, j, i]` lies at (i, j, k) * `spacing` in the grid's frame, which is right-handed.

    `hounsfield` says that densities above `air` seem to be on that scale, and so compare between scans.
    """

    values: Floats
    spacing: Doubles
    T_world_grid: Doubles
    air: float
    hounsfield: bool

    @property
    def extent(self) -> Doubles:
        return (np.array(self.values.shape[::-1], np.float64) - 1) * self.spacing


def some_of(values: Floats, count: int = 100_000) -> Floats:
    """The finite ones among `count` voxels, the same every time."""
    places = np.sort(np.random.default_rng(0).integers(values.size, size=min(count, values.size)))
    some: Floats = values[np.unravel_index(places, values.shape)]
    return some[np.isfinite(some)]


def air_level(some: Floats) -> tuple[float, bool]:
    """The value of air, and whether the scale looks like Hounsfield's, with air at -1000 or at 0."""
    near_air, between = (np.count_nonzero(np.abs(some - level) < 100) for level in (-WATER, -0.6 * WATER))
    if near_air > between and near_air > 0.002 * len(some):
        return -WATER, True
    low, high = np.quantile(some, [0.02, 0.9995])
    air = float(np.median(some[some <= low + 0.1 * (high - low)]))
    hounsfield = abs(air) < 0.1 * WATER and float(some.max()) > 0.3 * WATER
    return 0.0 if hounsfield else air, hounsfield


def _without_shear(values: Floats, T_world_voxel: Doubles) -> tuple[Floats, Doubles]:
    """Slices of a tilted gantry, slid within their planes until they stack squarely."""
    axes, steps = np.linalg.qr(T_world_voxel[:3, :3])
    square = rigid(axes * np.diag(steps), T_world_voxel[:3, 3])
    reached = apply(np.linalg.solve(square, T_world_voxel), corners(values.shape))
    if np.abs(reached - corners(values.shape)).max() < 0.25:
        return values, square
    square = square @ rigid(shift=reached.min(axis=0) + 1e-3)
    shape = np.ceil(np.ptp(reached, axis=0) - 2e-3).astype(int)[::-1]
    return warp(values, np.linalg.inv(T_world_voxel) @ square, tuple(shape)), square


def prepare_scan(volume: Volume) -> Scan:
    values, some = volume.values, some_of(volume.values)
    if min(values.shape) < _MIN_VOXELS_ACROSS or not len(some):
        raise InputError(
            "no-volume",
            f"The volume has no data, or fewer than {_MIN_VOXELS_ACROSS} voxels along an axis. "
            "Send the whole series, not single slices.",
        )
    # Scanners fill the corners outside their field with one value far below air, and exports keep it.
    deep, counts = np.unique(some[some < -1.4 * WATER], return_counts=True)
    if counts.max(initial=0) > 0.01 * len(some) and air_level(some) == (-WATER, True):
        values = np.where(values == deep[counts.argmax()], np.float32(np.nan), values)
    values, T_world_voxel = _without_shear(values, volume.T_world_voxel)
    if np.linalg.det(T_world_voxel) < 0:
        values = values[::-1]
        T_world_voxel = T_world_voxel @ rigid(np.diag([1, 1, -1]), (0, 0, len(values) - 1))
    spacing = np.linalg.norm(T_world_voxel[:3, :3], axis=0)
    return Scan(values, spacing, T_world_voxel / [*spacing, 1], *air_level(some))
