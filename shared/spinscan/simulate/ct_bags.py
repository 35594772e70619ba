"""Bags packed with items, and scans of an item alone."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike
from scipy import ndimage

from spinscan.formats.types import Volume
from spinscan.geometry.kernel import Doubles, Floats
from spinscan.geometry.transforms import apply, random_rotations, rigid, rotation_about
from spinscan.geometry.voxels import corners, warp
from spinscan.simulate.ct_items import random_item, steel_oddment
from spinscan.simulate.ct_scanner import Scanner, scan
from spinscan.simulate.ct_solids import Item, paint

BAG_SIZE = (280, 210, 240)
_TRIES = 60


class Bag:
    """A box of `size` mm on a scanner's voxels, with each slice split so that thin parts are not missed."""

    def __init__(self, scanner: Scanner, size: ArrayLike = BAG_SIZE) -> None:
        self.scanner, self.split = scanner, max(round(scanner.spacing[2] / 1.5), 1)
        self.steps = np.array(scanner.spacing) / (1, 1, self.split)
        shape = np.ceil(np.divide(size, scanner.spacing)).astype(int) * (1, 1, self.split)
        self.densities: Floats = np.zeros((2, *shape[::-1]), np.float32)
        self.taken = np.zeros(shape[::-1], bool)
        self.T_voxel_scene = rigid(np.diag(1 / self.steps), (0, 0, (self.split - 1) / 2))

    def put(self, item: Item, T_scene_item: Doubles) -> None:
        """Where it meets what is there already, the newcomer gives way."""
        T_voxel_own = self.T_voxel_scene @ T_scene_item @ rigid(shift=item.origin)
        reached = apply(T_voxel_own, corners(item.densities.shape[1:]))
        low, high = (
            np.clip(bound, 0, self.taken.shape[::-1]).astype(int)
            for bound in (reached.min(axis=0), reached.max(axis=0) + 1)
        )
        window = tuple(map(slice, low[::-1], high[::-1]))
        free, T_own_window = ~self.taken[window], np.linalg.inv(T_voxel_own) @ rigid(shift=low)
        for channel, own in zip(self.densities, item.densities, strict=True):
            if own.any():
                added = np.fmax(warp(own, T_own_window, free.shape), 0) * free
                channel[window] += added
                self.taken[window] |= added > 0.25

    def pack(self, item: Item, rng: Generator, *, outside: float = 0.0) -> Doubles | None:
        """Find room at random, with at most the share `outside` beyond the field. Gives the pose, if any."""
        shape, rotations = np.array(self.taken.shape[::-1]), random_rotations(rng, _TRIES)
        turned = apply(rigid(rotations), item.points) / self.steps
        slack = 2 * outside * np.ptp(turned, axis=1) - 2
        least, most = -turned.min(axis=1) - slack, shape - turned.max(axis=1) + slack
        shifts = least + (most - least) * rng.random((_TRIES, 3))
        cells = np.rint(turned + shifts[:, None]).astype(int)
        inside = ((cells >= 0) & (cells < shape)).all(axis=2)
        clash = self.taken[tuple(np.clip(cells, 0, shape - 1).T[::-1])].T & inside
        fitting = np.flatnonzero((clash.mean(axis=1) < 0.01) & (1 - inside.mean(axis=1) <= outside))
        if not len(fitting):
            return None
        pose = rigid(rotations[fitting[0]], shifts[fitting[0]] * self.steps)
        self.put(item, pose)
        return pose

    def stuff(self, rng: Generator, density: float) -> None:
        """Fill the gaps with folded cloth of up to this density."""
        coarse = ndimage.gaussian_filter(rng.standard_normal((24, 24, 24), np.float32), 2.0)
        scale = np.diag([*(22.9 / np.array(self.taken.shape[::-1])), 1])
        folds = warp(coarse / coarse.std(), scale, self.taken.shape)
        self.densities[0] += np.maximum(np.sin(5 * folds) + 0.6, 0) * np.float32(density / 1.6) * ~self.taken

    def scan(self, rng: Generator) -> Volume:
        slices = self.densities.reshape(2, -1, self.split, *self.taken.shape[1:]).mean(axis=2)
        return scan(slices, self.scanner, rng)


def random_clutter(rng: Generator, count: int) -> list[Item]:
    """One piece in six is a lump of steel."""
    return [
        paint(random_item(rng, rng.uniform(35, 150)) if n % 6 else steel_oddment(rng)) for n in range(count)
    ]


def cluttered_bag(
    rng: Generator, items: Sequence[Item], clutter: Sequence[Item], scanner: Scanner, count: int = 60
) -> tuple[Volume, list[Doubles | None]]:
    """The scan of the items among cloth and `count` pieces of clutter, and each item's pose if it fitted."""
    bag = Bag(scanner)
    poses = [bag.pack(item, rng) for item in items]
    for index in rng.integers(len(clutter), size=count):
        bag.pack(clutter[index], rng, outside=0.2)
    bag.stuff(rng, 0.25)
    return bag.scan(rng), poses


def scan_alone(item: Item, scanner: Scanner, rng: Generator) -> Volume:
    """A reference scan in the item's own frame. It lies aslant, to keep long paths out of any slice."""
    turn = rigid(rotation_about((0.3, 1, 0.2), 0.7))
    reached = apply(turn, item.points)
    bag = Bag(scanner, np.ptp(reached, axis=0) + 36)
    pose = rigid(shift=18 - reached.min(axis=0)) @ turn
    bag.put(item, pose)
    volume = bag.scan(rng)
    return Volume(volume.values, np.linalg.inv(pose) @ volume.T_world_voxel)
