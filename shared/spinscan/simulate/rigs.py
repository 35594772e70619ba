"""A range sensor with colour and thermal cameras beside it, whose alignment is a few pixels off."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from spinscan.formats.depth import unproject
from spinscan.formats.types import Calibration, Image, Mesh, PointCloud
from spinscan.geometry.kernel import Doubles
from spinscan.geometry.meshes import merge
from spinscan.geometry.rendering import render_depth
from spinscan.geometry.transforms import apply, rigid, rotation_about
from spinscan.schemas.coregister import ImageKind
from spinscan.simulate.cameras import colour_image, thermal_image
from spinscan.simulate.scenes import Truth, World, upright
from spinscan.simulate.sensor import Camera, RangeSensor, camera_at, direction, random_sensor
from spinscan.simulate.shapes import diameter, ellipsoid, foliage, sheet
from spinscan.simulate.trials import Library, populate


class Shot(NamedTuple):
    """An image, its camera as the user believes it to be, and the offset that corrects that."""

    kind: ImageKind
    image: Image
    camera: Calibration
    offset: Doubles


class Capture(NamedTuple):
    """All in the range sensor's frame. `hidden` is the share of the first object that something hides."""

    scan: PointCloud
    shots: list[Shot]
    sun: Doubles
    truths: list[Truth]
    hidden: float = 0.0


def capture(
    rng: Generator,
    world: World,
    sensor: RangeSensor,
    camera: Camera,
    zooms: dict[ImageKind, float],
    size: float,
) -> Capture:
    """`zooms` gives each image's resolution over the range sensor's. `size` is that of a typical object."""
    depth, truths = world.depth_image(rng, sensor, camera)
    sun, shots = direction(rng.uniform(0, 360), rng.uniform(15, 70)), []
    for kind, zoom in zooms.items():
        shape = int(camera.shape[0] * zoom), int(camera.shape[1] * zoom)
        K = np.array([[zoom, 0, (zoom - 1) / 2], [0, zoom, (zoom - 1) / 2], [0, 0, 1]]) @ camera.K
        mount, offset = rigid(shift=rng.normal(0, 0.05 * size, 3)), rng.uniform(-8, 8, 2)
        true = Camera(K + np.outer(np.append(offset, 0), (0, 0, 1)), shape, mount @ camera.T_camera_world)
        pixels = (colour_image if kind == "color" else thermal_image)(rng, world, true, sun, size)
        shots.append(Shot(kind, Image(pixels), Calibration(K, T_camera_scene=mount), offset))
    return Capture(unproject(depth, camera.K, 1.0, "m"), shots, camera.T_camera_world[:3, :3] @ sun, truths)


def _covered(meshes: Sequence[Mesh], camera: Camera) -> Doubles:
    """The nearness of what each pixel sees."""
    mesh = merge(meshes)
    depth, hit = render_depth(
        apply(camera.T_camera_world, mesh.vertices), mesh.triangles, camera.K, camera.shape
    )
    return np.where(hit >= 0, 1 / np.maximum(depth, 1e-300), 0)


def _screen(rng: Generator, world: World, camera: Camera, toward: Doubles, size: float) -> float:
    """Put a mound or a bush before the world's first object, and give the share of it that is hidden."""
    own, wanted, tries = _covered(world.meshes[:1], camera), rng.uniform(0.2, 0.5), []
    place = rng.uniform(0.6, 0.9) * size * toward + rng.normal(0, 0.22 * size) * np.cross(toward, (0, 0, 1))
    width, leafy = size * rng.uniform(0.2, 0.3), rng.random() < 0.4
    for height in size * np.linspace(0.12, 0.7, 7):
        radii = (width, width, height)
        thing = foliage(rng, place, radii, 0.85, 0.06 * size) if leafy else ellipsoid(place, radii)
        tries.append((float(np.mean(_covered([thing], camera)[own > 0] > own[own > 0])), thing))
    hidden, thing = min(tries, key=lambda each: abs(each[0] - wanted))
    world.add(thing, np.eye(4))
    return hidden


