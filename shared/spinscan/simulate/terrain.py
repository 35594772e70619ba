"""Made-up mountains, places to stand in them, and the DEM that a survey of them would give."""

from dataclasses import dataclass

import numpy as np
from scipy import fft
from scipy.ndimage import gaussian_filter, map_coordinates

from spinscan.formats.types import Dem
from spinscan.geometry.kernel import Doubles, Floats


@dataclass(frozen=True)
class Land:
    """A square of heights, indexed [north, east], that repeats without end. `cell` is in metres."""

    heights: Floats
    cell: float

    def height_at(self, east: Doubles, north: Doubles) -> Floats:
        return sample(self.heights, north / self.cell, east / self.cell)


def sample(tile: Floats, rows: Doubles, columns: Doubles) -> Floats:
    """Bilinear values of a square tile that repeats."""
    closed = np.pad(tile, (0, 1), mode="wrap")
    return np.asarray(map_coordinates(closed, [rows % len(tile), columns % len(tile)], order=1))


def noise(rng: np.random.Generator, side: int, longest: float, shortest: float, decay: float = 1.0) -> Floats:
    """A tile with unit variance and these wavelengths, in cells. With `decay` 1 all octaves are equal."""
    waves = np.hypot(fft.fftfreq(side)[:, None], fft.rfftfreq(side)).astype(np.float32)
    band = (waves >= 1 / longest) & (waves <= 1 / shortest)
    spectrum = np.zeros(waves.shape, np.complex64)
    spectrum[band] = rng.normal(size=(band.sum(), 2)) @ [1, 1j] / waves[band] ** decay
    tile = fft.irfft2(spectrum, (side, side))
    return np.asarray(tile / tile.std())


def mountains(rng: np.random.Generator, relief: float, side: int = 1024, cell: float = 40.0) -> Land:
    """Sharp ridges with about `relief` metres between valleys and summits."""
    heights = 0.5 * noise(rng, side, 40_000 / cell, 8000 / cell)
    for octave in range(4):
        longest = 14_000 / cell / 2.5**octave
        heights -= np.abs(noise(rng, side, longest, longest / 2.5)) / 2.7**octave
    heights += 0.012 * noise(rng, side, 9, 2, 1.5)
    low, high = np.percentile(heights, [1, 99])
    return Land(((heights - low) * relief / (high - low) + 500).astype(np.float32), cell)


def viewpoint(rng: np.random.Generator, land: Land) -> Doubles:
    """2 to 30 m above the highest ground in a random patch 600 m wide."""
    east, north = (rng.uniform(0, len(land.heights) * land.cell, 2) + rng.uniform(0, 600, (200, 2))).T
    heights = land.height_at(east, north)
    top = heights.argmax()
    return np.array([east[top], north[top], heights[top] + rng.uniform(2, 30)])


def survey(
    rng: np.random.Generator, land: Land, centre: Doubles, error: float, side: int | None = None
) -> Dem:
    """A DEM `side` cells wide. It rounds off the crests, and errs by `error` metres in patches."""
    whole = len(land.heights)
    side = side or whole
    measured = gaussian_filter(land.heights, 0.4 + error / 15, mode="wrap") + error * noise(rng, whole, 32, 3)
    west, south = (centre[:2] / land.cell).astype(int) - side // 2
    rows, columns = (south + np.arange(side)[::-1]) % whole, (west + np.arange(side)) % whole
    T_map_pixel = np.diag([land.cell, land.cell, 1]) @ [[1, 0, west], [0, -1, south + side - 1], [0, 0, 1]]
    return Dem(measured[np.ix_(rows, columns)].astype(np.float32), T_map_pixel)
