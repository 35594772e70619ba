"""A closed mesh as the volume that a perfect scanner would make of it."""

import math

import numpy as np

from spinscan.ctsift.scan import WATER, Scan
from spinscan.formats.types import Mesh
from spinscan.geometry.kernel import Doubles, Floats, kernel
from spinscan.geometry.transforms import principal_axes, rigid, rotation_about
from spinscan.schemas.problems import InputError

_VOXELS_ACROSS = 220
_MAX_LEAK = 0.02
_ASKEW = rotation_about((0.53, 0.31, 0.79), 0.21)
"""Walls that lie along the grid would all be rounded the same way, thicker or thinner."""


@kernel
def _crossings(triangles: Doubles, signed: Floats, counted: Floats) -> None:
    """Where each column of voxels crosses a triangle, add one to `counted` and the facing to `signed`."""
    for t in range(len(triangles)):
        ax, ay, az = triangles[t, 0, 0], triangles[t, 0, 1], triangles[t, 0, 2]
        bx, by, bz = triangles[t, 1, 0] - ax, triangles[t, 1, 1] - ay, triangles[t, 1, 2] - az
        cx, cy, cz = triangles[t, 2, 0] - ax, triangles[t, 2, 1] - ay, triangles[t, 2, 2] - az
        area = bx * cy - by * cx
        if area == 0:
            continue
        for j in range(math.ceil(ay + min(by, cy, 0.0)), int(ay + max(by, cy, 0.0)) + 1):
            for i in range(math.ceil(ax + min(bx, cx, 0.0)), int(ax + max(bx, cx, 0.0)) + 1):
                u, v = ((i - ax) * cy - (j - ay) * cx) / area, ((j - ay) * bx - (i - ax) * by) / area
                if u >= 0 and v >= 0 and u + v <= 1:
                    k = math.ceil(az + u * bz + v * cz)
                    signed[k, j, i] += 1 if area > 0 else -1
                    counted[k, j, i] += 1


def scan_of_mesh(mesh: Mesh, density: float) -> Scan:
    """`density` is in Hounsfield units. Solids may overlap if their faces are wound consistently."""
    used = mesh.vertices[np.unique(mesh.triangles)]
    if len(used) < 4 or not np.ptp(used, axis=0).any():
        raise _not_closed()
    axes = _ASKEW @ principal_axes(used)
    extent = np.ptp(used @ axes.T, axis=0)
    voxel = extent.max() / _VOXELS_ACROSS
    low = (used @ axes.T).min(axis=0) - math.e * voxel
    signed, counted = np.zeros((2, *(extent[::-1] / voxel + 7).astype(int)), np.float32)
    _crossings(((mesh.vertices @ axes.T - low) / voxel)[mesh.triangles], signed, counted)
    np.cumsum(signed, axis=0, out=signed)
    np.cumsum(counted, axis=0, out=counted)
    for inside in (signed != 0, counted % 2 == 1):
        leaks = inside[-1].copy()
        if np.count_nonzero(leaks) <= _MAX_LEAK * np.count_nonzero(counted[-1]) and inside.any():
            values = (inside & ~leaks) * np.float32(density + WATER)
            return Scan(values, np.full(3, voxel), rigid(axes.T, low @ axes), 0.0, True)
    raise _not_closed()


def _not_closed() -> InputError:
    return InputError(
        "open-mesh",
        "The mesh encloses no solid: it has holes, or its walls have no thickness. "
        "Close it, or register a CT scan of the item.",
    )
