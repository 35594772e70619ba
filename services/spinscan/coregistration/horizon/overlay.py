"""The DEM's skyline, drawn over a photograph."""

import numpy as np
import PIL.Image
import PIL.ImageDraw
from numpy.typing import ArrayLike

from spinscan.coregistration.horizon.skyline import render_skyline
from spinscan.coregistration.horizon.terrain import stand
from spinscan.coregistration.viewable import viewable
from spinscan.formats.types import Calibration, Dem, Image
from spinscan.geometry.attitude import rotation_of
from spinscan.geometry.lens import to_pixels, to_rays
from spinscan.schemas.horizon import Orientation

_KNOWN, _DOUBTFUL = (255, 30, 30), (255, 200, 0)


def draw_skyline(
    photo: Image, camera: Calibration, dem: Dem, position: ArrayLike, orientation: Orientation
) -> PIL.Image.Image:
    """In red, or in yellow where the DEM may end before the true skyline."""
    picture = viewable(photo)
    skyline = render_skyline(stand(dem, np.array(position, dtype=np.float64)), 1 / camera.K[0, 0])
    rays = skyline.directions() @ rotation_of(orientation.angles)
    # Beyond the corners a distortion's polynomial may fold back into the picture.
    corners = to_rays(camera, np.array([(0, 0), (0, 1), (1, 0), (1, 1)]) * np.array(picture.size, np.float64))
    seen = rays[:, 2] > 0.98 / np.linalg.norm(corners, axis=1).max()
    points = to_pixels(camera, np.where(seen[:, None], rays, 1)).tolist()
    draw, width = PIL.ImageDraw.Draw(picture), max(2, max(picture.size) // 600)
    for at in np.flatnonzero(seen & np.roll(seen, 1)):
        draw.line([*points[at - 1], *points[at]], _KNOWN if skyline.known[at] > 0.5 else _DOUBTFUL, width)
    return picture
