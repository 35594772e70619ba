"""The range returns that lie where a model's colour classifier responds."""

from collections.abc import Mapping, Sequence

from spinscan.coregistration.colour.table import Table
from spinscan.coregistration.colour.windows import regions
from spinscan.coregistration.multisensor.optical import Photo
from spinscan.geometry.kernel import Doubles, Floats
from spinscan.geometry.lens import to_pixels
from spinscan.geometry.transforms import apply


def favoured_points(
    points: Floats, origin: Doubles, photos: Sequence[Photo], tables: Mapping[str, Table]
) -> dict[str, list[Floats]]:
    """For each model that has a table, the points in each of its regions."""
    favoured: dict[str, list[Floats]] = {name: [] for name in tables}
    for photo in photos:
        if tables and photo.kind == "color" and photo.image.pixels.ndim == 3:
            seen = apply(photo.camera.T_camera_scene, points + origin)
            ahead = seen[:, 2] > 0
            x, y = to_pixels(photo.camera, seen[ahead]).T
            shown = points[ahead]
            for name, table in tables.items():
                for left, top, right, bottom, _ in regions(photo.image, table):
                    favoured[name].append(shown[(x >= left) & (x < right) & (y >= top) & (y < bottom)])
    return favoured
