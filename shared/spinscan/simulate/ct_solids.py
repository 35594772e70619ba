"""Items for the CT scanner, painted solid by solid into voxels of 1 mm."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from spinscan.geometry.kernel import Doubles, Floats
from spinscan.geometry.transforms import apply, facing, rigid
from spinscan.geometry.voxels import corners


class Material(NamedTuple):
    """Grams per cm3 of what absorbs like water, and of what absorbs like iron."""

    light: float
    iron: float = 0.0


AIR, PLASTIC, ALUMINIUM, STEEL = Material(0), Material(1.25), Material(2.2, 0.3), Material(0, 7.8)


class Solid(NamedTuple):
    """A box of half sizes `half`, or the elliptic cylinder along z within it, with its edges rounded."""

    T_item_solid: Doubles
    half: Doubles
    material: Material
    rounding: float = 0.0
    cylinder: bool = False

    def inside(self, wall: float, material: Material = AIR) -> "Solid":
        return self._replace(half=self.half - wall, rounding=max(self.rounding - wall, 0), material=material)


class Item(NamedTuple):
    """`densities` (2, k, j, i) of the two kinds in `Material`. Voxel (0, 0, 0) lies at `origin`, in mm.
    `points` are a sample of its material."""

    densities: Floats
    origin: Doubles
    points: Doubles


def block(
    centre: ArrayLike, size: ArrayLike, material: Material, rounding: float = 0.0, turn: Doubles | None = None
) -> Solid:
    pose = rigid(np.eye(3) if turn is None else turn, centre)
    return Solid(pose, np.asarray(size, np.float64) / 2, material, rounding)


def bar(start: ArrayLike, end: ArrayLike, radius: float, material: Material, rounding: float = 0.0) -> Solid:
    along = np.subtract(end, start, dtype=np.float64)
    half = np.array([radius, radius, np.linalg.norm(along) / 2])
    return Solid(rigid(facing(along).T, np.add(start, along / 2)), half, material, rounding, cylinder=True)


def _bounds(solid: Solid) -> tuple[Doubles, Doubles]:
    reached = apply(solid.T_item_solid, (2 * corners((2, 2, 2)) - 1) * solid.half)
    return np.floor(reached.min(axis=0)) - 2, np.ceil(reached.max(axis=0)) + 2


def _cover(solid: Solid, first: Doubles, shape: tuple[int, ...]) -> Floats:
    """The share of each voxel that the solid fills, from the distance to its surface."""
    k, j, i = np.ix_(*(np.arange(size, dtype=np.float32) for size in shape))
    T_solid_voxel = (np.linalg.inv(solid.T_item_solid) @ rigid(shift=first)).astype(np.float32)
    x, y, z = (np.abs(a * i + (b * j + c * k + d)) for a, b, c, d in T_solid_voxel[:3])
    rounding = min(solid.rounding, float(solid.half.min()))
    a, b, c = (solid.half - rounding).tolist()
    if solid.cylinder:
        gaps = [np.sqrt(x * x + (y * float(solid.half[0] / solid.half[1])) ** 2) - a, z - c]
    else:
        gaps = [x - a, y - b, z - c]
    outside = np.sqrt(sum(np.maximum(gap + 0.5, 0) ** 2 for gap in gaps))
    cover: Floats = np.clip(1 + rounding - outside, 0, 1)
    return cover


def paint(solids: Sequence[Solid]) -> Item:
    """Later solids replace earlier ones, so air cuts holes."""
    solids = [solid for solid in solids if solid.half.min() > 0]
    lows, highs = zip(*(_bounds(solid) for solid in solids if solid.material != AIR), strict=True)
    origin, end = np.min(lows, axis=0), np.max(highs, axis=0)
    densities = np.zeros((2, *(end - origin).astype(int)[::-1]), np.float32)
    for solid in solids:
        low, high = (np.clip(bound, origin, end) for bound in _bounds(solid))
        window = map(slice, (low - origin).astype(int)[::-1], (high - origin).astype(int)[::-1])
        part = densities[(slice(None), *window)]
        cover = _cover(solid, low, part.shape[1:])
        for channel, density in zip(part, solid.material, strict=True):
            channel += cover * (np.float32(density) - channel)
    mass = densities.sum(axis=0)
    cells = np.random.default_rng(0).choice(np.flatnonzero(mass >= min(0.2, mass.max() / 2)), 500)
    return Item(densities, origin, np.column_stack(np.unravel_index(cells, mass.shape)[::-1]) + origin)
