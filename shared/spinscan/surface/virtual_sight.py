"""For a scan with no viewpoint: the view of each posed model from the side on which it is best scanned.

A surface that is missing from that side, with points behind it, tells against the model much as free
space does. The networks learn how much less it proves.
"""

import numpy as np

from spinscan.geometry.closest import Surface, sample_near
from spinscan.geometry.kernel import Doubles, Floats, Ints, kernel
from spinscan.geometry.neighbours import Grid, ball
from spinscan.geometry.range_image import RangeImage, map_all, splat
from spinscan.geometry.vectors import dot, move, move_back, put, row, tangents, times
from spinscan.surface.sight import Sight, tally_view

_DISTANCE = 500.0
_MARGIN = 4.0


@kernel
def tally_virtual_sight(
    scan: tuple[Grid, Floats, float],
    surface: Surface,
    patch_of: Ints,
    radius: float,
    poses: Doubles,
    views: tuple[Doubles, Doubles],
    tallies: Floats,
) -> None:
    """`scan` is a grid, its points and the tolerance. `views` holds, for each pose, the direction to the
    camera in the model's frame, and the width of a pixel."""
    (grid, points, tolerance), (directions, pixels) = scan, views
    found, near = np.empty(65536, np.int32), np.empty((65536, 3), np.float32)
    frame, same = np.zeros((4, 4)), np.zeros((4, 4))
    same[0, 0] = same[1, 1] = same[2, 2] = 1
    frame[2, 3] = _DISTANCE
    for k in range(len(poses)):
        forward, count = times(row(directions, k), -1.0), 0
        for i in found[: ball(grid, move_back(poses[k], (0.0, 0.0, 0.0)), radius + _MARGIN, found)]:
            p = move(poses[k], row(points, i))
            put(near, count, p)
            # What hides the model from this side did not hide it from every side.
            count += dot(p, forward) > 0 or sample_near(surface, p) >= 0
        right, down = tangents(forward)
        for axis, vector in enumerate((right, down, forward)):
            put(frame, axis, vector)
        side, pixel = 2 * int(1.15 * (radius + _MARGIN) / pixels[k]) + 8, pixels[k] / _DISTANCE
        nearest, ranges = np.full((side, side), -1, np.int32), np.full((side, side), np.inf, np.float32)
        image = RangeImage(frame, pixel, (-side / 2 * pixel, -side / 2 * pixel), nearest, ranges, near)
        mapped = np.empty((3, count), np.float32)
        map_all(frame, near[:count], mapped)
        splat(mapped, image)
        tally_view(Sight(image, 1.0, tolerance), surface, patch_of, radius, same, 0.0, tallies[k])
