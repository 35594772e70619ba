"""What a sensor should see of a posed model: its surface, and its silhouette and crease edges.

Lengths are in steps, in the stack's frame.
"""

import math
from typing import NamedTuple

import numpy as np

from spinscan.geometry.kernel import Doubles, Ints, inner, kernel
from spinscan.geometry.rendering import rasterise_into
from spinscan.geometry.vectors import Vector, add, dot, put, row, sub, tangents, times, unit
from spinscan.surface.stack import Skin

MARGIN = 6
_EDGE_PIXEL = 0.2
_MOST_EDGES = 200
_CREASE = math.cos(math.radians(40))
_DROP = 0.9


class Picture(NamedTuple):
    """A model through a pinhole at `eye` that looks at its centre. A pixel is `pixel` wide there."""

    eye: Vector
    right: Vector
    down: Vector
    ahead: Vector
    focal: float
    pixel: float
    nearness: Doubles
    hit: Ints


@inner
def on_screen(picture: Picture, p: Vector) -> Vector:
    """Column, row and the inverse of depth; NaN behind the eye."""
    ray, middle = sub(p, picture.eye), (len(picture.hit) - 1) / 2
    nearness = 1 / dot(ray, picture.ahead) if dot(ray, picture.ahead) > 0 else math.nan
    scale = picture.focal * nearness
    return dot(ray, picture.right) * scale + middle, dot(ray, picture.down) * scale + middle, nearness


@inner
def point_at(picture: Picture, x: float, y: float, nearness: float) -> Vector:
    middle = (len(picture.hit) - 1) / 2
    sideways = add(times(picture.right, x - middle), times(picture.down, y - middle))
    return add(picture.eye, times(add(times(sideways, 1 / picture.focal), picture.ahead), 1 / nearness))


@inner
def facing_normal(skin: Skin, triangle: int, picture: Picture) -> Vector:
    normal = row(skin.normals, triangle)
    to_eye = sub(picture.eye, row(skin.vertices, skin.triangles[triangle, 0]))
    return times(normal, math.copysign(1.0, dot(normal, to_eye)))


@kernel
def draw(skin: Skin, radius: float, eye: Vector, pixel: float) -> Picture:
    distance, ahead = math.sqrt(dot(eye, eye)), times(unit(eye), -1.0)
    right, down = tangents(ahead)
    widening = distance / math.sqrt(max(distance**2 - radius**2, distance**2 / 4, 1e-9))
    side = 2 * (int((radius + 0.5) * widening / pixel) + MARGIN)
    nearness, hit = np.zeros((side, side)), np.full((side, side), -1, np.int32)
    picture = Picture(eye, right, down, ahead, distance / pixel, pixel, nearness, hit)
    screen = np.empty((len(skin.vertices), 3))
    for i in range(len(screen)):
        put(screen, i, on_screen(picture, row(skin.vertices, i)))
    rasterise_into(screen, skin.triangles, nearness, hit)
    return picture


@inner
def _parting(skin: Skin, picture: Picture, y: int, x: int, v: int, u: int) -> int:
    """What lies between a pixel of the model and another: nothing (0), a crease (1), or a drop (2)."""
    own, other = picture.hit[y, x], picture.hit[v, u]
    if other == own or other < 0:
        return 2 if other < 0 else 0
    normal = facing_normal(skin, own, picture)
    step = sub(
        point_at(picture, u, v, picture.nearness[v, u]), point_at(picture, x, y, picture.nearness[y, x])
    )
    other_normal = facing_normal(skin, other, picture)
    if dot(step, picture.ahead) > _DROP and max(abs(dot(step, normal)), abs(dot(step, other_normal))) > _DROP:
        return 2
    return int(dot(normal, other_normal) < _CREASE)


@kernel
def _trace(skin: Skin, radius: float, eye: Vector, sun: Vector, edges: Doubles) -> tuple[int, float]:
    picture = draw(skin, radius, eye, _EDGE_PIXEL)
    side, count = len(picture.hit), 0
    found = np.empty((4 * side * side, 5), np.int32)
    for y in range(2, side - 2):
        for x in range(2, side - 2):
            if picture.hit[y, x] >= 0:
                for v, u in ((y, x + 1), (y + 1, x), (y, x - 1), (y - 1, x)):
                    kind = 0
                    if picture.nearness[v, u] < picture.nearness[y, x]:
                        kind = _parting(skin, picture, y, x, v, u)
                    if kind:
                        found[count] = y, x, v, u, kind
                        count += 1
    picks, kept = min(count, len(edges)), 0
    for pick in range(picks):
        # The golden ratio keeps the picks from falling in step with the rows.
        y, x, v, u, kind = found[int((pick + pick * 0.618034 % 1) * count / picks)]
        across = along = 0.0
        for dy in range(-2, 3):
            for dx in range(-2, 3):
                if _parting(skin, picture, y, x, y + dy, x + dx) >= kind:
                    across += dx * math.exp(-(dx * dx + dy * dy) / 4)
                    along += dy * math.exp(-(dx * dx + dy * dy) / 4)
        if across * across + along * along < 4:
            continue
        strength = 1.0 if picture.hit[v, u] < 0 else 0.6 if kind == 2 else 0.4
        if kind == 1 and dot(sun, sun) > 0:
            one, other = (
                facing_normal(skin, picture.hit[y, x], picture),
                facing_normal(skin, picture.hit[v, u], picture),
            )
            strength = 0.15 + 0.85 * abs(max(dot(one, sun), 0.0) - max(dot(other, sun), 0.0))
        put(edges[kept], 0, point_at(picture, (x + u) / 2, (y + v) / 2, picture.nearness[y, x]))
        put(edges[kept], 1, unit(add(times(picture.right, across), times(picture.down, along))))
        edges[kept, 2, 0] = strength
        kept += 1
    return kept, 0.8 * _EDGE_PIXEL * count / max(picks, 1)


class Edges(NamedTuple):
    """Points on the edges, `spacing` apart; the direction across each; and how clearly it should show."""

    points: Doubles
    across: Doubles
    strengths: Doubles
    spacing: float


def predict_edges(skin: Skin, radius: float, eye: Doubles, sun: Doubles) -> Edges:
    """`sun` is a unit vector, or zero. With it, a crease counts as much as its faces differ in shade."""
    edges = np.empty((_MOST_EDGES, 3, 3))
    count, spacing = _trace(skin, radius, tuple(eye.tolist()), tuple(sun.tolist()), edges)
    return Edges(edges[:count, 0], edges[:count, 1], edges[:count, 2, 0], spacing)
