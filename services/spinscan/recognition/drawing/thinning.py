"""A scan of any size as a fixed number of points, dense where the objects are."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from spinscan.formats.types import Mesh
from spinscan.geometry.kernel import Doubles, Flags
from spinscan.geometry.overlay import Posed
from spinscan.geometry.sampling import coarsened

_REACH = 1.5
"""An object's surroundings, in its own radii."""


class Thinned(NamedTuple):
    near: Doubles
    far: Doubles
    total: int

    @property
    def points(self) -> Doubles:
        return np.vstack([self.near, self.far])


class _Reservoir:
    """An even sample of all that is added: each point draws a lot, and the lowest lots stay."""

    def __init__(self, size: int) -> None:
        self._size, self._random = size, np.random.default_rng(0)
        self._points, self._lots = np.empty((0, 3)), np.empty(0)

    def __len__(self) -> int:
        return len(self._points)

    def add(self, points: Doubles) -> None:
        self._points = np.vstack([self._points, points])
        self._lots = np.concatenate([self._lots, self._random.random(len(points))])
        self.lowest(self._size)

    def lowest(self, count: int) -> Doubles:
        if count < len(self):
            kept = self._lots < np.partition(self._lots, count)[count]
            self._points, self._lots = self._points[kept], self._lots[kept]
        return self._points


def _is_near(points: Doubles, boxes: Doubles) -> Flags:
    if not len(boxes):
        return np.zeros(len(points), bool)
    reach = _REACH * np.linalg.norm(boxes[:, 1] - boxes[:, 0], axis=1) / 2
    distances, nearest = KDTree(boxes.mean(axis=1)).query(points, distance_upper_bound=reach.max())
    near: Flags = distances < np.append(reach, 0)[nearest]
    return near


def thin(chunks: Iterable[Doubles], models: Sequence[Posed], count: int) -> Thinned:
    """The surroundings of the models get up to half of `count`, or their even share if that is more."""
    boxes = np.array([(v.min(axis=0), v.max(axis=0)) for v in (model.vertices for model in models)])
    near, far, total, near_total = _Reservoir(count), _Reservoir(count), 0, 0
    for points in chunks:
        is_near = _is_near(points, boxes)
        near.add(points[is_near])
        far.add(points[~is_near])
        total, near_total = total + len(points), near_total + int(is_near.sum())
    kept = near.lowest(max(count // 2, count - len(far), count * near_total // max(total, 1)))
    return Thinned(kept, far.lowest(count - len(kept)), total)


def surroundings(chunks: Iterable[Doubles], model: Posed, count: int) -> Thinned:
    box = np.array([[model.vertices.min(axis=0), model.vertices.max(axis=0)]])
    return thin((points[_is_near(points, box)] for points in chunks), [], count)


def lightened(mesh: Mesh, triangles: int) -> Mesh:
    """The mesh, coarsened until it has at most so many triangles."""
    low = mesh.vertices.min(axis=0)
    light = at_origin = Mesh(mesh.vertices - low, mesh.triangles)
    cell = 0.7 * float(at_origin.vertices.max()) / triangles**0.5
    while len(light.triangles) > triangles:
        light, cell = coarsened(at_origin, cell), 1.3 * cell
    return Mesh(light.vertices + low, light.triangles) if len(light.triangles) else mesh
