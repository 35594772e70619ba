"""Which way a cloud's normals point when no viewpoint says so: to the more open side."""

import math

import numpy as np

from spinscan.geometry.cells import Cells, cell_of, find_cell, label_cells
from spinscan.geometry.kernel import Floats, Ints, kernel
from spinscan.geometry.normals import Voxels
from spinscan.geometry.vectors import add, dot, row, tangents, times

_CELL = 2.0
_RAYS = 6
_RAY_CELLS = 12


@kernel
def _openness(voxels: Voxels, chosen: Ints, cells: Cells, votes: Floats) -> None:
    """How many more rays of a cone escape along each normal than against it."""
    for i in chosen:
        p, n = row(voxels.points, i), row(voxels.normals, i)
        u, v = tangents(n)
        for ray in range(_RAYS):
            angle, tilt = i + ray * (2 * math.pi / _RAYS), 0.5 + 0.35 * (ray % 2)
            sideways = times(add(times(u, math.cos(angle)), times(v, math.sin(angle))), tilt)
            for side in (-1.0, 1.0):
                direction = add(sideways, times(n, side * math.sqrt(1 - tilt * tilt)))
                for k in range(_RAY_CELLS):
                    x, y, z = cell_of(
                        add(add(p, times(n, side * 1.5)), times(direction, (k + 0.8) * _CELL)), 1 / _CELL
                    )
                    if find_cell(cells, x, y, z) >= 0:
                        votes[i] -= side / _RAYS
                        break


@kernel
def _spread(voxels: Voxels, chosen: Ints, votes: Floats, rounds: int) -> None:
    """Let neighbours on one smooth surface agree, so that flat parts follow curved ones."""
    for _ in range(rounds):
        for i in chosen:
            total, weight = votes[i] * 1.0, 1.0
            for j in voxels.links[i]:
                if j < 0:
                    break
                cosine = dot(row(voxels.normals, i), row(voxels.normals, j))
                total += cosine**3 * votes[j]
                weight += abs(cosine) ** 3
            votes[i] = total / weight


def openness(voxels: Voxels, chosen: Ints) -> Floats:
    """For the chosen voxels, from -1 to 1: how much more open it is along the normal than against it."""
    votes = np.zeros(len(voxels.points), np.float32)
    _openness(voxels, chosen, label_cells(voxels.points, _CELL)[0], votes)
    return votes


def outward_signs(voxels: Voxels, chosen: Ints) -> Floats:
    """The factor, 1 or -1, that turns each chosen voxel's normal outward."""
    votes = openness(voxels, chosen[::3].copy())
    _spread(voxels, chosen, votes, 12)
    return np.where(votes < 0, np.float32(-1), np.float32(1))
