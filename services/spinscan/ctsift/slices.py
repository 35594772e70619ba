"""A volume and its found items, small enough to page through in a browser."""

import gzip
from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from spinscan.ctsift.projections import Item, solid_of
from spinscan.ctsift.scan import Scan, prepare_scan, some_of
from spinscan.formats.types import Volume
from spinscan.geometry.kernel import Doubles, Floats
from spinscan.geometry.transforms import apply, rigid
from spinscan.geometry.voxels import corners

_SIDE = 256
_MOST_ITEMS = 255


def _shrunk(scan: Scan) -> tuple[Floats, Doubles]:
    """Densities above air, averaged in blocks, and the transform from those blocks to the world."""
    steps = -(-np.array(scan.values.shape) // _SIDE)
    shape = scan.values.shape // steps
    values = np.empty(shape, np.float32)
    for k in range(shape[0]):
        slab = scan.values[k * steps[0] : (k + 1) * steps[0], : shape[1] * steps[1], : shape[2] * steps[2]]
        above_air = np.nan_to_num(slab - scan.air, posinf=0, neginf=0).mean(axis=0)
        values[k] = above_air.reshape(shape[1], steps[1], shape[2], steps[2]).mean(axis=(1, 3))
    blocks = rigid(np.diag(steps[::-1] * scan.spacing), (steps[::-1] - 1) / 2 * scan.spacing)
    return values, scan.T_world_grid @ blocks


def slices_nrrd(scene: Volume, items: Sequence[Item]) -> bytes:
    """Two bytes for each voxel: its grey, and the number of the item that fills it or 0."""
    values, T_world_voxel = _shrunk(prepare_scan(scene))
    some = some_of(values)
    dense = max(float(np.quantile(some, 0.9995)), 0.1 * float(values.max()), 1e-20)
    voxels = np.zeros((*values.shape, 2), np.uint8)
    # The root shows cloth as well as steel.
    voxels[..., 0] = 255 * np.sqrt(np.clip(values / dense, 0, 1))
    for item in reversed([item for item in items if item.number <= _MOST_ITEMS]):  # the surest on top
        solid = solid_of(item.reference)
        T_voxel_body = np.linalg.solve(T_world_voxel, item.pose @ np.diag([*[item.reference.voxel] * 3, 1]))
        reached = apply(T_voxel_body, corners(solid.shape))
        low = np.clip(np.floor(reached.min(axis=0)), 0, values.shape[::-1]).astype(int)
        high = np.clip(np.ceil(reached.max(axis=0)) + 1, low, values.shape[::-1]).astype(int)
        numbers = voxels[low[2] : high[2], low[1] : high[1], low[0] : high[0], 1].T
        if numbers.size:
            T_body_box = np.linalg.inv(T_voxel_body) @ rigid(shift=low)
            share = ndimage.affine_transform(solid.T, T_body_box, 0, numbers.shape, np.float32, order=1)
            numbers[share > 0.4] = item.number
    *axes, origin = ("({!r},{!r},{!r})".format(*column) for column in T_world_voxel[:3].T.tolist())
    header = (
        "NRRD0004\ntype: uchar\ndimension: 4\nspace: left-posterior-superior\n"
        f"sizes: {' '.join(map(str, voxels.shape[::-1]))}\nkinds: list domain domain domain\n"
        f"space directions: none {' '.join(axes)}\nspace origin: {origin}\nencoding: gzip\n\n"
    )
    return header.encode() + gzip.compress(voxels.tobytes(), 1, mtime=0)
