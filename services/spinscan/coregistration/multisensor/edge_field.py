"""An image's edges, as a field that scores a predicted edge whichever side of it is brighter.

Each pixel holds its gradient's direction at double the angle, so that opposite gradients agree, and
crossing ones cancel. Its length saturates, so that one glaring edge cannot outvote many faint ones.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spinscan.geometry.kernel import Doubles, Floats, inner, kernel


@kernel
def _tensors(planes: Floats, field: Floats) -> None:
    for plane in planes:
        for y in range(1, len(plane) - 1):
            above, here, below = plane[y - 1], plane[y], plane[y + 1]
            cosines, sines = field[0, y, 1:], field[1, y, 1:]
            for x in range(len(here) - 2):
                rising, falling = above[x + 2] - below[x], below[x + 2] - above[x]
                dx = rising + falling + np.float32(3) * (here[x + 2] - here[x])
                dy = falling - rising + np.float32(3) * (below[x + 1] - above[x + 1])
                cosines[x] += dx * dx - dy * dy
                sines[x] += np.float32(2) * dx * dy


def _softened(planes: Floats) -> Floats:
    """A 3 x 3 binomial blur, up to a factor of 16, of all but the border."""
    rows = planes[:, :-1] + planes[:, 1:]
    rows = rows[:, :-1] + rows[:, 1:]
    columns = rows[..., :-1] + rows[..., 1:]
    blurred: Floats = planes * np.float32(16)
    np.add(columns[..., :-1], columns[..., 1:], out=blurred[:, 1:-1, 1:-1])
    return blurred


def edge_field(pixels: NDArray[Any], shrink: int = 1) -> Floats:
    """The field (2, rows, columns) of a grey or colour image, after averaging blocks of `shrink` pixels."""
    rows, columns = pixels.shape[0] // shrink, pixels.shape[1] // shrink
    channels = np.moveaxis(np.atleast_3d(pixels[: rows * shrink, : columns * shrink]), 2, 0)
    planes = np.nan_to_num(np.ascontiguousarray(channels, np.float32), copy=False, posinf=0, neginf=0)
    if shrink > 1:
        planes = planes.reshape(-1, rows, shrink, columns, shrink).sum(axis=2).sum(axis=3)
    field = np.zeros((2, rows, columns), np.float32)
    _tensors(_softened(planes), field)
    energy = np.hypot(*field)
    strength = np.sqrt(energy)
    noise = np.median(strength[::3, ::3]) + 0.1 * strength[::3, ::3].mean() + 1e-20
    field *= strength / ((strength + np.float32(2 * noise)) * (energy + np.float32(1e-20)))
    return field


@inner
def _doubled(normal: Doubles) -> tuple[float, float]:
    return normal[0] ** 2 - normal[1] ** 2, 2 * normal[0] * normal[1]


@kernel
def score_shifts(field: Floats, places: Doubles, normals: Doubles, weights: Doubles, scores: Floats) -> None:
    """Add up the response to edge points (x, y) under each shift; the middle of `scores` is no shift."""
    reach = len(scores) // 2
    for i in range(len(places)):
        doubled = _doubled(normals[i])
        cosine, sine = np.float32(doubled[0] * weights[i]), np.float32(doubled[1] * weights[i])
        left, top = round(places[i, 0]) - reach, round(places[i, 1]) - reach
        first, end = max(-left, 0), min(len(scores), field.shape[2] - left)
        for y in range(max(-top, 0), min(len(scores), field.shape[1] - top)):
            out, a, b = (
                scores[y, first:],
                field[0, top + y, left + first :],
                field[1, top + y, left + first :],
            )
            for x in range(end - first):
                out[x] += cosine * a[x] + sine * b[x]


@inner
def _response(field: Floats, x: float, y: float, cosine: float, sine: float) -> float:
    if not (0 <= x < field.shape[2] - 1 and 0 <= y < field.shape[1] - 1):
        return 0.0
    total = 0.0
    for b in range(int(y), int(y) + 2):
        for a in range(int(x), int(x) + 2):
            total += (1 - abs(x - a)) * (1 - abs(y - b)) * (cosine * field[0, b, a] + sine * field[1, b, a])
    return total


@kernel
def seek_edges(field: Floats, places: Doubles, normals: Doubles, reach: int) -> Doubles:
    """For each edge point: how far along its normal the best ridge of response within `reach` lies,
    that ridge's response (zero if there is none), and the response at the point itself."""
    found, line = np.zeros((3, len(places))), np.empty(2 * reach + 3)
    for i in range(len(places)):
        cosine, sine = _doubled(normals[i])
        for k in range(len(line)):
            x, y = (
                places[i, 0] + (k - reach - 1) * normals[i, 0],
                places[i, 1] + (k - reach - 1) * normals[i, 1],
            )
            line[k] = _response(field, x, y, cosine, sine)
        best, found[2, i] = 0.0, line[reach + 1]
        for k in range(1, len(line) - 1):
            bend = 2 * line[k] - line[k - 1] - line[k + 1]
            value = line[k] * math.exp(-(((k - reach - 1) / (reach + 1)) ** 2))
            if line[k] >= max(line[k - 1], line[k + 1]) and bend > 0 and value > best:
                best, found[0, i], found[1, i] = (
                    value,
                    k - reach - 1 + (line[k + 1] - line[k - 1]) / (2 * bend),
                    line[k],
                )
    return found
