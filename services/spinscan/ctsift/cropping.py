"""Finding the item in a reference scan, and cutting the scan down to it."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from spinscan.ctsift.scan import Scan, some_of
from spinscan.geometry.kernel import Flags
from spinscan.geometry.transforms import apply, rigid, spread_directions
from spinscan.geometry.voxels import corners
from spinscan.schemas.problems import InputError

MATERIAL = 0.15
"""The share of an item's usual density above which a voxel belongs to it, as in the paper."""
_SPECK = 0.01


def _part(scan: Scan, low: ArrayLike, high: ArrayLike) -> Scan:
    """The voxels from index `low` (i, j, k) to `high`, both included."""
    first, last = np.maximum(low, 0).astype(int), np.maximum(high, -1).astype(int)
    values = scan.values[tuple(slice(a, b + 1) for a, b in zip(first[::-1], last[::-1], strict=True))]
    return scan._replace(values=values, T_world_grid=scan.T_world_grid @ rigid(shift=first * scan.spacing))


def crop_to_box(scan: Scan, low: ArrayLike, high: ArrayLike) -> Scan:
    """The part within a box in LPS mm. If the grid lies askew, its voxels outside the box become NaN."""
    low, high = np.asarray(low, np.float64), np.asarray(high, np.float64)
    reached = apply(np.linalg.inv(scan.T_world_grid), low + corners((2, 2, 2)) * (high - low)) / scan.spacing
    reached = np.clip(reached, -1, scan.values.shape[::-1])
    part = _part(scan, np.ceil(reached.min(axis=0) - 1e-6), np.floor(reached.max(axis=0) + 1e-6))
    k, j, i = np.ix_(*map(np.arange, part.values.shape))
    inside = np.isfinite(part.values)
    for (x, y, z, shift), least, most in zip(
        (part.T_world_grid * [*scan.spacing, 1])[:3], low, high, strict=True
    ):
        inside &= np.abs(x * i + y * j + z * k + shift - (least + most) / 2) <= (most - least) / 2 + 1e-3
    if min(inside.shape) < 2 or not inside.any():
        bounds = apply(scan.T_world_grid, corners(scan.values.shape) * scan.spacing).round(1)
        raise InputError(
            "empty-crop",
            "The crop box holds nothing of the volume. Give its least and greatest corner in LPS mm, "
            f"between {bounds.min(axis=0).tolist()} and {bounds.max(axis=0).tolist()}.",
        )
    return part._replace(values=np.where(inside, part.values, np.float32(np.nan)))


def no_item() -> InputError:
    return InputError(
        "no-structure",
        "The reference shows nothing to match: it is empty, uniform or only a few voxels across. "
        "Register a scan of the item with some air around it, or widen the crop box.",
    )


def material_level(scan: Scan) -> float:
    """The density above air at which the item begins."""
    some = some_of(scan.values, 400_000) - np.float32(scan.air)
    below = -some[some < 0]
    noise = 1.5 * np.median(below) if len(below) > 0.02 * len(some) else 0.0
    solid = np.sort(some[some > 4 * noise])
    if len(solid) < 8:
        raise no_item()
    # By mass, so that haze does not set it; the lower quartile, so that metal parts do not.
    mass = np.cumsum(solid, dtype=np.float64)
    return float(max(MATERIAL * solid[np.searchsorted(mass, mass[-1] / 4)], 3 * noise))


def _without_specks(material: Flags) -> Flags:
    labels = ndimage.label(material, np.ones((3, 3, 3)))[0]
    sizes = np.bincount(labels[material], minlength=1)
    kept: Flags = (sizes > _SPECK * sizes.max())[labels]
    return kept


def crop_to_item(scan: Scan, level: float) -> tuple[Scan, float]:
    """The scan with little air around its material, and the material's diameter."""
    strides = np.maximum(scan.extent.max() / 200 // scan.spacing, 1).astype(int)
    coarse = scan.values[:: strides[2], :: strides[1], :: strides[0]]
    cells = np.argwhere(_without_specks(coarse > scan.air + level))[:, ::-1] * strides
    if len(cells) < 8:
        raise no_item()
    points = cells[:: 1 + len(cells) // 20_000] * scan.spacing
    diameter = float(np.ptp(points @ spread_directions(100).T, axis=0).max())
    return _part(scan, cells.min(axis=0) - 3 * strides, cells.max(axis=0) + 3 * strides), diameter


def continued(scan: Scan, level: float) -> Scan | None:
    """If material reaches the end of what was scanned, the scan with its gaps filled from beside them."""
    known = np.isfinite(scan.values)
    rim = ~ndimage.minimum_filter(known, 3, mode="constant")
    if not np.any(scan.values[rim & known] > scan.air + 2 * level):
        return None
    if known.all():
        return scan
    nearest = ndimage.distance_transform_edt(~known, return_distances=False, return_indices=True)
    return scan._replace(values=scan.values[tuple(nearest)])
