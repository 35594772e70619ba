"""Random libraries and scans with known answers: the data that the confidence is fitted and checked on."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from spinscan.formats.types import Mesh, PointCloud
from spinscan.geometry.cells import voxel_means
from spinscan.geometry.sampling import cloud_from_mesh
from spinscan.geometry.transforms import rigid
from spinscan.simulate.random_objects import plain, random_parts, turned, twin_of, warped, wheeled
from spinscan.simulate.scenes import Truth, World, any_side_up, upright
from spinscan.simulate.sensor import RangeSensor, camera_at, direction, random_sensor
from spinscan.simulate.shapes import box, diameter, merge, scaled

_UNLISTED_TWIN = 0.07
"""How often an object is a near twin of a library model, and not in the library itself."""


class Library(NamedTuple):
    """The true shapes, what is registered for each, and for some a near twin that is not registered."""

    shapes: dict[str, Mesh]
    models: dict[str, Mesh | PointCloud]
    impostors: dict[str, Mesh]
    outdoors: bool


def _reference(rng: Generator, shape: Mesh) -> Mesh | PointCloud:
    """The mesh itself, or a scan of it from one side or from all."""
    kind, size = rng.random(), diameter(shape)
    if kind < 0.86:
        return shape
    if kind < 0.92:
        return cloud_from_mesh(shape, int(rng.uniform(4000, 30_000)))
    world, middle = World(size), (shape.vertices.min(axis=0) + shape.vertices.max(axis=0)) / 2
    world.add(shape, np.eye(4))
    camera = camera_at(middle + 4 * size * direction(rng.uniform(0, 360), 40), middle, 1.3 * size, (130, 130))
    cloud = world.scan(rng, RangeSensor(rng.uniform(0, 0.5)), [camera])[0]
    return cloud if rng.random() < 0.5 else replace(cloud, viewpoint=None)


def random_library(rng: Generator, count: int = 8) -> Library:
    """Models about one unit across, some of them near twins of each other."""
    outdoors, shapes, impostors = rng.random() < 0.2, dict[str, Mesh](), {}
    while len(shapes) < count:
        parts = random_parts(rng, wheeled if outdoors and rng.random() < 0.8 else None)
        size = np.exp(rng.uniform(-0.4, 0.3))
        pair = [scaled(merge(each), size) for each in (parts, twin_of(rng, parts))][:: rng.choice([1, -1])]
        name = f"object-{len(shapes)}"
        shapes[name] = pair[0]
        if rng.random() < (0.4 if outdoors else 0.15) and len(shapes) < count:
            shapes[f"{name}-twin"] = pair[1]
        else:
            impostors[name] = pair[1]
    return Library(
        shapes, {name: _reference(rng, shape) for name, shape in shapes.items()}, impostors, outdoors
    )


def _as_built(rng: Generator, shape: Mesh) -> Mesh:
    """Real objects differ a little from their models."""
    error = rng.choice([0, 0.5, 1])
    return scaled(warped(rng, shape, 0.005 * error, 0.6), 1 + 0.012 * error * rng.normal())


def _populate(rng: Generator, library: Library) -> World:
    heap = not library.outdoors and rng.random() < 0.2
    names = rng.choice(list(library.shapes), rng.integers(0, 6)).tolist()
    if heap:
        names = rng.choice(names[: rng.integers(1, 3)] or list(library.shapes), rng.integers(4, 11)).tolist()
    things: list[tuple[Mesh, str | None]] = [
        (library.impostors[name], None)
        if name in library.impostors and rng.random() < _UNLISTED_TWIN
        else (_as_built(rng, library.shapes[name]), name)
        for name in names
    ]
    for _ in range(rng.integers(0, 3) if heap else rng.integers(0 if things else 1, 9)):
        family = [plain, plain, turned, None, None][rng.integers(5)]
        things.append((scaled(merge(random_parts(rng, family)), np.exp(rng.uniform(-0.8, 0.8))), None))
    world = World(np.sqrt(len(things)) * (rng.uniform(0.45, 0.7) if heap else rng.uniform(0.7, 1.4)) + 0.5)
    for index in rng.permutation(len(things)):
        mesh, name = things[index]
        rotation = upright(rng) if library.outdoors else any_side_up(rng)
        world.drop(
            rng, mesh, rotation, name, spread=0.75, tries=12 if library.outdoors else int(rng.integers(2, 9))
        )
    if library.outdoors or rng.random() < 0.8:
        world.add_ground(rng, bumps=rng.choice([0, 0, 0.01, 0.03]), size=rng.uniform(1.1, 2.2))
    for side in range(4):
        if rng.random() < (0.6 if heap else 0.1):
            reach, turn = (
                world.width / 2 + 0.45,
                np.linalg.matrix_power([[0, -1, 0], [1, 0, 0], [0, 0, 1]], side),
            )
            world.add(box((reach, -reach, 0), (reach + 0.04, reach, rng.uniform(0.2, 1))), rigid(turn))
    if rng.random() < (0.4 if library.outdoors else 0.03):
        world.add_leaves(rng, rng.uniform(0.1, 0.7), rng.uniform(0.08, 0.25), 0.9, 1.6)
    return world


def random_scan(rng: Generator, library: Library) -> tuple[PointCloud, list[Truth]]:
    """A table, a bin or a yard, in one view or several merged, by any sensor at any usable density."""
    world, sensor = _populate(rng, library), random_sensor(rng)
    views = int(rng.integers(2, 7)) if rng.random() < (0.6 if library.outdoors else 0.2) else 1
    per_unit = (
        np.exp(rng.uniform(np.log(14), np.log(60))) if library.outdoors else rng.triangular(20, 60, 130)
    )
    width = 1.1 * world.width + 0.5
    columns = int(min(per_unit * width / np.sqrt(views), 480))
    if per_unit / np.sqrt(views) < 35:  # blur and swell of several pixels would leave no shape at all
        sensor = replace(sensor, blur=sensor.blur // 4, swell=0, noise=sensor.noise / 2, warp=sensor.warp / 2)
    distance, azimuth, arc = width * rng.uniform(0.9, 3), rng.uniform(0, 360), rng.choice([40, 150, 360])
    target = np.array([0, 0, 0.2])
    places = [direction(azimuth + arc * view / views, rng.uniform(22, 85)) for view in range(views)]
    cameras = [
        camera_at(target + distance * place, target, width, (columns * 4 // 5, columns)) for place in places
    ]
    cloud, truths = world.scan(rng, sensor, cameras)
    if rng.random() < 0.1:
        thinned = voxel_means(cloud.points.astype(np.float32), rng.uniform(0.015, 0.04))
        cloud = replace(cloud, points=thinned.astype(np.float64))
    return (replace(cloud, viewpoint=None) if rng.random() < 0.12 else cloud), truths
