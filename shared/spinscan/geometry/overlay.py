"""A picture of a scan with posed models drawn over it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from scipy import ndimage

from spinscan.formats.types import Mesh
from spinscan.geometry.kernel import Doubles, Flags
from spinscan.geometry.rendering import render_depth, triangle_normals
from spinscan.geometry.transforms import apply
from spinscan.schemas.drawing import colour_of, label_of

Label = tuple[tuple[float, float], str]
_LIGHT = np.array([0.35, 0.55, 0.76])
_PIXELS = 1280
_DASH = 7
_MOST_LABELS = 40


class Posed(NamedTuple):
    """`number` counts from 1, and picks the colour."""

    number: int
    name: str
    mesh: Mesh
    pose: Doubles
    confidence: float
    doubtful: bool = False

    @property
    def label(self) -> str:
        return label_of(self.name, self.confidence, self.doubtful)

    @property
    def vertices(self) -> Doubles:
        return apply(self.pose, self.mesh.vertices)


def _shade(normals: Doubles) -> Doubles:
    brightness: Doubles = 0.25 + 0.75 * np.abs(normals @ _LIGHT) / np.linalg.norm(normals, axis=-1)
    return np.nan_to_num(brightness, nan=0.1)[..., None]


def dashed(line: Flags) -> Flags:
    """How a doubtful object's outline is drawn."""
    rows, columns = np.ogrid[: line.shape[0], : line.shape[1]]
    dashes: Flags = line & ((rows // _DASH + columns // _DASH) % 2 == 0)
    return dashes


def _window(vertices: Doubles, K: Doubles, shape: tuple[int, ...]) -> tuple[slice, slice]:
    """The rows and columns that a mesh may cover. A survey has hundreds, each in a small part."""
    seen = vertices[vertices[:, 2] > 0] @ K.T
    pixels = seen[:, 1::-1] / seen[:, 2:]
    low = np.clip(pixels.min(axis=0, initial=np.inf) - 4, 0, shape[:2]).astype(int)
    high = np.clip(pixels.max(axis=0, initial=-np.inf) + 5, low, shape[:2]).astype(int)
    return slice(low[0], high[0]), slice(low[1], high[1])


def _paint(picture: NDArray[Any], z: NDArray[Any], K: Doubles, model: Posed) -> Label | None:
    vertices, triangles, colour = model.vertices, model.mesh.triangles, np.array(colour_of(model.number))
    rows, columns = window = _window(vertices, K, z.shape)
    picture, z, K = picture[window], z[window], K - np.outer((columns.start, rows.start, 0), (0, 0, 1))
    drawn, hit = render_depth(vertices, triangles, K, z.shape)
    if not (shown := hit >= 0).any():
        return None
    outline = ndimage.binary_dilation(shown, iterations=2) & ~ndimage.binary_fill_holes(shown)
    picture[dashed(outline) if model.doubtful else outline] = colour
    lit = colour * _shade(triangle_normals(vertices, triangles)[hit[shown]])
    hidden = z[shown] < drawn[shown] - 0.08 * np.ptp(vertices, axis=0).max()
    opacity = np.where(hidden, 0.2, 0.8) * (0.3 if model.doubtful else 1)
    picture[shown] += opacity[:, None] * (lit - picture[shown])
    down, right = np.nonzero(shown)
    return (columns.start + right.mean(), rows.start + down.min() - 14), model.label


def draw_overlay(depth: NDArray[Any], K: Doubles, models: Sequence[Posed]) -> Image.Image:
    """The scan in grey and each model in colour, faint where it is hidden. `depth` is in the models' unit."""
    z, zoom = np.where(depth > 0, depth, np.nan), max(round(_PIXELS / max(depth.shape)), 1)
    down, right = np.gradient(np.log(z))
    # At a rim the slope is unknown, and a lone return must still show.
    slopes = np.nan_to_num(np.dstack([-right * K[0, 0], -down * K[1, 1]]))
    shading = _shade(np.dstack([slopes, z / z]))
    picture = np.kron(215 * shading, np.ones((zoom, zoom, 3)))
    z = np.kron(z, np.ones((zoom, zoom)))
    zoomed = np.array([[zoom, 0, (zoom - 1) / 2], [0, zoom, (zoom - 1) / 2], [0, 0, 1]]) @ K
    labels = [_paint(picture, z, zoomed, model) for model in models[::-1]][::-1]  # the surest on top
    return labelled(Image.fromarray(picture.astype(np.uint8)), list(filter(None, labels)))


def labelled(image: Image.Image, labels: Sequence[Label]) -> Image.Image:
    """The image, with each text written near its place. One that would cover an earlier one is left out."""
    pen, taken = ImageDraw.Draw(image), np.zeros(image.size[::-1], bool)
    for (x, y), label in labels[:_MOST_LABELS]:
        half = min(pen.textlength(label, font_size=20), image.width) / 2
        x = min(max(x, half + 4), image.width - half - 4)
        for line in np.clip(y + np.array([0, -22, 22]), 12, image.height - 12):
            box = taken[max(int(line) - 10, 0) : int(line) + 10, max(int(x - half), 0) : int(x + half)]
            if not box.any():
                box[:] = True
                pen.text(
                    (x, line), label, "white", anchor="mm", font_size=20, stroke_width=3, stroke_fill="black"
                )
                break
    return image


def sheet(pictures: Sequence[Image.Image], columns: int = 2) -> Image.Image:
    """Pictures in rows, each in a cell as large as the largest."""
    width, height = (max(sides) for sides in zip(*(picture.size for picture in pictures), strict=True))
    whole = Image.new("RGB", (min(len(pictures), columns) * width, -(-len(pictures) // columns) * height))
    for index, picture in enumerate(pictures):
        whole.paste(picture, (index % columns * width, index // columns * height))
    return whole
