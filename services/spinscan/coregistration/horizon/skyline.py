"""The line between terrain and sky, all round the camera."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d

from spinscan.coregistration.horizon.terrain import Terrain, height_at, stride
from spinscan.geometry.attitude import DROP
from spinscan.geometry.kernel import Doubles, Floats, kernel
from spinscan.geometry.threads import chunks, parallel_map

_NEAREST = 4.0
"""In cells. A DEM says nothing useful about the outline of the ground at the camera's feet."""
_DEM_ERROR = 0.1
"""In cells."""
_RIDGES_BEYOND = 3
"""The chances that the land past the DEM has to rise into view."""
_RIM = 3.0
"""In cells. A crest this close to the end of the data may be a slope that goes on rising."""


@dataclass(frozen=True)
class Skyline:
    """One entry for each of n equal steps of azimuth, clockwise from grid north. Angles are radians.

    `slope` is the smoothed rise of `elevation` with azimuth. `distance` is level, in metres. `known` is the
    chance that this is the true skyline, and that nothing beyond the DEM stands above it. `error` is
    what to expect of a DEM at that distance.
    """

    elevation: Doubles
    slope: Doubles
    distance: Doubles
    known: Doubles
    error: Doubles

    @property
    def step(self) -> float:
        return 2 * math.pi / len(self.elevation)

    def directions(self) -> Doubles:
        """Unit vectors (n, 3): east, north, up."""
        azimuth, level = np.arange(len(self.elevation)) * self.step, np.cos(self.elevation)
        return np.column_stack([np.sin(azimuth) * level, np.cos(azimuth) * level, np.sin(self.elevation)])


@kernel
def _march(
    heights: Floats, T: Doubles, eye: float, top: float, cell: float, azimuths: Doubles, found: Doubles
) -> None:
    """For each azimuth: the crest's tangent and distance, and where the data behind it end."""
    for index in range(len(azimuths)):
        east, north = math.sin(azimuths[index]), math.cos(azimuths[index])
        across, down = T[0, 0] * east + T[0, 1] * north, T[1, 0] * east + T[1, 1] * north
        distance = crest = _NEAREST * cell
        tangent, end = -1e3, 0.0
        while True:
            column, row = T[0, 2] + distance * across, T[1, 2] + distance * down
            inside = 0 <= column < heights.shape[1] - 1 and 0 <= row < heights.shape[0] - 1
            sight = eye + distance * (tangent + DROP * distance)
            if not inside or (sight > top and tangent + 2 * DROP * distance > 0):
                break
            height = height_at(heights, column, row)
            if height > sight:
                tangent, crest, end = (height - eye) / distance - DROP * distance, distance, 0.0
            elif height != height and end == 0:
                end = distance
            distance += stride(cell, distance, sight - height)
        found[index, 0], found[index, 1] = tangent, crest
        found[index, 2] = end if end > 0 else math.inf if inside else distance


def render_skyline(terrain: Terrain, pixel: float, sector: tuple[float, float] = (0, math.pi)) -> Skyline:
    """`pixel` is the angle that the photograph resolves. Beyond `sector`, an azimuth and the angle
    to either side of it, the skyline is left unknown."""
    count = int(np.clip(2 * math.pi / pixel, 3600, 72_000))
    step = 2 * math.pi / count
    wanted = np.flatnonzero(np.cos(np.arange(count) * step - sector[0]) >= math.cos(min(sector[1], math.pi)))
    azimuths, found = np.asarray(wanted * step, np.float64), np.empty((len(wanted), 3))
    eye, cell = terrain.position[2], terrain.cell
    parallel_map(
        lambda part: _march(
            terrain.heights, terrain.T_pixel_local, eye, terrain.levels[-1], cell, azimuths[part], found[part]
        ),
        chunks(len(wanted), 512),
    )
    crests = np.tile([0, cell, 0], (count, 1))
    crests[wanted] = found
    tangent, distance, end = crests.T
    # Past the end of the data the line of sight is lowest here. Land like the DEM's may stand above it.
    lowest_at = np.maximum(np.minimum(end, 1e7), -tangent / (2 * DROP))
    clearance = eye + lowest_at * (tangent + DROP * lowest_at)
    known = (np.searchsorted(terrain.levels, clearance) / len(terrain.levels)) ** _RIDGES_BEYOND
    known[end - distance < _RIM * cell] = 0
    known *= np.clip(distance / (_NEAREST * cell) - 1, 0, 1)
    elevation = np.arctan(tangent)
    slope = gaussian_filter1d(elevation, 2.0, order=1, mode="wrap") / step
    return Skyline(elevation, slope, distance.copy(), known, _DEM_ERROR * cell / distance)