def field_capture(
    rng: Generator,
    mesh: Mesh,
    name: str | None,
    pixels: float,
    screened: bool,
    kinds: Sequence[ImageKind] = ("color", "thermal"),
    rotation: Doubles | None = None,
) -> Capture:
    """One object among bushes, seen from far off and low down, in about `pixels` range pixels."""
    size, azimuth = diameter(mesh), rng.uniform(0, 360)
    world = World(2.6 * size)
    lean = rotation_about(direction(rng.uniform(0, 360), 0), rng.uniform(0, 0.05))
    world.drop(
        rng,
        mesh,
        lean @ (upright(rng) if rotation is None else rotation),
        name,
        spread=0.1,
        sink=0.005 * size,
    )
    eye, aim = rng.uniform(12, 30) * size * direction(azimuth, rng.uniform(5, 30)), (0, 0, 0.15 * size)
    trial = camera_at(eye, aim, world.width, (96, 160))
    columns = round(160 * np.sqrt(pixels / max(int(np.count_nonzero(_covered(world.meshes, trial))), 1)))
    columns = min(columns, 200)
    hidden = _screen(rng, world, trial, direction(azimuth, 0), size) if screened else 0.0
    for _ in range(rng.integers(5)):
        place, radius = (
            size * rng.uniform(0.9, 1.8) * direction(azimuth + rng.uniform(70, 290), 0),
            size * rng.uniform(0.1, 0.3),
        )
        world.add(foliage(rng, place, (radius, radius, 1.5 * radius), 0.9, 0.07 * size), np.eye(4))
    x, y = np.meshgrid(*[np.linspace(-5, 5, 41) * size] * 2)
    heights = -0.008 * size * np.abs(rng.normal(size=x.shape)) + rng.normal(0, 0.004) * (x * x + y * y) / size
    world.add(sheet(np.stack([x, y, heights], axis=-1)), np.eye(4))
    # The error of a ladar's range does not shrink with its pixels.
    noise = size * rng.uniform(0.005, 0.025) * columns / world.width
    sensor = RangeSensor(
        noise, grazing=90, holes=rng.uniform(0, 0.02), mixed=rng.uniform(0, 0.3), strays=0.003
    )
    camera = camera_at(eye, aim, world.width, (columns * 3 // 5, columns))
    finest = min(rng.uniform(3, 5), 420 / columns)
    zooms = {kind: finest if kind == "color" else 0.7 * finest for kind in kinds}
    return capture(rng, world, sensor, camera, zooms, size)._replace(hidden=hidden)


def table_capture(rng: Generator, library: Library, kinds: Sequence[ImageKind]) -> Capture:
    """A cluttered table or bin, from close by, with any range sensor."""
    world = populate(rng, library)
    width = 1.1 * world.width + 0.5
    columns, aim = int(min(rng.triangular(35, 70, 130) * width, 400)), np.array([0, 0, 0.2])
    eye = aim + width * rng.uniform(0.9, 3) * direction(rng.uniform(0, 360), rng.uniform(25, 85))
    camera = camera_at(eye, aim, width, (columns * 4 // 5, columns))
    return capture(rng, world, random_sensor(rng), camera, dict.fromkeys(kinds, 1.0), 1.0)


def rough_pose(rng: Generator, mesh: Mesh, pose: Doubles, degrees: float, diameters: float) -> Doubles:
    """A pose turned about the object's middle, and shifted."""
    middle = apply(pose, (mesh.vertices.min(axis=0) + mesh.vertices.max(axis=0))[None] / 2)[0]
    turn, way = rotation_about(rng.normal(size=3), np.radians(degrees)), rng.normal(size=3)
    return rigid(turn, middle - turn @ middle + way * diameters * diameter(mesh) / np.linalg.norm(way)) @ pose
