"""A colour or thermal image, and how a hypothesis's predicted edges fall on it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from spinscan.coregistration.multisensor.edge_field import edge_field, score_shifts, seek_edges
from spinscan.coregistration.multisensor.hypothesis import Hypothesis
from spinscan.coregistration.multisensor.prediction import Edges, predict_edges
from spinscan.formats.types import Calibration, Image
from spinscan.geometry.kernel import Doubles, Flags, Floats, kernel
from spinscan.geometry.lens import to_pixels
from spinscan.geometry.range_image import RangeImage, pixel_of
from spinscan.geometry.transforms import apply, rigid
from spinscan.geometry.vectors import row
from spinscan.schemas.coregister import ImageKind

_REACH, _LEAST_REACH = 0.025, 12
"""The largest offset that is sought: a share of the image's diagonal, or so many pixels."""
_WORKING_SIZE = 150
"""An image is shrunk until objects are about this many pixels across."""
_INDEPENDENT = 4.0
"""Responses this many pixels apart along an edge count as separate evidence."""
_LEAST_POINTS = 12


class Photo(NamedTuple):
    """An image as a caller gives it."""

    name: str
    kind: ImageKind
    image: Image
    camera: Calibration


@dataclass(frozen=True)
class View:
    """The part of a photo around the hypotheses, as an edge field. `camera` maps the centred scene to the
    field's pixels, which are `shrink` of the photo's wide. Offsets up to `reach` of them are sought."""

    name: str
    field: Floats
    camera: Calibration
    shrink: int
    reach: int
    sun: Doubles
    occluders: RangeImage

    def prior(self) -> Floats:
        """The log odds of each offset before looking."""
        shifts = np.linspace(-2, 2, 2 * self.reach + 1, dtype=np.float32) ** 2
        return -(shifts + shifts[:, None]) / 2


class Projection(NamedTuple):
    """Edge points in the stack and in the field. Moving one by a vector moves it along its `normal` by
    that vector's dot product with its `gradient`. `weights` sum to the amount of separate evidence."""

    points: Doubles
    gradients: Doubles
    places: Doubles
    normals: Doubles
    weights: Doubles


def open_view(
    photo: Photo, origin: Doubles, sun: Doubles, occluders: RangeImage, hypotheses: Sequence[Hypothesis]
) -> View | None:
    """None if no hypothesis lies in the photo."""
    to_camera = photo.camera.T_camera_scene @ rigid(shift=origin)
    centres = apply(to_camera, np.array([each.centre for each in hypotheses]))
    radii = np.array([each.target.stack.radius * each.target.step for each in hypotheses])
    ahead = centres[:, 2] > radii / 2
    size = np.array(photo.image.pixels.shape[1::-1])
    places, spans = (
        to_pixels(photo.camera, centres[ahead]),
        photo.camera.K[0, 0] * (radii / centres[:, 2])[ahead, None],
    )
    shown = ((places + spans > 0) & (places - spans < size)).all(axis=1)
    if not shown.any():
        return None
    shrink = max(round(2 * float(np.median(spans[shown])) / _WORKING_SIZE), 1)
    reach = max(_REACH * math.hypot(*size), _LEAST_REACH)
    margins = 1.3 * spans[shown] + reach + 8 * shrink
    left, top = np.maximum((places[shown] - margins).min(axis=0), 0).astype(int)
    right, bottom = np.minimum((places[shown] + margins).max(axis=0), size).astype(int)
    if min(right - left, bottom - top) < 8 * shrink:
        return None
    middle = (shrink - 1) / 2
    crop = np.array([[1, 0, -left - middle], [0, 1, -top - middle], [0, 0, shrink]]) / shrink
    camera = Calibration(crop @ photo.camera.K, photo.camera.distortion, to_camera)
    field = edge_field(photo.image.pixels[top:bottom, left:right], shrink)
    return View(
        photo.name, field, camera, shrink, math.ceil(reach / shrink), sun * (photo.kind == "color"), occluders
    )


@kernel
def _unhidden(image: RangeImage, points: Doubles, slack: float) -> Flags:
    clear = np.empty(len(points), np.bool_)
    for i in range(len(points)):
        y, x, distance = pixel_of(image, row(points, i))
        clear[i] = image.ranges[y, x] > distance - slack - 3 * image.pixel * distance
    return clear


def _to_scene(hypothesis: Hypothesis) -> Doubles:
    to_scene = np.linalg.inv(hypothesis.pose).astype(np.float64)
    to_scene[:3] *= hypothesis.target.step
    return to_scene


