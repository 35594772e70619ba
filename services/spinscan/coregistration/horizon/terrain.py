"""A DEM as seen from one place, and rays cast over it."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import map_coordinates

from spinscan.formats.types import Dem
from spinscan.geometry.attitude import DROP
from spinscan.geometry.kernel import Doubles, Floats, inner, kernel
from spinscan.schemas.problems import InputError

_EYE_HEIGHT = 2.0
_HEIGHT_ERROR = 50.0
"""How far under a DEM, in metres, an honest position may lie: satellite fixes and DEMs both err."""


@dataclass(frozen=True)
class Terrain:
    """`T_pixel_local` (2, 3) takes metres east and north of the camera to (column, row).

    `position` is the camera's, in the DEM's frame; `cell` is in metres; `levels` are percentiles of height.
    """

    heights: Floats
    T_pixel_local: Doubles
    position: Doubles
    metres_per_unit: float
    cell: float
    levels: Doubles
    notes: tuple[str, ...]

    def over_ground(self, offset: Doubles) -> Doubles:
        """An offset in metres from the camera, lifted if it would end under the ground."""
        ground = _ground_at(self.heights, self.T_pixel_local @ (*offset[:2], 1))
        return np.array([*offset[:2], np.fmax(offset[2], ground + _EYE_HEIGHT - self.position[2])])

    def moved(self, offset: Doubles) -> "Terrain":
        """The same land, from a camera that is some metres further east, north and up."""
        T = np.column_stack([self.T_pixel_local[:, :2], self.T_pixel_local @ (*offset[:2], 1)])
        position = self.position + offset / (self.metres_per_unit, self.metres_per_unit, 1)
        return replace(self, T_pixel_local=T, position=position)


@inner
def height_at(heights: Floats, column: float, row: float) -> float:
    if not (0 <= column < heights.shape[1] - 1 and 0 <= row < heights.shape[0] - 1):
        return math.nan
    i, j = int(column), int(row)
    u, v = column - i, row - j
    upper = heights[j, i] * (1 - u) + heights[j, i + 1] * u
    lower = heights[j + 1, i] * (1 - u) + heights[j + 1, i + 1] * u
    return float(upper * (1 - v) + lower * v)


@inner
def stride(cell: float, distance: float, clearance: float) -> float:
    """Short where a ray grazes the ground, but no finer than a camera resolves. `clearance` may be NaN."""
    step = 2 * cell if clearance > 4 * cell else clearance / 2 if clearance > 0.4 * cell else 0.2 * cell
    return max(step, 5e-4 * distance)


def _ground_at(heights: Floats, pixel: Doubles) -> float:
    return float(map_coordinates(heights, pixel[::-1, None], order=1, mode="nearest")[0])


def _check_inside(dem: Dem, position: Doubles, pixel: Doubles) -> None:
    size = np.array(dem.heights.shape[::-1])
    if ((pixel >= -0.5) & (pixel <= size - 0.5)).all():
        return
    corners = np.array([(i, j, 1) for i in (0, size[0] - 1) for j in (0, size[1] - 1)]) @ dem.T_map_pixel.T
    low, high = corners.min(axis=0), corners.max(axis=0)
    raise InputError(
        "position-off-dem",
        f"The position ({position[0]:.10g}, {position[1]:.10g}) is outside the DEM, which spans east "
        f"{low[0]:.0f} to {high[0]:.0f} and north {low[1]:.0f} to {high[1]:.0f}. Give [east, north, height] "
        "in the DEM's coordinates, or a DEM that covers the camera.",
    )


def stand(dem: Dem, position: Doubles) -> Terrain:
    """Puts the camera on the DEM, and lifts it if it is slightly under the ground."""
    T_pixel_map = np.linalg.inv(dem.T_map_pixel)
    pixel = T_pixel_map[:2] @ (*position[:2], 1)
    _check_inside(dem, position, pixel)
    heights = np.require(dem.heights, np.float32, ["C", "W"])
    highest = float(np.fmax.reduce(heights, axis=None))
    if math.isnan(highest):
        raise InputError("empty-dem", "The DEM holds no heights: every cell is marked as no data.")
    sample = heights.ravel()[:: 1 + heights.size // 100_000]
    levels = np.nanpercentile(np.append(sample, highest), np.arange(101)).astype(np.float64)

    T_pixel_local = np.column_stack([T_pixel_map[:2, :2] / dem.metres_per_unit, pixel])
    cell = 1 / math.sqrt(abs(np.linalg.det(T_pixel_local[:, :2])))
    column, row = np.clip(np.rint(pixel).astype(int), 0, np.array(heights.shape[::-1]) - 1)
    ground = _ground_at(heights, pixel)
    around = heights[max(row - 1, 0) : row + 2, max(column - 1, 0) : column + 2]
    notes: tuple[str, ...] = ()
    if position[2] < ground:
        depth = ground - position[2]
        if position[2] < np.nanmin(around) - _HEIGHT_ERROR:
            raise InputError(
                "position-underground",
                f"The height {position[2]:g} m is {depth:.0f} m under the DEM, which is at {ground:.0f} m "
                "there. Give the height in metres above the DEM's datum, not above the ground.",
            )
        notes = (
            f"The position is {depth:.1f} m under the DEM, so it was lifted to {_EYE_HEIGHT:g} m above.",
        )
        position = np.array([*position[:2], ground + _EYE_HEIGHT])
    return Terrain(heights, T_pixel_local, position, dem.metres_per_unit, cell, levels, notes)


@kernel
def _cast(heights: Floats, T: Doubles, eye: float, cell: float, rays: Doubles, ranges: Doubles) -> None:
    for index in range(len(rays)):
        east, north, up = rays[index, 0], rays[index, 1], rays[index, 2]
        across, down = T[0, 0] * east + T[0, 1] * north, T[1, 0] * east + T[1, 1] * north
        length, before, clearance = 0.0, 0.0, math.nan
        while length < 1e6:
            column, row = T[0, 2] + length * across, T[1, 2] + length * down
            if not (-1 < column < heights.shape[1] and -1 < row < heights.shape[0]):
                break
            above = eye + length * up + DROP * length**2 * (1 - up * up) - height_at(heights, column, row)
            if above < 0 and length > 0:
                # NaN, if the ray went under the ground where the DEM has a hole.
                ranges[index] = before + (length - before) * clearance / (clearance - above)
                break
            before, clearance = length, max(above, 0.0) if above == above else above
            length += stride(cell, length, above)


def cast(terrain: Terrain, rays: Doubles) -> tuple[Doubles, Doubles]:
    """The range to the ground along unit rays (n, 3), and the places in the DEM's frame; else NaN."""
    ranges = np.full(len(rays), np.nan)
    _cast(terrain.heights, terrain.T_pixel_local, terrain.position[2], terrain.cell, rays, ranges)
    offsets = rays * ranges[:, None]
    offsets[:, 2] += DROP * (offsets[:, :2] ** 2).sum(axis=1)
    offsets[:, :2] /= terrain.metres_per_unit
    return ranges, terrain.position + offsets
