"""Random libraries and scans with known answers: the data that the confidence is fitted and checked on."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from spinscan.formats.types import Mesh, PointCloud
from spinscan.geometry.cells import voxel_means
from spinscan.geometry.meshes import merge, scaled
from spinscan.geometry.sampling import cloud_from_mesh
from spinscan.geometry.transforms import apply, random_rotations, rigid, rotation_about
from spinscan.simulate.random_objects import plain, random_parts, shed, turned, twin_of, warped, wheeled
from spinscan.simulate.scenes import Truth, World, any_side_up, upright
from spinscan.simulate.sensor import RangeSensor, camera_at, direction, random_sensor
from spinscan.simulate.shapes import box, diameter

_UNLISTED_TWIN = {False: 0.06, True: 0.3}
"""How often an object is an unregistered near twin of a library model: indoors, and among vehicles."""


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


def random_library(rng: Generator, count: int = 8, outdoor_share: float = 0.25) -> Library:
    """Models about one unit across, some of them near twins of each other."""
    outdoors, shapes, impostors = rng.random() < outdoor_share, dict[str, Mesh](), {}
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


def as_built(rng: Generator, shape: Mesh, error: float) -> Mesh:
    """Real objects differ a little from their models."""
    bent = warped(rng, shape, 0.009 * error, rng.uniform(0.25, 0.7))
    return scaled(bent, 1 + 0.015 * error * rng.normal())


def _object(rng: Generator, library: Library, name: str, error: float) -> tuple[Mesh, str | None]:
    """The named object, or its unlisted twin."""
    if name in library.impostors and rng.random() < _UNLISTED_TWIN[library.outdoors]:
        return library.impostors[name], None
    return as_built(rng, library.shapes[name], error), name


def _park(rng: Generator, things: list[tuple[Mesh, str | None]]) -> World:
    """In rows, as in a car park."""
    pitch = np.max([np.ptp(mesh.vertices, axis=0)[:2] for mesh, _ in things], axis=0)
    pitch += rng.uniform(0.02, 0.25, 2)
    rows = max(round(np.sqrt(len(things) * pitch[1] / pitch[0])), 1)
    bays = np.array([np.divmod(bay, rows)[::-1] for bay in rng.permutation(len(things))]) * pitch
    world, heading = World(float((np.ptp(bays, axis=0) + pitch).max())), rigid(upright(rng))
    for (mesh, name), bay in zip(things, bays - bays.mean(axis=0), strict=True):
        low, high = mesh.vertices.min(axis=0), mesh.vertices.max(axis=0)
        turn = rotation_about((0, 0, 1), rng.choice([0, np.pi]) + rng.normal(0, 0.03))
        to_origin = rigid(shift=(*-(low + high)[:2] / 2, -low[2]))
        world.add(mesh, heading @ rigid(turn, (*bay, 0)) @ to_origin, name)
    return world


def _scatter(rng: Generator, things: list[tuple[Mesh, str | None]], outdoors: bool, heap: bool) -> World:
    world = World(np.sqrt(len(things)) * (rng.uniform(0.45, 0.7) if heap else rng.uniform(0.7, 1.4)) + 0.5)
    for _ in range(rng.choice([0, 0, 3, 8])):  # boards, books and kerbs to stand on or against
        slab = box((0, 0, 0), (*rng.uniform(0.5, 2, 2), rng.uniform(0.01, 0.1)))
        world.drop(rng, slab, upright(rng), tries=2)
    for index in rng.permutation(len(things)):
        mesh, name = things[index]
        rotation = upright(rng) if outdoors else any_side_up(rng)
        tries, sink = 12 if outdoors else int(rng.integers(2, 9)), rng.choice([0, 0, 0, 0.03, 0.1])
        world.drop(rng, mesh, rotation, name, spread=0.75, tries=tries, sink=sink * (not outdoors))
    return world


def populate(rng: Generator, library: Library) -> World:
    heap = not library.outdoors and rng.random() < 0.2
    names = rng.choice(list(library.shapes), rng.integers(0, 6)).tolist()
    if heap:
        names = rng.choice(names[: rng.integers(1, 3)] or list(library.shapes), rng.integers(4, 11)).tolist()
    error = rng.choice([0, 0.2, 0.4] if library.outdoors else [0, 0.3, 0.6, 1])
    things = [_object(rng, library, name, error) for name in names]
    for _ in range(
        rng.integers(0, 3) if heap else rng.integers(0 if things else 1, 5 if library.outdoors else 11)
    ):
        if library.outdoors:
            family, size = [shed, shed, wheeled, None][rng.integers(4)], np.exp(rng.uniform(-0.4, 0.3))
        else:
            family, size = [plain, plain, turned, None, None][rng.integers(5)], np.exp(rng.uniform(-0.9, 0.6))
        things.append((scaled(merge(random_parts(rng, family)), size), None))
    parked = library.outdoors and rng.random() < 0.3
    world = _park(rng, things) if parked else _scatter(rng, things, library.outdoors, heap)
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


def _scan_all_round(rng: Generator, library: Library) -> tuple[PointCloud, list[Truth]]:
    """One object by itself, as a turntable scans it or as a mesh is sampled."""
    names = list(library.impostors) if library.impostors and rng.random() < 0.1 else None
    chosen = rng.choice(names or list(library.shapes))
    mesh, name = (library.impostors[chosen], None) if names else (library.shapes[chosen], str(chosen))
    mesh, turn = as_built(rng, mesh, rng.choice([0, 0, 0.3, 0.6])), rigid(random_rotations(rng, 1)[0])
    pose = (turn if rng.random() < 0.5 else np.eye(4)) @ rigid(shift=-mesh.vertices.mean(axis=0))
    if rng.random() < 0.5:
        points = apply(pose, cloud_from_mesh(mesh, int(rng.uniform(3000, 40_000))).points)
        points = points + rng.normal(0, rng.choice([0, 0, 0.001, 0.004]), points.shape)
        return PointCloud(points), [Truth(name, pose, len(points))] if name else []
    world, columns = World(2.0), int(rng.uniform(50, 130))
    world.add(mesh, pose, name)
    places = [direction(137.5 * view, rng.uniform(-60, 75)) for view in range(rng.integers(4, 10))]
    cameras = [camera_at(4 * place, (0, 0, 0), 1.8, (columns, columns)) for place in places]
    return world.scan(rng, RangeSensor(rng.uniform(0, 0.5), grazing=rng.uniform(70, 89)), cameras)


def random_scan(rng: Generator, library: Library, merged: bool = False) -> tuple[PointCloud, list[Truth]]:
    """A table, a bin or a yard, in one view or several merged, by any sensor at any usable density.

    With `merged`, the scan never has a viewpoint.
    """
    if rng.random() < (0.12 if merged else 0.03):
        return _scan_all_round(rng, library)
    world, sensor = populate(rng, library), random_sensor(rng)
    if rng.random() < (0.7 if library.outdoors else 0.3 * merged):
        sensor = RangeSensor(noise=rng.uniform(0.05, 0.5), strays=rng.uniform(0, 0.003))
    several = 0.85 if merged else 0.6 if library.outdoors else 0.2
    views = int(rng.integers(2, 7)) if rng.random() < several else 1
    per_unit = (
        np.exp(rng.uniform(np.log(18), np.log(70))) if library.outdoors else rng.triangular(25, 70, 140)
    )
    width = 1.1 * world.width + 0.5
    columns = int(min(per_unit * width / np.sqrt(views), 480))
    if per_unit / np.sqrt(views) < 35:  # blur and swell of several pixels would leave no shape at all
        sensor = replace(
            sensor,
            blur=sensor.blur // 6,
            swell=0,
            slimmest=0,
            noise=sensor.noise / 2,
            warp=sensor.warp / 2,
            blemish=0,
        )
    distance, azimuth, arc = width * rng.uniform(0.9, 3), rng.uniform(0, 360), rng.choice([40, 150, 360])
    height, sway = rng.uniform(25, 85), rng.choice([10, 40])
    target = np.array([0, 0, 0.2])
    places = [
        direction(azimuth + arc * view / views, np.clip(height + sway * rng.uniform(-1, 1), 20, 88))
        for view in range(views)
    ]
    cameras = [
        camera_at(target + distance * place, target, width, (columns * 4 // 5, columns)) for place in places
    ]
    cloud, truths = world.scan(rng, sensor, cameras)
    if library.outdoors and rng.random() < 0.8:  # a region cut out from under the canopy
        cloud = replace(cloud, points=cloud.points[cloud.points[:, 2] < 0.85])
    if rng.random() < 0.1 and len(cloud.points):
        thinned = voxel_means(cloud.points.astype(np.float32), rng.uniform(0.015, 0.04))
        cloud = replace(cloud, points=thinned.astype(np.float64))
    if merged and library.outdoors and height > 50:  # a survey, whose ground is known
        cloud = replace(cloud, ground=cloud.points[:, 2] < 0.035)
    return (replace(cloud, viewpoint=None) if merged or rng.random() < 0.12 else cloud), truths
