"""Objects set down on the ground or in a heap, and scans of them with the true poses."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from spinscan.formats.depth import unproject
from spinscan.formats.types import Mesh, PointCloud
from spinscan.geometry.kernel import Doubles
from spinscan.geometry.meshes import merge, moved
from spinscan.geometry.rendering import rasterise
from spinscan.geometry.transforms import apply, random_rotations, rigid, rotation_about
from spinscan.simulate.sensor import Camera, RangeSensor
from spinscan.simulate.shapes import LEAF_SHADE, leaves, sheet

_CELLS = 128


class Truth(NamedTuple):
    """A named object's pose in the scan, and how many of the scan's rays met it."""

    name: str
    T_scene_model: Doubles
    points: int


def upright(rng: Generator) -> Doubles:
    return rotation_about((0, 0, 1), rng.uniform(0, 2 * np.pi))


def any_side_up(rng: Generator) -> Doubles:
    """Upright, on a side, or tumbled."""
    if rng.random() < 0.3:
        return np.asarray(random_rotations(rng, 1)[0])
    return upright(rng) @ rotation_about(np.eye(3)[rng.integers(2)], rng.choice([0, 0, 0.5, 1, 1.5]) * np.pi)


@dataclass
class World:
    """A square `width` across about the origin, with z up."""

    width: float
    meshes: list[Mesh] = field(default_factory=list)
    named: list[tuple[str, Doubles, int]] = field(default_factory=list)
    _heights: Doubles = field(default_factory=lambda: np.zeros((_CELLS, _CELLS)))

    def add(self, mesh: Mesh, pose: Doubles, name: str | None = None) -> None:
        if name is not None:
            self.named.append((name, pose, len(self.meshes)))
        self.meshes.append(moved(mesh, pose))

    def _skyline(self, mesh: Mesh, pose: Doubles, sign: int) -> Doubles:
        scale = _CELLS / (1.6 * self.width)
        screen = apply(pose, mesh.vertices) * (scale, scale, sign) + (_CELLS / 2, _CELLS / 2, 0)
        return rasterise(screen, mesh.triangles, (_CELLS, _CELLS))[0]

    def drop(
        self,
        rng: Generator,
        mesh: Mesh,
        rotation: Doubles,
        name: str | None = None,
        *,
        spread: float = 1,
        tries: int = 8,
        sink: float = 0,
    ) -> None:
        """Let a mesh down at the lowest of a few random places within `spread` of the width.

        It goes `sink` deeper than its first touch, as into grass or foam.
        """
        turned = mesh.vertices @ rotation.T
        middle, lowest = (turned.min(axis=0) + turned.max(axis=0)) / 2, turned[:, 2].min()
        options = []
        for _ in range(tries):
            pose = rigid(
                rotation, np.append(rng.uniform(-0.5, 0.5, 2) * self.width * spread - middle[:2], -lowest)
            )
            lift = max(float((self._heights + self._skyline(mesh, pose, -1)).max()), 0.0)
            options.append((lift, rigid(shift=(0, 0, lift - sink)) @ pose))
            if lift < 1e-9 * self.width:
                break
        pose = min(options, key=lambda option: option[0])[1]
        self._heights = np.maximum(self._heights, self._skyline(mesh, pose, 1))
        self.add(mesh, pose, name)

    def add_ground(self, rng: Generator, bumps: float = 0.0, size: float = 1.5) -> None:
        """Ground `size` widths across, with hollows of about `bumps`."""
        x, y = np.meshgrid(*[np.linspace(-0.5, 0.5, 25) * size * self.width] * 2)
        self.add(sheet(np.stack([x, y, -bumps * np.abs(rng.normal(size=x.shape))], axis=-1)), np.eye(4))

    def add_leaves(self, rng: Generator, cover: float, size: float, low: float, high: float) -> None:
        """Leaves `size` across, between two heights, that hide a share `cover` of what is under them."""
        side = self.width + 2 * high
        count = int(-np.log(1 - cover) * side**2 / (LEAF_SHADE * size**2))
        centres = rng.uniform((-side / 2, -side / 2, low), (side / 2, side / 2, high), (count, 3))
        self.add(leaves(rng, centres, size), np.eye(4))

    def depth_image(self, rng: Generator, sensor: RangeSensor, camera: Camera) -> tuple[Doubles, list[Truth]]:
        """One view, with the poses in the camera's frame."""
        depth, hit = sensor.scan(rng, merge(self.meshes), camera)
        ends = np.cumsum([len(mesh.triangles) for mesh in self.meshes])
        counts = np.bincount(
            np.searchsorted(ends, hit[(hit >= 0) & (depth > 0)], "right"), minlength=len(ends)
        )
        return depth, [
            Truth(name, camera.T_camera_world @ pose, int(counts[k])) for name, pose, k in self.named
        ]

    def scan(
        self, rng: Generator, sensor: RangeSensor, cameras: Sequence[Camera]
    ) -> tuple[PointCloud, list[Truth]]:
        """The views merged in the world's frame. A single view keeps its viewpoint."""
        clouds, counts = [], np.zeros(len(self.named), int)
        for camera in cameras:
            depth, truths = self.depth_image(rng, sensor, camera)
            to_world = np.linalg.inv(camera.T_camera_world).astype(np.float64)
            clouds.append(apply(to_world, unproject(depth, camera.K, 1.0).points))
            counts += np.array([truth.points for truth in truths], int)
        cloud = PointCloud(np.concatenate(clouds), viewpoint=to_world[:3, 3] if len(cameras) == 1 else None)
        return cloud, [
            Truth(name, pose, int(n)) for (name, pose, _), n in zip(self.named, counts, strict=True)
        ]
