"""Oriented points on the outside of a model: what a scanner could see of it."""

from typing import NamedTuple

import numpy as np

from spinscan.formats.types import Mesh, PointCloud
from spinscan.geometry.cells import cell_means, label_cells, voxel_means
from spinscan.geometry.kernel import Doubles, Floats, Ints
from spinscan.geometry.neighbours import point_spacing
from spinscan.geometry.normals import voxelise
from spinscan.geometry.rendering import rasterise, triangle_normals
from spinscan.geometry.threads import parallel_map
from spinscan.geometry.transforms import facing, spread_directions

DIRECTIONS = spread_directions(64)
"""The sides from which a model is looked at."""


class Hits(NamedTuple):
    """Where rays met a surface, the normal on that side, and which of `DIRECTIONS` they came from."""

    points: Floats
    normals: Floats
    directions: Ints


def look_from_all_sides(mesh: Mesh, pixels: int) -> Hits:
    """Cast parallel rays, `pixels` to a diameter, at a mesh within the unit ball. The hits are shuffled.

    Taking normals from the side that is seen makes winding irrelevant, and leaves out inner faces.
    """
    normals = triangle_normals(mesh.vertices, mesh.triangles)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-300
    half = pixels / 2

    def look(index: int) -> tuple[Doubles, Doubles, Ints]:
        frame = facing(DIRECTIONS[index])
        shift = half + np.random.default_rng(index).uniform(0, 1, 3)
        nearness, hit = rasterise(mesh.vertices @ (half * frame.T) + shift, mesh.triangles, (pixels + 2,) * 2)
        rows, columns = np.nonzero(hit >= 0)
        points = (np.column_stack([columns, rows, nearness[rows, columns]]) - shift) @ (frame / half)
        seen = normals.take(hit[rows, columns], axis=0)
        return points, seen * np.sign(seen @ frame[2])[:, None], np.full(len(rows), index, np.int32)

    points, seen, directions = map(
        np.concatenate, zip(*parallel_map(look, range(len(DIRECTIONS))), strict=True)
    )
    order = np.random.default_rng(0).permutation(len(points))
    return Hits(
        points.astype(np.float32).take(order, 0), seen.astype(np.float32).take(order, 0), directions[order]
    )


def tile_cloud(points: Doubles, normals: Doubles | None) -> Mesh:
    """A small square on each piece of a cloud within the unit ball, so that rays can hit it."""
    fine = voxel_means(points.astype(np.float32), 1 / 200)
    size = min(max(1 / 40, 1.3 * point_spacing(fine)), 0.5)
    voxels, _ = voxelise(fine / np.float32(size))
    if np.median(voxels.roughness) > 0.2:
        size *= min(float(np.median(voxels.roughness)) / 0.15, 3)
    voxels, labels = voxelise((points / size).astype(np.float32))
    up = voxels.normals.astype(np.float64)
    if normals is not None:
        # The file knows best at edges and thin parts, where no plane fits.
        lengths = np.linalg.norm(normals, axis=1)
        usable = np.isfinite(lengths) & (lengths > 0) & ((voxels.roughness > 0.3) | ~up.any(axis=1))[labels]
        up[labels[usable]] = normals[usable] / lengths[usable, None]
    # A stray return has no neighbour close by.
    solid = up.any(axis=1) & (voxels.links[:, 1] >= 0)
    centres, up = voxels.points[solid].astype(np.float64), up[solid]
    u = np.cross(up, np.eye(3)[np.abs(up).argmin(axis=1)])
    u /= np.linalg.norm(u, axis=1, keepdims=True)
    v = np.cross(up, u)
    corners = np.stack([centres + 1.1 * side for side in (u, v, -u, -v)], axis=1).reshape(-1, 3)
    triangles = 4 * np.arange(len(centres))[:, None, None] + np.array([[0, 1, 2], [0, 2, 3]])
    return Mesh(corners * size, triangles.reshape(-1, 3))


def cloud_from_mesh(mesh: Mesh, count: int = 500_000) -> PointCloud:
    """Points spread evenly over a mesh, to search it as a scan."""
    rng = np.random.default_rng(0)
    areas = np.cumsum(np.linalg.norm(triangle_normals(mesh.vertices, mesh.triangles), axis=1))
    chosen = np.searchsorted(areas, (np.arange(count) + 0.5) * areas[-1] / count)
    weights = rng.dirichlet((1, 1, 1), count)
    points = np.einsum("ij,ijk->ik", weights, mesh.vertices[mesh.triangles[chosen]])
    return PointCloud(
        points, units=mesh.units, notes=(*mesh.notes, "The scene is a mesh: its surface was sampled.")
    )


def coarsened(mesh: Mesh, cell: float) -> Mesh:
    """The vertices in each cell of a grid become one. The mesh must lie near the origin."""
    vertices = mesh.vertices.astype(np.float32)
    cells, labels = label_cells(vertices, cell)
    corners = np.sort(labels[mesh.triangles], axis=1).astype(np.int64)
    corners = corners[(corners[:, 0] < corners[:, 1]) & (corners[:, 1] < corners[:, 2])]
    first = np.unique(corners @ (1 << 42, 1 << 21, 1), return_index=True)[1]
    return Mesh(cell_means(vertices, labels, len(cells.keys)).astype(np.float64), corners[first], mesh.units)
