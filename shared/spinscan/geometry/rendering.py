"""Casting one ray a pixel at a mesh, by rasterising its triangles."""

import math

import numpy as np
from numpy.typing import NDArray

from spinscan.geometry.kernel import Doubles, Ints, kernel
from spinscan.geometry.vectors import row

Triangles = NDArray[np.int64]


@kernel
def rasterise_into(screen: Doubles, triangles: Triangles, nearness: Doubles, hit: Ints) -> None:
    height, width = nearness.shape
    for t in range(len(triangles)):
        a, b, c = row(screen, triangles[t, 0]), row(screen, triangles[t, 1]), row(screen, triangles[t, 2])
        left = math.ceil(max(min(a[0], min(b[0], c[0])), 0.0))
        right = math.floor(min(max(a[0], max(b[0], c[0])), width - 1.0))
        top = math.ceil(max(min(a[1], min(b[1], c[1])), 0.0))
        bottom = math.floor(min(max(a[1], max(b[1], c[1])), height - 1.0))
        area = (b[0] - a[0]) * (c[1] - a[1]) - (c[0] - a[0]) * (b[1] - a[1])
        if left > right or not abs(area) > 1e-12:
            continue
        scale = 1 / area
        for y in range(top, bottom + 1):
            for x in range(left, right + 1):
                u = ((x - a[0]) * (c[1] - a[1]) - (c[0] - a[0]) * (y - a[1])) * scale
                v = ((b[0] - a[0]) * (y - a[1]) - (x - a[0]) * (b[1] - a[1])) * scale
                if u >= -1e-9 and v >= -1e-9 and u + v <= 1 + 1e-9:
                    value = a[2] + u * (b[2] - a[2]) + v * (c[2] - a[2])
                    if value > nearness[y, x]:
                        nearness[y, x], hit[y, x] = value, t


def rasterise(screen: Doubles, triangles: Triangles, shape: tuple[int, int]) -> tuple[Doubles, Ints]:
    """For vertices given as (column, row, nearness): each pixel's top nearness and its triangle or -1."""
    nearness, hit = np.full(shape, -np.inf), np.full(shape, -1, np.int32)
    rasterise_into(np.ascontiguousarray(screen), np.require(triangles, np.int64, ("C", "W")), nearness, hit)
    return nearness, hit


def render_depth(
    vertices: Doubles, triangles: Triangles, K: Doubles, shape: tuple[int, int]
) -> tuple[Doubles, Ints]:
    """Depth (0 for none) and triangle of each pixel of a pinhole camera at the origin that looks along z.

    Triangles that reach behind the camera are left out.
    """
    inverse = 1 / np.where(vertices[:, 2] > 0, vertices[:, 2], np.nan)
    screen = np.column_stack([vertices @ K[:2].T * inverse[:, None], inverse])
    nearness, hit = rasterise(screen, triangles, shape)
    return np.where(hit >= 0, 1 / nearness, 0.0), hit


def triangle_normals(vertices: Doubles, triangles: Triangles) -> Doubles:
    """Normals whose length is twice the triangle's area."""
    a, b, c = (vertices.take(corner, axis=0) for corner in triangles.T)
    return np.cross(b - a, c - a)
