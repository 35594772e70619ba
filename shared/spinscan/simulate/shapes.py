"""Simple solids to build objects from. They may overlap: only what shows from outside counts."""

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from spinscan.formats.types import Mesh
from spinscan.geometry.kernel import Doubles
from spinscan.geometry.meshes import moved
from spinscan.geometry.transforms import facing, rigid, spread_directions

LEAF_SHADE = 0.108


def sheet(grid: Doubles) -> Mesh:
    """The surface through a grid of points (rows, columns, 3)."""
    index = np.arange(grid.shape[0] * grid.shape[1]).reshape(grid.shape[:2])
    a, b, c, d = index[:-1, :-1], index[:-1, 1:], index[1:, 1:], index[1:, :-1]
    return Mesh(grid.reshape(-1, 3).astype(np.float64), np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3))


def prism(outline: ArrayLike, low: float, high: float, axis: int = 2) -> Mesh:
    """A polygon drawn out along an axis. Every corner must be in sight of the corners' mean."""
    ring = np.asarray(outline, np.float64)
    ring = np.vstack([ring, ring[:1]])
    hub = np.broadcast_to(ring[:-1].mean(axis=0), ring.shape)
    layers = [(hub, low), (ring, low), (ring, high), (hub, high)]
    return sheet(np.array([np.insert(points, axis, height, axis=1) for points, height in layers]))


def box(low: ArrayLike, high: ArrayLike) -> Mesh:
    (x0, y0, z0), (x1, y1, z1) = np.asarray(low, np.float64), np.asarray(high, np.float64)
    return prism([(x0, y0), (x1, y0), (x1, y1), (x0, y1)], z0, z1)


def lathe(profile: ArrayLike, sides: int = 32) -> Mesh:
    """A profile of (radius, height) turned about z."""
    radius, height = np.asarray(profile, np.float64).T[:, :, None]
    angle = np.linspace(0, 2 * np.pi, sides + 1)
    return sheet(
        np.stack(np.broadcast_arrays(radius * np.cos(angle), radius * np.sin(angle), height), axis=-1)
    )


def rod(start: ArrayLike, end: ArrayLike, radius: float, bore: float = 0.0, sides: int = 20) -> Mesh:
    """A cylinder between two points, with a hole of radius `bore` along it."""
    along = np.subtract(end, start, dtype=np.float64)
    length = float(np.linalg.norm(along))
    upright = lathe([(bore, 0), (radius, 0), (radius, length), (bore, length), (bore, 0)], sides)
    return moved(upright, rigid(facing(along).T, start))


def ellipsoid(centre: ArrayLike, radii: ArrayLike, squareness: float = 1.0) -> Mesh:
    """An ellipsoid; a `squareness` above one swells it toward a box."""
    angle = np.linspace(0, np.pi, 15)
    ball = lathe(np.column_stack([np.sin(angle), np.cos(angle)]), 24)
    points = ball.vertices / np.linalg.norm(ball.vertices, 2 * squareness, axis=1, keepdims=True)
    return Mesh(points * np.asarray(radii) + np.asarray(centre), ball.triangles)


def tube(path: ArrayLike, radii: ArrayLike, sides: int = 14) -> Mesh:
    """A closed tube along a path (n, 3), of one radius or of one for each point."""
    centres = np.asarray(path, np.float64)
    along = np.gradient(centres, axis=0)
    along /= np.linalg.norm(along, axis=1, keepdims=True)
    across, angle, rings = facing(along[0])[0], np.linspace(0, 2 * np.pi, sides + 1)[:, None], []
    for centre, forward, radius in zip(centres, along, np.broadcast_to(radii, len(centres)), strict=True):
        across = across - forward * (across @ forward)
        across /= np.linalg.norm(across)
        rings.append(centre + radius * (np.cos(angle) * across + np.sin(angle) * np.cross(forward, across)))
    ends = [np.broadcast_to(centres[end], rings[0].shape) for end in (0, -1)]
    return sheet(np.array([ends[0], *rings, ends[1]]))


def arc(centre: ArrayLike, radius: float, start: float, end: float) -> Doubles:
    """Points on a circle in an upright x-z plane, between two angles in degrees."""
    angle = np.radians(np.linspace(start, end, 13))
    points: Doubles = np.asarray(centre) + radius * np.column_stack([np.cos(angle), 0 * angle, np.sin(angle)])
    return points


def leaves(rng: Generator, centres: Doubles, size: float) -> Mesh:
    """A random triangle at each centre. On average one shades `LEAF_SHADE` times `size` squared."""
    corners = centres[:, None] + rng.normal(0, size / np.sqrt(8), (len(centres), 3, 3))
    return Mesh(corners.reshape(-1, 3), np.arange(3 * len(centres)).reshape(-1, 3))


def foliage(rng: Generator, centre: ArrayLike, radii: ArrayLike, cover: float, size: float) -> Mesh:
    """An ellipsoid of leaves that hide a share `cover` of what is under it."""
    count = int(-np.log(1 - cover) * np.pi * np.prod(np.asarray(radii)[:2]) / (LEAF_SHADE * size**2))
    reach, angle = np.sqrt(rng.random(count)), rng.uniform(0, 2 * np.pi, count)
    places = [reach * np.cos(angle), reach * np.sin(angle), np.sqrt(1 - reach**2) * rng.uniform(-1, 1, count)]
    return leaves(rng, np.column_stack(places) * np.asarray(radii) + np.asarray(centre), size)


def diameter(mesh: Mesh) -> float:
    points = mesh.vertices[:: 1 + len(mesh.vertices) // 3000]
    return float(np.ptp(points @ spread_directions(200).T, axis=0).max())
