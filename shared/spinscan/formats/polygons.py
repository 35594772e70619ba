"""Polygons to triangles, and meshes into one."""

from collections.abc import Sequence
from typing import Any

import mapbox_earcut
import numpy as np
from numpy.typing import NDArray

from spinscan.formats.clean import check_indices
from spinscan.formats.errors import check_limit, malformed
from spinscan.formats.types import Mesh

_MAX_WARP = 0.05  # distance from the polygon's plane, as a share of its size


def as_indices(numbers: NDArray[Any]) -> NDArray[np.int64]:
    indices = numbers.astype(np.int64)
    if numbers.dtype.kind == "f" and (indices != numbers).any():
        raise malformed("a face names a vertex by something that is not a whole number")
    return indices


def ranges(starts: NDArray[np.int64], sizes: NDArray[np.int64], step: int = 1) -> NDArray[np.int64]:
    """`sizes[i]` numbers from each of `starts[i]` on, one run after another."""
    return np.repeat(starts - step * (np.cumsum(sizes) - sizes), sizes) + np.arange(
        0, step * sizes.sum(), step
    )


def joined(meshes: Sequence[Mesh]) -> Mesh:
    if len(meshes) == 1:
        return meshes[0]
    starts = np.cumsum([0, *(len(mesh.vertices) for mesh in meshes)])
    for mesh in meshes:
        check_indices(mesh.triangles, len(mesh.vertices))
    triangles = [mesh.triangles + start for mesh, start in zip(meshes, starts, strict=False)]
    return Mesh(
        np.concatenate([np.empty((0, 3)), *(mesh.vertices for mesh in meshes)]),
        np.concatenate([np.empty((0, 3), np.int64), *triangles]),
    )


def triangulate(
    vertices: NDArray[np.float64], corners: NDArray[np.int64], sizes: NDArray[np.int64]
) -> NDArray[np.int64]:
    """Triangles (m, 3) of the polygons that take `sizes[i]` vertex indices each from `corners`."""
    if (sizes == 3).all():
        return corners.reshape(-1, 3)
    check_indices(corners, len(vertices))
    check_limit("triangles", len(corners) - 2 * len(sizes))
    starts = np.cumsum(sizes) - sizes
    triangles = [np.empty((0, 3), np.int64)]
    for size in np.unique(sizes[sizes >= 3]):
        polygons = corners[starts[sizes == size, None] + np.arange(size)]
        triangles.extend([polygons] if size == 3 else _split(vertices, polygons))
    return np.concatenate(triangles)


def _split(vertices: NDArray[np.float64], polygons: NDArray[np.int64]) -> list[NDArray[np.int64]]:
    hubs = np.broadcast_to(polygons[:, :1], polygons[:, 2:].shape)
    fans = np.stack([hubs, polygons[:, 1:-1], polygons[:, 2:]], axis=2)
    spokes = vertices[polygons] - vertices[polygons[:, :1]]
    areas = np.cross(spokes[:, 1:-1], spokes[:, 2:])
    normals = areas.sum(axis=1)
    # A fan that folds back on itself covers space outside a concave polygon.
    folded = (np.einsum("pti,pi->pt", areas, normals) < 0).any(axis=1)
    # A badly warped polygon has no inside to keep to.
    warp = np.abs(np.einsum("pci,pi->pc", spokes, normals)).max(axis=1)
    folded &= warp < _MAX_WARP * np.linalg.norm(normals, axis=1) * np.abs(spokes).max(axis=(1, 2))
    triangles = [fans[~folded].reshape(-1, 3)]
    for polygon, outline, normal in zip(polygons[folded], spokes[folded], normals[folded], strict=True):
        flat = np.ascontiguousarray(np.delete(outline, np.abs(normal).argmax(), axis=1))
        ears = mapbox_earcut.triangulate_float64(flat, np.array([len(flat)], np.uint32))
        triangles.append(polygon[ears].reshape(-1, 3))
    return triangles
