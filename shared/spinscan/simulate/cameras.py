"""Colour and thermal cameras: pictures of a world whose surfaces are patterned, lit and warm."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import ndimage

from spinscan.geometry.kernel import Doubles, Ints
from spinscan.geometry.meshes import merge
from spinscan.geometry.rendering import rasterise, render_depth, triangle_normals
from spinscan.geometry.transforms import apply, facing
from spinscan.simulate.scenes import World
from spinscan.simulate.sensor import Camera

_LATTICE = 16
_SHADOW_PIXELS = 384


class Sighting(NamedTuple):
    """For each pixel: the world's mesh that it shows (-1 for sky), the point, and the sunlight there."""

    meshes: Ints
    points: Doubles
    normals: Doubles
    sunlight: Doubles


def _sight(world: World, camera: Camera, sun: Doubles) -> Sighting:
    whole, (K, shape, pose) = merge(world.meshes), camera
    depth, hit = render_depth(apply(pose, whole.vertices), whole.triangles, K, shape)
    rows, columns = np.indices(shape)
    rays = np.dstack([columns, rows, np.ones(shape)]) @ (np.linalg.inv(K).T @ pose[:3, :3])
    points = rays * depth[..., None] - pose[:3, 3] @ pose[:3, :3]
    normals = triangle_normals(whole.vertices, whole.triangles)
    normals = (normals / (np.linalg.norm(normals, axis=1, keepdims=True) + 1e-300))[hit]
    normals *= -np.sign(np.einsum("ijk,ijk->ij", normals, rays))[..., None]
    to_sun = facing(sun).T * _SHADOW_PIXELS / (1.6 * world.width)
    tops = rasterise(whole.vertices @ to_sun + _SHADOW_PIXELS / 2, whole.triangles, (_SHADOW_PIXELS,) * 2)[0]
    lit = points @ to_sun + _SHADOW_PIXELS / 2
    x, y = np.clip(np.rint(lit[..., :2]), 0, _SHADOW_PIXELS - 1).astype(int).transpose(2, 0, 1)
    owners = np.repeat(np.arange(len(world.meshes)), [len(mesh.triangles) for mesh in world.meshes])
    sunlight = np.maximum(normals @ sun, 0) * (tops[y, x] < lit[..., 2] + 4)
    return Sighting(np.where(hit >= 0, owners[hit], -1), points, normals, sunlight)


def _patches(rng: Generator, points: Doubles, sizes: Doubles, channels: int) -> Doubles:
    """Values of about one, each constant over a cell of about `sizes`, whose walls may be bent."""
    cells = points @ facing(rng.normal(size=3) * (0.1, 0.1, 1)).T / sizes[..., None] + rng.random(3)
    cells += rng.choice([0, 0.4]) * np.sin(2.3 * cells[..., ::-1])
    index = (np.floor(cells).astype(int) % _LATTICE) @ (_LATTICE**2, _LATTICE, 1)
    tint = rng.uniform(0.1, 0.6)
    values = rng.uniform(-1, 1, (_LATTICE**3, 1)) + tint * rng.uniform(-1, 1, (_LATTICE**3, channels))
    return np.asarray(values[index])


def _surfaces(
    rng: Generator, seen: Sighting, count: int, size: float, channels: int, variety: float
) -> Doubles:
    """Each mesh's own tone, `variety` from the others', under a coarse pattern and a fine one."""
    tones = variety * (rng.normal(size=(count + 1, 1)) + 0.4 * rng.normal(size=(count + 1, channels)))
    values = tones[seen.meshes]
    for scale in (0.3, 0.06):
        sizes = size * scale * np.exp(rng.uniform(-0.8, 0.8, count + 1))
        depths = np.append(rng.random(count) ** 2 * 0.8, 0)
        values += depths[seen.meshes, None] * _patches(rng, seen.points, sizes[seen.meshes], channels)
    return np.asarray(values)


def _expose(rng: Generator, radiance: Doubles, blur: float, noise: float) -> Doubles:
    """From 0 to 1."""
    blurred = ndimage.gaussian_filter(radiance.astype(np.float32), (blur, blur, 0), truncate=3)
    low, high = np.quantile(blurred[::4, ::4], (0.005, 0.995))
    exposed = 0.05 + 0.9 * (blurred - low) / (high - low + 1e-9)
    return np.asarray(np.clip(exposed + noise * rng.standard_normal(blurred.shape, np.float32), 0, 1))


def colour_image(
    rng: Generator, world: World, camera: Camera, sun: Doubles, size: float
) -> NDArray[np.uint8]:
    """From camouflage on like ground to bright things on print. `size` is that of a typical object."""
    seen = _sight(world, camera, sun)
    albedo = np.exp(_surfaces(rng, seen, len(world.meshes), size, 3, rng.uniform(0.1, 0.7)))
    light = 0.7 + 0.3 * seen.normals[..., 2] + rng.uniform(0, 2) * seen.sunlight
    radiance = np.where(seen.meshes[..., None] < 0, (2.0, 2.3, 3.0), albedo * light[..., None])
    return (255 * _expose(rng, radiance**0.45, rng.uniform(0.6, 1.2), rng.uniform(0.005, 0.03))).astype(
        np.uint8
    )


def thermal_image(
    rng: Generator, world: World, camera: Camera, sun: Doubles, size: float
) -> NDArray[np.uint16]:
    """An object may be warmer than the ground, cooler, or partly both; faces to the sky reflect its cold."""
    seen = _sight(world, camera, sun)
    warmth = _surfaces(rng, seen, len(world.meshes), size, 1, rng.uniform(0.2, 1.2))[..., 0]
    warmth += rng.uniform(0, 1) * seen.sunlight - rng.uniform(0, 0.6) * seen.normals[..., 2]
    radiance = np.where(seen.meshes < 0, -2.0, warmth)[..., None]
    exposed = _expose(rng, radiance, rng.uniform(0.7, 1.4), rng.uniform(0.01, 0.04))[..., 0]
    return (20_000 + 4000 * exposed).astype(np.uint16)
