"""Photographs of terrain, with sky, haze, clouds, fog and things in the foreground."""

from dataclasses import dataclass

import numpy as np
import PIL.Image
import PIL.ImageDraw
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter

from spinscan.formats.types import Calibration, Image
from spinscan.geometry.attitude import DROP, rotation_of
from spinscan.geometry.kernel import Doubles, Floats
from spinscan.geometry.lens import to_rays
from spinscan.simulate.terrain import Land, noise, sample

_FARTHEST = 40_000.0
_COVER = np.array([(0.16, 0.25, 0.1), (0.35, 0.38, 0.2), (0.42, 0.38, 0.35), (0.95, 0.95, 0.97)])
"""Forest, grass, rock and snow."""


@dataclass(frozen=True)
class Weather:
    """`visibility` is in metres. `clouds` and `low_clouds` are the shares of the sky and of the skyline that
    they cover. `trees` is the number of trees and poles in the foreground."""

    visibility: float = 100_000.0
    clouds: float = 0.3
    low_clouds: float = 0.0
    trees: int = 0


def pinhole(field_of_view: float, size: tuple[int, int] = (800, 600)) -> Calibration:
    focal = size[0] / 2 / np.tan(np.radians(field_of_view) / 2)
    K = np.array([[focal, 0, (size[0] - 1) / 2], [0, focal, (size[1] - 1) / 2], [0, 0, 1]])
    return Calibration(K, size=size)


def sweep(land: Land, position: Doubles, azimuths: Doubles) -> tuple[Doubles, Floats, Doubles]:
    """Distances (m,), and for each azimuth (n, m) the ground's height and the highest tangent so far."""
    distances = np.linspace(3, np.sqrt(_FARTHEST), 700) ** 2
    east, north = np.outer(np.sin(azimuths), distances), np.outer(np.cos(azimuths), distances)
    heights = land.height_at(position[0] + east, position[1] + north)
    tangents = (heights - position[2]) / distances - DROP * distances
    return distances, heights, np.maximum.accumulate(tangents, axis=1)


