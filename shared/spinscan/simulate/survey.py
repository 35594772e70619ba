"""Airborne lidar over rolling ground, with vehicles among trees, bushes and sheds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from spinscan.formats.types import Mesh, PointCloud
from spinscan.geometry.kernel import Doubles
from spinscan.geometry.meshes import merge, moved
from spinscan.geometry.transforms import rigid, rotation_about
from spinscan.simulate.random_objects import shed
from spinscan.simulate.scenes import Truth, World, upright
from spinscan.simulate.sensor import RangeSensor, camera_at, direction
from spinscan.simulate.shapes import foliage, rod, sheet

_PLOT = 14.0
_ALTITUDE = 600.0


@dataclass(frozen=True)
class Terrain:
    """A slope with waves on it, in metres."""

    gradient: Doubles
    waves: Doubles
    phases: Doubles

    @classmethod
    def random(cls, rng: Generator, slope: float) -> "Terrain":
        gradient = slope * direction(rng.uniform(0, 360), 0)[:2]
        return cls(gradient, rng.normal(0, 0.07, (2, 6)), rng.uniform(0, 2 * np.pi, 6))

    def height(self, places: Doubles) -> Doubles:
        heights: Doubles = places @ self.gradient + 0.5 * np.sin(places @ self.waves + self.phases).sum(
            axis=-1
        )
        return heights

    def footing(self, place: Doubles) -> Doubles:
        """The frame of something that stands at a place, tilted with the ground."""
        rise = (self.height(place + np.eye(2)) - self.height(place - np.eye(2))) / 2
        tilt = rotation_about((rise[1], -rise[0], 1e-12), np.arctan(np.linalg.norm(rise)))
        return rigid(tilt, np.append(place, self.height(place)))


def _tree(rng: Generator, cover: float) -> Mesh:
    crown = foliage(rng, (0, 0, rng.uniform(9, 12)), (7.5, 7.5, 2.5), cover, 0.6)
    foot = 5.5 * direction(rng.uniform(0, 360), 0)
    return merge([crown, rod(foot - (0, 0, 1), foot + np.array([0, 0, 9]), 0.2, sides=8)])


def _clutter(rng: Generator) -> Mesh:
    if rng.random() < 0.6:
        return foliage(rng, (0, 0, 0.9), (*rng.uniform(1.2, 3, 2), 1.1), 0.95, 0.3)
    return moved(shed(rng)[0], rigid(shift=(0, 0, -0.2)))


def airborne_survey(
    rng: Generator,
    vehicles: Sequence[tuple[str | None, Mesh]],
    *,
    width: float = 100.0,
    density: float = 58.0,
    cover: float = 0.5,
    shaded: float = 0.6,
    slope: float = 0.08,
) -> tuple[PointCloud, list[Truth]]:
    """A square survey in metres, of `density` points a square metre, merged from four looks.

    A share `shaded` of the vehicles stand under a crown that hides `cover` of each look.
    """
    terrain, world = Terrain.random(rng, slope), World(width)
    grid = np.dstack(np.meshgrid(*[np.linspace(-0.6, 0.6, int(width * 0.8)) * width] * 2))
    world.add(sheet(np.dstack([grid, terrain.height(grid)])), np.eye(4))
    side = int(width / _PLOT)
    plots = rng.permutation((np.indices((side, side)).reshape(2, -1).T - (side - 1) / 2) * _PLOT)
    if len(vehicles) > len(plots):
        raise ValueError(f"{len(vehicles)} vehicles need a wider survey than {width} m")
    for number, place in enumerate(plots + rng.uniform(-1.5, 1.5, plots.shape)):
        footing, parked = terrain.footing(place), number < len(vehicles)
        if parked:
            world.add(vehicles[number][1], footing @ rigid(upright(rng)), vehicles[number][0])
        elif rng.random() < 0.6:
            world.add(_clutter(rng), footing @ rigid(upright(rng)))
        if cover and rng.random() < (shaded if parked else 0.3):
            world.add(_tree(rng, cover), rigid(shift=footing[:3, 3]))

    pixels, heading = int(width * np.sqrt(density / 4)), rng.uniform(0, 360)
    places = [_ALTITUDE * direction(heading + 90 * look, rng.uniform(68, 80)) for look in range(4)]
    cameras = [camera_at(place, (0, 0, 0), 1.4 * width, (int(1.4 * pixels),) * 2) for place in places]
    sensor = RangeSensor(noise=0.04 * pixels / width, strays=0.001)
    cloud, truths = world.scan(rng, sensor, cameras)
    inside = (np.abs(cloud.points[:, :2]) < width / 2).all(axis=1)
    return replace(cloud, points=cloud.points[inside], units="m"), truths
