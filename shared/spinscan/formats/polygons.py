"""Polygons to triangles."""

import mapbox_earcut
import numpy as np
from numpy.typing import NDArray

from spinscan.formats.clean import check_indices

_MAX_WARP = 0.05  # distance from the polygon's plane, as a share of its size


def triangulate(
    vertices: NDArray[np.float64], corners: NDArray[np.int64], sizes: NDArray[np.int64]
) -> NDArray[np.int64]:
    """Triangles (m, 3) of the polygons that take `sizes[i]` vertex indices each from `corners`."""
    check_indices(corners, len(vertices))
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
