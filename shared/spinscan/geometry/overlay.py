"""A picture of a scan with posed models drawn over it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from scipy import ndimage

from spinscan.formats.types import Mesh
from spinscan.geometry.kernel import Doubles
from spinscan.geometry.rendering import render_depth, triangle_normals
from spinscan.geometry.transforms import apply, rigid

COLOURS = np.array(
    [(230, 159, 0), (86, 180, 233), (0, 170, 125), (240, 228, 66), (213, 94, 0), (204, 121, 167)]
)
_LIGHT = np.array([0.35, 0.55, 0.76])
_ZOOM = 2


class Posed(NamedTuple):
    label: str
    mesh: Mesh
    pose: Doubles


def _shade(normals: Doubles) -> Doubles:
    brightness: Doubles = 0.25 + 0.75 * np.abs(normals @ _LIGHT) / np.linalg.norm(normals, axis=-1)
    return np.nan_to_num(brightness, nan=0.1)[..., None]


def draw_overlay(depth: NDArray[Any], K: Doubles, models: Sequence[Posed]) -> Image.Image:
    """The scan in grey and each model in colour, faint where it is hidden. `depth` is in the models' unit."""
    z = np.where(depth > 0, depth, np.nan)
    down, right = np.gradient(np.log(z))
    shading = _shade(np.dstack([-right * K[0, 0], -down * K[1, 1], np.ones_like(z)]))
    picture = np.kron(215 * shading, np.ones((_ZOOM, _ZOOM, 3)))
    z = np.kron(z, np.ones((_ZOOM, _ZOOM)))
    zoomed = np.array([[_ZOOM, 0, (_ZOOM - 1) / 2], [0, _ZOOM, (_ZOOM - 1) / 2], [0, 0, 1]]) @ K
    labels = []
    for number, (label, mesh, pose) in enumerate(models):
        vertices = apply(pose, mesh.vertices)
        drawn, hit = render_depth(vertices, mesh.triangles, zoomed, picture.shape[:2])
        shown = hit >= 0
        if shown.any():
            colour = COLOURS[number % len(COLOURS)] * _shade(
                triangle_normals(vertices, mesh.triangles)[hit[shown]]
            )
            hidden = z[shown] < drawn[shown] - 0.08 * np.ptp(vertices, axis=0).max()
            picture[shown] += np.where(hidden, 0.15, 0.8)[:, None] * (colour - picture[shown])
            rows, columns = np.nonzero(shown)
            labels.append(((columns.mean(), rows.min() - 10), label))
    return labelled(Image.fromarray(picture.astype(np.uint8)), labels)


def labelled(image: Image.Image, labels: Sequence[tuple[tuple[float, float], str]]) -> Image.Image:
    """The image, with each text written about its place."""
    pen = ImageDraw.Draw(image)
    for place, label in labels:
        pen.text(place, label, "white", anchor="mm", font_size=20, stroke_width=3, stroke_fill="black")
    return image


def draw_from_above(points: Doubles, models: Sequence[Posed], pixels: int = 600) -> Image.Image:
    """`draw_overlay` for a survey, with poses in its own frame."""
    low, high = np.quantile(points[:: 1 + len(points) // 20_000], [0.001, 0.999], axis=0)
    width, rotation = float((high - low)[:2].max()), np.diag([1.0, -1, -1])
    camera = rigid(rotation, (0, 0, 20 * width) - rotation @ (low + high) / 2)
    K = np.array([[20 * pixels, 0, pixels / 2], [0, 20 * pixels, pixels / 2], [0, 0, 1]])
    seen = apply(camera, points) @ K.T
    x, y = np.clip(np.rint(seen[:, :2] / seen[:, 2:]), 0, pixels - 1).astype(int).T
    depth = np.full((pixels, pixels), np.inf)
    np.minimum.at(depth, (y, x), seen[:, 2])
    depth = np.where(np.isinf(depth), ndimage.minimum_filter(depth, 3), depth)
    in_camera = [model._replace(pose=camera @ model.pose) for model in models]
    return draw_overlay(ndimage.median_filter(np.nan_to_num(depth, posinf=0), 3), K, in_camera)