def _ground(
    rng: np.random.Generator,
    land: Land,
    heights: Floats,
    distances: Doubles,
    step: float,
    hit: NDArray[np.intp],
) -> Floats:
    """The colour of each pixel's ground under a random sun. `hit` indexes the swept `heights`."""
    along = np.gradient(heights, distances, axis=1).ravel()[hit]
    across = (np.gradient(heights, axis=0) / (step * distances)).ravel()[hit]
    sun = rng.uniform(-1, 1, 2)
    light = 0.35 + 0.75 * np.maximum(0.8 + sun[0] * along + sun[1] * across, 0) / np.sqrt(
        1 + along**2 + across**2
    )
    patches = np.tile(noise(rng, 256, 64, 2), np.array(hit.shape) // 256 + 1)[: hit.shape[0], : hit.shape[1]]
    low, high = np.percentile(land.heights[::8, ::8], [1, 99])
    belts = (heights.ravel()[hit] - low) / (high - low + 1) * rng.uniform(1.5, 4.5) + 0.3 * patches
    colours = _COVER[np.clip(belts, 0, 3).astype(int)] * (light * (1 + 0.07 * patches))[..., None]
    return np.asarray(np.minimum(colours, 1), np.float32)


def _cloud(
    rng: np.random.Generator, azimuth: Doubles, tangent: Doubles, share: float
) -> tuple[Floats, Floats]:
    """Opacity and brightness, each (rows, columns, 1)."""
    tile, scale = noise(rng, 256, 128, 2, 1.9), rng.uniform(80, 250)
    density = sample(tile, 3 * scale * tangent, scale * azimuth)[..., None]
    thickness = density - np.quantile(tile, 1 - share)
    return np.clip(thickness * rng.uniform(1, 8), 0, 1), np.clip(0.97 - 0.15 * thickness, 0.5, 1)


def _plant(rng: np.random.Generator, picture: PIL.Image.Image, count: int) -> None:
    draw, (width, height) = PIL.ImageDraw.Draw(picture), picture.size
    for _ in range(count):
        x, top, spread = rng.uniform(0, width), rng.uniform(0, 0.6 * height), rng.uniform(0, 0.1 * width)
        draw.line([(x, top), (x, height)], (50, 40, 30), 4)
        for drop in rng.uniform(0, 1, 300):
            y, reach = top + drop * (height - top), rng.uniform(-1, 1) * spread * np.sqrt(drop)
            shade = rng.uniform(0.4, 1.4)
            draw.line([(x, y), (x + reach, y + abs(reach) / 2)], (int(30 * shade), int(60 * shade), 25), 4)


def photograph(
    rng: np.random.Generator,
    land: Land,
    position: Doubles,
    angles: Doubles,
    camera: Calibration,
    weather: Weather,
) -> Image:
    """The view at (yaw, pitch, roll), in degrees. The camera needs a `size`."""
    assert camera.size is not None
    pixels = np.stack(np.meshgrid(*map(np.arange, camera.size)), axis=-1).astype(np.float64)
    east, north, up = np.moveaxis(to_rays(camera, pixels) @ rotation_of(angles).T, -1, 0)
    yaw, step = np.radians(angles[0]), 1 / camera.K[0, 0]
    azimuth = (np.arctan2(east, north) - yaw + np.pi) % (2 * np.pi) - np.pi
    tangent = up / np.hypot(east, north)
    azimuths = np.arange(azimuth.min(), azimuth.max() + 2 * step, step)
    distances, heights, highest = sweep(land, position, yaw + azimuths)

    # One sorted list of all the sweeps lets one search find the ground behind every pixel.
    line = np.rint((azimuth - azimuths[0]) / step).astype(int)
    keys = (np.arctan(highest) + 4 * np.arange(len(azimuths))[:, None]).ravel()
    hit = np.searchsorted(keys, (np.arctan(np.minimum(tangent, highest[line, -1] - 1e-9)) + 4 * line).T).T
    above = tangent - np.interp(azimuth, azimuths, highest[:, -1])

    haze = rng.uniform(0.7, 0.9) * np.array([0.93, 0.97, 1.05], np.float32)
    blue = rng.uniform(0, 1) * np.array([0.55, 0.35, 0.05], np.float32) * min(1, weather.visibility / 30_000)
    sky = haze - blue * np.clip(2 * tangent + 0.1, 0, 1).astype(np.float32)[..., None]
    opacity, brightness = _cloud(rng, azimuth, tangent, weather.clouds)
    # Clouds low in the sky are far away, and fade as the ground does.
    faded = np.exp(-3 * 1500 / (np.maximum(tangent, 0) + 0.03) / weather.visibility)
    sky += opacity * faded[..., None] * (brightness - sky)
    clear = np.exp(-3 * distances / weather.visibility).astype(np.float32)[hit % len(distances), None]
    ground = haze + clear * (_ground(rng, land, heights, distances, step, hit) - haze)
    # Ground that is lost in the air shows whatever the sky does.
    solid = np.clip(0.5 - above / step, 0, 1).astype(np.float32)[..., None] * np.minimum(10 * clear, 1)
    view = sky + solid * (ground - sky)
    if weather.low_clouds:
        opacity, brightness = _cloud(rng, azimuth, tangent, weather.low_clouds)
        view += opacity * np.clip(2 - np.abs(above) / 0.03, 0, 1)[..., None] * (brightness - view)

    picture = PIL.Image.fromarray((255 * np.clip(view, 0, 1)).astype(np.uint8))
    _plant(rng, picture, weather.trees)
    blurred = gaussian_filter(np.asarray(picture, np.float32), (0.6, 0.6, 0))
    grain = rng.uniform(1, 3) * rng.standard_normal(blurred.shape, np.float32)
    return Image(np.clip(blurred + grain, 0, 255).astype(np.uint8))
