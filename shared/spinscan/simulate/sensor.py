"""A ray-cast range camera, with the faults of real ones."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike
from PIL import Image

from spinscan.formats.types import Mesh
from spinscan.geometry.kernel import Doubles, Ints
from spinscan.geometry.rendering import render_depth, triangle_normals
from spinscan.geometry.transforms import apply, facing, rigid


class Camera(NamedTuple):
    K: Doubles
    shape: tuple[int, int]
    T_camera_world: Doubles


def camera_at(position: ArrayLike, target: ArrayLike, width: float, shape: tuple[int, int]) -> Camera:
    """An upright pinhole camera whose picture is `width` wide at the target."""
    offset = np.subtract(target, position, dtype=np.float64)
    focal, rotation = shape[1] * np.linalg.norm(offset) / width, facing(offset)
    K = np.array([[focal, 0, (shape[1] - 1) / 2], [0, focal, (shape[0] - 1) / 2], [0, 0, 1]])
    return Camera(K, shape, rigid(rotation, -rotation @ np.asarray(position)))


def direction(azimuth: float, elevation: float) -> Doubles:
    """A unit vector from angles in degrees."""
    a, e = np.radians([azimuth, elevation])
    return np.array([np.cos(a) * np.cos(e), np.sin(a) * np.cos(e), np.sin(e)])


def _field(rng: Generator, shape: tuple[int, ...], grain: float) -> Doubles:
    """Noise of about unit deviation that varies over `grain` pixels."""
    coarse = rng.normal(size=(int(shape[0] / grain) + 2, int(shape[1] / grain) + 2)).astype(np.float32)
    return 1.2 * np.asarray(
        Image.fromarray(coarse).resize((shape[1], shape[0]), Image.Resampling.BICUBIC), np.float64
    )


def _neighbours(image: Doubles) -> Doubles:
    padded = np.pad(image, 1, mode="edge")
    return np.stack([image, padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:]])


@dataclass(frozen=True)
class RangeSensor:
    """Depth errors are in footprints: a pixel's width on the surface. The rest are pixels or shares."""

    noise: float = 0.3
    """Independent from pixel to pixel."""
    ripple: float = 0.0
    """Shared by a few pixels, as in stereo matching."""
    warp: float = 0.0
    """Shared by much of the picture, as from poor calibration."""
    blemish: float = 0.0
    """In scattered spots, as from gloss, translucence, or light that bounces around a hollow."""
    quantum: float = 0.0
    blur: int = 0
    """Passes of smoothing, as by a stereo matcher's window."""
    bridge: float = 7.0
    """The smoothing runs across drops in depth up to this size."""
    slimmest: int = 0
    """Parts narrower than twice this many pixels go unseen."""
    jitter: float = 0.0
    """Sideways error, which frays outlines."""
    swell: int = 0
    """Pixels by which near surfaces spill over far ones; negative if they shrink."""
    grazing: float = 85.0
    """The steepest angle of incidence, in degrees, that still gives a return."""
    shadow: int = 0
    """Pixels lost beside each depth edge, where a projector's light does not reach."""
    holes: float = 0.0
    mixed: float = 0.0
    """The share of edge pixels that float between the two surfaces."""
    strays: float = 0.0

    def scan(self, rng: Generator, world: Mesh, camera: Camera) -> tuple[Doubles, Ints]:
        """The depth image, with 0 for no return, and the triangle that each pixel's ray meets."""
        K, shape, pose = camera
        vertices = apply(pose, world.vertices)
        depth, hit = render_depth(vertices, world.triangles, K, shape)
        normals = triangle_normals(vertices, world.triangles)
        lengths = np.linalg.norm(normals, axis=1) + 1e-300
        rows, columns = np.indices(shape)
        slant = np.sqrt(1 + ((columns - K[0, 2]) ** 2 + (rows - K[1, 2]) ** 2) / K[0, 0] ** 2)
        distances = np.abs(np.einsum("ij,ij->i", normals, vertices[world.triangles[:, 0]])) / lengths
        incidence = distances[hit] / np.maximum(depth * slant, 1e-300)
        lost = incidence < np.cos(np.radians(self.grazing)) * (1 + 0.3 * _field(rng, shape, 3))
        nothing = 1e3 * (depth.max() + 1)
        depth = np.where(hit >= 0, depth, nothing).astype(np.float32)

        for grow in [False] * (self.slimmest - min(self.swell, 0)) + [True] * (
            self.slimmest + max(self.swell, 0)
        ):
            around = _neighbours(depth)
            spilled = around.min(axis=0) if grow else around.max(axis=0)
            depth = np.where(np.abs(spilled - depth) > 4 * spilled / K[0, 0], spilled, depth)
        if self.jitter:
            y, x = (np.clip(np.rint(index + self.jitter * _field(rng, shape, 3)), 0, size - 1).astype(int)
                    for index, size in zip((rows, columns), shape, strict=True))  # fmt: skip
            depth = depth[y, x]
        footprint = depth / float(K[0, 0])
        for _ in range(self.blur):
            around = _neighbours(depth)
            alike = np.abs(around - depth) < self.bridge * footprint
            depth = (around * alike).sum(axis=0) / alike.sum(axis=0, dtype=np.float32)
        drop = depth - np.roll(depth, 1, axis=1)
        edge = (np.abs(drop) > 8 * footprint) & (np.abs(drop) < nothing / 2)
        for shift in range(self.shadow):
            lost |= np.roll(edge & (drop > 0), shift, axis=1)
        lost |= depth > nothing / 2
        depth = depth - drop * (edge & (rng.random(shape) < self.mixed)) * rng.random(shape)

        error = self.noise * rng.normal(size=shape) + self.ripple * _field(rng, shape, rng.uniform(3, 14))
        error += self.warp * _field(rng, shape, rng.uniform(25, 90)) + (
            rng.random(shape) < self.strays
        ) * rng.normal(0, 30, shape)
        if self.blemish:
            spots = _field(rng, shape, rng.uniform(12, 30))
            error += self.blemish * (np.clip(2 * spots - 3, 0, 1) - 0.4 * np.clip(-2 * spots - 3.6, 0, 1))
        depth = depth + footprint * error
        lost |= depth <= 0
        if self.quantum:
            rung = self.quantum / K[0, 0]
            depth = np.exp(np.rint(np.log(np.where(lost, 1, depth)) / rung) * rung)
        if self.holes:
            patches = _field(rng, shape, 10)
            lost |= patches > np.quantile(patches[::4, ::4], 1 - self.holes)
        return np.where(lost, 0.0, depth), hit


def random_sensor(rng: Generator) -> RangeSensor:
    """Anything from a clean laser scanner, through a noisy time-of-flight camera, to structured light."""
    u, kind = rng.uniform, rng.random()
    if kind < 0.2:
        return RangeSensor(noise=u(0, 0.4), grazing=u(72, 89), shadow=int(u(0, 5)), holes=u(0, 0.03))
    if kind < 0.36:
        return RangeSensor(u(0.2, 1.8), warp=u(0, 1), grazing=u(75, 89), mixed=u(0, 0.8), strays=u(0, 0.005))
    coarseness, blemish = u(0, 1), rng.choice([0, u(2, 12)])
    return RangeSensor(
        noise=u(0, 0.4), ripple=u(0.1, 0.9), warp=u(0, 1.5), quantum=u(0.3, 2.4), jitter=u(0, 1.2),
        blur=int(26 * coarseness * u(0.4, 1)), bridge=6 + 16 * coarseness * u(0, 1), blemish=blemish,
        slimmest=int(4.5 * coarseness * u(0, 1)), swell=rng.choice([-1, 0, 0, 1, 1, 2]), grazing=u(72, 92),
        shadow=int(u(0, 7)), holes=u(0, 0.25) ** 2,
    )  # fmt: skip