def visible_edges(view: View, hypothesis: Hypothesis) -> Edges:
    """The model's edges from the camera, less those that the range data show to be hidden."""
    target, to_scene = hypothesis.target, _to_scene(hypothesis)
    eye = np.linalg.inv(view.camera.T_camera_scene @ to_scene)[:3, 3].astype(np.float64)
    *arrays, spacing = predict_edges(
        target.stack.skin, target.stack.radius, eye, hypothesis.pose[:3, :3] @ view.sun
    )
    clear = _unhidden(view.occluders, apply(to_scene, arrays[0]), 2.5 * target.step)
    return Edges(arrays[0][clear], arrays[1][clear], arrays[2][clear], spacing)


def project(view: View, hypothesis: Hypothesis, edges: Edges, offset: Doubles) -> Projection | None:
    """None if too little of the model is in the picture."""
    to_camera = view.camera.T_camera_scene @ _to_scene(hypothesis)
    ahead = to_camera[2, :3] / hypothesis.target.step
    along = edges.across @ np.cross(np.eye(3), ahead)
    points = apply(
        to_camera, np.stack([edges.points, edges.points + 0.1 * edges.across, edges.points + 0.1 * along])
    )
    places, outward, onward = to_pixels(view.camera, points)
    shown = (points[0, :, 2] > 0) & (
        (places + offset > 1) & (places + offset < np.subtract(view.field.shape[:0:-1], 2))
    ).all(axis=1)
    if np.count_nonzero(shown) < _LEAST_POINTS:
        return None
    tangents, across = (onward - places)[shown], (outward - places)[shown]
    lengths = np.hypot(*tangents.T) + 1e-12
    normals = tangents[:, ::-1] * (1, -1) / lengths[:, None]
    gradients = edges.across[shown] * (10 * (across * normals).sum(axis=1))[:, None]
    weights = edges.strengths[shown] * np.minimum(10 * lengths * edges.spacing / _INDEPENDENT, 1)
    return Projection(edges.points[shown], gradients, places[shown] + offset, normals, weights)


def shift_scores(view: View, hypothesis: Hypothesis) -> Floats:
    """How well the edges fit under each offset; the middle is none."""
    scores = np.zeros((2 * view.reach + 1,) * 2, np.float32)
    if seen := project(view, hypothesis, visible_edges(view, hypothesis), np.zeros(2)):
        score_shifts(view.field, seen.places, seen.normals, seen.weights, scores)
    return scores


def best_offsets(views: Sequence[View], voters: Sequence[Sequence[Floats]]) -> Doubles:
    """For each image, the offset that suits all the voters best. Each gives its `shift_scores` by image."""
    offsets = np.empty((len(views), 2))
    for k, view in enumerate(views):
        scores = np.sum([shifts[k] for shifts in voters], axis=0) + view.prior()
        offsets[k] = np.subtract(np.unravel_index(scores.argmax(), scores.shape)[::-1], view.reach)
    return offsets


class EdgeFit(NamedTuple):
    """`amount` is the separate evidence on offer, `mean` the response, and `lead` how far that stands out
    from the responses at other offsets, in deviations. `gap` is the longest stretch that is not found."""

    amount: float
    mean: float
    lead: float
    omission: float
    gap: float
    residual: float
    points: int


def measure_edges(view: View, hypothesis: Hypothesis, offset: Doubles) -> EdgeFit | None:
    seen = project(view, hypothesis, visible_edges(view, hypothesis), offset)
    if seen is None:
        return None
    distances, ridges, responses = seek_edges(view.field, seen.places, seen.normals, 1)
    elsewhere, amount = np.zeros((25, 25), np.float32), float(seen.weights.sum())
    score_shifts(view.field, seen.places, seen.normals, seen.weights, elsewhere)
    total, found = float(responses @ seen.weights), ridges > 0.25
    cells = np.unique(np.floor(seen.points / 3) @ (1, 100, 10_000), return_inverse=True)[1]
    return EdgeFit(
        amount=amount,
        mean=total / amount,
        lead=(total - float(elsewhere.mean())) / (float(elsewhere.std()) + 0.5),
        omission=float(seen.weights @ ~found) / amount,
        gap=float(np.bincount(cells, seen.weights * (0.25 - responses)).max()),
        residual=math.sqrt(np.mean(distances[found] ** 2)) * view.shrink if found.any() else math.nan,
        points=len(found),
    )
