"""A survey of any size as overlapping tiles, which wait on disk so that memory holds one at a time."""

import math
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from spinscan.formats.types import PointCloud
from spinscan.geometry.cells import group_by, label_cells
from spinscan.geometry.kernel import Doubles, Flags, Floats, kernel
from spinscan.geometry.vectors import Vector, put, row, sub

_FARTHEST_TILE = 1 << 19


class Tile(NamedTuple):
    """Points about `origin`, and which of them the file classes as ground. The tile answers for
    0 <= x, y < `side`; the rest is overlap."""

    points: Floats
    ground: Flags
    origin: Doubles
    side: float


@kernel
def _deal(
    points: Doubles,
    ground: Flags,
    origin: Vector,
    side: float,
    overlap: float,
    records: Floats,
    homes: Floats,
) -> int:
    """Write each point once for every tile that takes it, as (x, y, z, is ground), beside that tile."""
    count = 0
    for i in range(len(points)):
        x, y, z = sub(row(points, i), origin)
        if max(abs(x), max(abs(y), abs(z))) < _FARTHEST_TILE * side:
            for column in range(math.floor((x - overlap) / side), math.floor((x + overlap) / side) + 1):
                for line in range(math.floor((y - overlap) / side), math.floor((y + overlap) / side) + 1):
                    put(records, count, (x - column * side, y - line * side, z))
                    put(homes, count, (column + 0.5, line + 0.5, 0.5))
                    records[count, 3] = ground[i]
                    count += 1
    return count


class Tiles:
    def __init__(self, folder: Path, origin: Doubles, side: float, overlap: float) -> None:
        assert side > 2 * overlap, "a point may be in four tiles at most"
        self._folder, self._origin, self._side, self._overlap = folder, origin, side, overlap
        self.sizes = Counter[tuple[int, int]]()

    def add(self, chunk: PointCloud) -> None:
        points = np.require(chunk.points, np.float64, ("C", "W"))
        ground = (
            np.zeros(len(points), bool)
            if chunk.ground is None
            else np.require(chunk.ground, bool, ("C", "W"))
        )
        records, homes = (
            np.empty((4 * len(points), 4), np.float32),
            np.empty((4 * len(points), 3), np.float32),
        )
        count = _deal(points, ground, tuple(self._origin.tolist()), self._side, self._overlap, records, homes)
        cells, labels = label_cells(homes[:count], 1.0)
        starts, order = group_by(labels, len(cells.keys))
        for members in np.split(order, starts[1:-1]) if count else ():
            key = math.floor(homes[members[0], 0]), math.floor(homes[members[0], 1])
            self.sizes[key] += len(members)
            with self._path(key).open("ab") as file:
                file.write(records.take(members, axis=0).data)

    def __iter__(self) -> Iterator[Tile]:
        for key in sorted(self.sizes):
            records = np.fromfile(self._path(key), np.float32).reshape(-1, 4)
            self._path(key).unlink()
            origin = self._origin + np.array([*key, 0]) * self._side
            yield Tile(np.ascontiguousarray(records[:, :3]), records[:, 3] > 0, origin, self._side)

    def _path(self, key: tuple[int, int]) -> Path:
        return self._folder / "{}_{}".format(*key)
