"""Horizon requests with known answers: fair ones, and each way in which one can mislead."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from spinscan.formats.types import Calibration, Dem, Image
from spinscan.geometry.kernel import Doubles
from spinscan.simulate.landscape import Weather, photograph, pinhole, sweep
from spinscan.simulate.terrain import Land, survey, viewpoint

Random = np.random.Generator
_DEM_ERROR = 3.0
_POSITION_ERROR = 2.0
_SKYLINE_DISTANCES = (2000, 15_000)
"""In metres. Three quarters of a fair view's skyline lie beyond the first, and as much within the second."""


@dataclass(frozen=True)
class View:
    """`angles` are the true yaw, pitch and roll. The rest is what a user would send."""

    photo: Image
    camera: Calibration
    dem: Dem
    position: Doubles
    angles: Doubles


def fair_weather(rng: Random) -> Weather:
    low_clouds = rng.uniform(0, 0.3) * (rng.random() < 0.4)
    return Weather(rng.uniform(40_000, 150_000), rng.uniform(0, 0.7), low_clouds, int(rng.integers(4)))


def view_from(rng: Random, land: Land, position: Doubles, yaw: float, width: float, weather: Weather) -> View:
    """A photograph `width` degrees wide, with the skyline in its frame."""
    *_, highest = sweep(land, position, np.radians(yaw + np.linspace(-width, width, 20) / 2))
    pitch = np.degrees(np.arctan(highest[:, -1].mean())) + width * rng.uniform(-0.22, 0.1)
    angles, camera = np.array([yaw, pitch, rng.uniform(-8, 8)]), pinhole(width)
    photo = photograph(rng, land, position, angles, camera, weather)
    dem = survey(rng, land, position, _DEM_ERROR)
    return View(photo, camera, dem, position + rng.normal(0, _POSITION_ERROR, 3), angles)


def fair_view(rng: Random, land: Land, weather: Weather | None = None) -> View:
    """Of distant mountains that the DEM holds, from a random rise, through a random lens."""
    while True:
        position, yaw, width = viewpoint(rng, land), rng.uniform(0, 360), rng.uniform(25, 70)
        distances, _, highest = sweep(land, position, np.radians(yaw + np.linspace(-width, width, 20) / 2))
        near, far = np.percentile(distances[highest.argmax(axis=1)], [25, 75])
        if near > _SKYLINE_DISTANCES[0] and far < _SKYLINE_DISTANCES[1]:
            return view_from(rng, land, position, yaw, width, weather or fair_weather(rng))


def _open_view(rng: Random, land: Land, position: Doubles) -> View:
    return view_from(rng, land, position, rng.uniform(0, 360), rng.uniform(25, 70), fair_weather(rng))


def _rough(rng: Random, land: Land, view: View) -> View:
    K = view.camera.K.copy()
    K[:2, :2] *= rng.normal(1, 0.015)
    dem = survey(rng, land, view.position, rng.uniform(6, 14))
    return replace(view, camera=Calibration(K), dem=dem, position=view.position + rng.normal(0, 10, 3))


def _moved(rng: Random, land: Land, view: View, metres: float) -> View:
    bearing = rng.uniform(0, 2 * np.pi)
    place = view.position[:2] + metres * np.array([np.sin(bearing), np.cos(bearing)])
    height = max(view.position[2], land.height_at(place[:1], place[1:])[0] + 10)
    return replace(view, position=np.append(place, height))


def _flat(rng: Random, land: Land, view: View) -> View:
    plain = Land(land.heights * np.float32(rng.uniform(0.002, 0.03)), land.cell)
    return _open_view(rng, plain, viewpoint(rng, plain))


def _sea(rng: Random, land: Land, view: View) -> View:
    level = np.percentile(land.heights[::8, ::8], rng.uniform(99.5, 100))
    islands = Land(np.maximum(land.heights - level, 0), land.cell)
    return _open_view(rng, islands, viewpoint(rng, islands))


def _ridges(rng: Random, land: Land, view: View) -> View:
    """From the middle of a crater whose rim repeats itself."""
    north, east = (np.indices(land.heights.shape) - len(land.heights) // 2) * land.cell
    phase = int(rng.integers(12, 30)) * np.arctan2(east, north)
    rim = 700 + 80 * np.sin(phase) + 40 * np.sin(2 * phase + 1) + 15 * np.sin(5 * phase)
    heights = rim * np.exp(-(((np.hypot(east, north) - 5000) / 1200) ** 2))
    middle = len(land.heights) // 2 * land.cell
    return _open_view(rng, Land(heights.astype(np.float32), land.cell), np.array([middle, middle, 20]))


KINDS: dict[str, Callable[[Random, Land, View], View]] = {
    "fair": lambda rng, land, view: view,
    "rough data": _rough,
    "small DEM": lambda rng, land, view: replace(
        view, dem=survey(rng, land, view.position, _DEM_ERROR, int(rng.uniform(3000, 12_000) / land.cell))
    ),
    "wrong position": lambda rng, land, view: _moved(rng, land, view, 100 * 10 ** rng.random()),
    "somewhere else": lambda rng, land, view: _moved(rng, land, view, rng.uniform(5000, 12_000)),
    "fog": lambda rng, land, view: fair_view(rng, land, Weather(rng.uniform(300, 8000), 0.5, 0.5, 1)),
    "flat land": _flat,
    "sea": _sea,
    "repeating ridges": _ridges,
}
"""Each makes a request of its kind from a fair view of some land."""
