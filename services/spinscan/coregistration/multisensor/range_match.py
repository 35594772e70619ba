"""Each range return against the surface that a posed model predicts for its ray."""

import math
from typing import NamedTuple

import numpy as np

from spinscan.coregistration.multisensor.place import Place
from spinscan.coregistration.multisensor.prediction import (
    MARGIN,
    Picture,
    draw,
    facing_normal,
    on_screen,
    point_at,
)
from spinscan.geometry.closest import Surface, sample_near
from spinscan.geometry.icp import align_each
from spinscan.geometry.kernel import Doubles, Flags, Floats, inner, kernel
from spinscan.geometry.vectors import Vector, add, dot, move, put, row, sub, times, unit
from spinscan.surface.contact import WITNESSES
from spinscan.surface.stack import Skin, Stack

COUNTS = ("on", "flat", "grazed", "through", "touched", "hidden", "fringe", "leak", "missing")
"""Rays within the silhouette that end on the model, or on the ground where it meets the model; just
behind its rim; well behind it; just before it; or far before it. Then standing returns close outside the
silhouette, or farther out. Last, the rays that should have come back from it and did not."""
ON, _FLAT, GRAZED, THROUGH, TOUCHED, HIDDEN, _FRINGE, _LEAK, MISSING = range(9)
NOISE, SCORE, FLATNESS = 9, 10, 11
_COSTS = np.array([0, 0, 0.7, 3, 1.2, 0.1, 0.4, 1.2, 0.5])
_NOISES = (0.06, 0.11, 0.2, 0.36, 0.6)
_PIXEL = 0.3
_RIM = 0.45


class Comparison(NamedTuple):
    """For each pose: `COUNTS`, the noise in steps, the score and the flatness of what matched; and some
    matched points. The score is a sum over rays, not a mean, so that a small model has no advantage.
    `pulls` are the last pose's: a point, a direction, how far to move along it, and 1 if it is the rim's."""

    measures: Doubles
    witnesses: Floats
    pulls: Doubles


@inner
def _nearest_unlike(picture: Picture, x: float, y: float) -> tuple[float, Vector, float]:
    """How far it is to the silhouette, the way out there, and the nearness of the model's rim."""
    a, b = round(y), round(x)
    inside, best, v, u = picture.hit[a, b] >= 0, 1e9, a, b
    for c in range(a - MARGIN + 2, a + MARGIN - 1):
        for d in range(b - MARGIN + 2, b + MARGIN - 1):
            gap = (c - y) ** 2 + (d - x) ** 2
            if (picture.hit[c, d] >= 0) != inside and gap < best:
                best, v, u = gap, c, d
    way = unit(add(times(picture.right, u - x), times(picture.down, v - y)))
    gap = max(math.sqrt(best) - 0.5, 0.0) * picture.pixel
    return (
        gap,
        way if inside else times(way, -1.0),
        picture.nearness[a, b] if inside else picture.nearness[v, u],
    )


@inner
def _write_pull(pulls: Doubles, at: int, p: Vector, direction: Vector, length: float, rim: float) -> int:
    pulls[at, 0], pulls[at, 1], pulls[at, 2] = p
    pulls[at, 3], pulls[at, 4], pulls[at, 5] = direction
    pulls[at, 6], pulls[at, 7] = length, rim
    return at + 1


@kernel
def _compare(
    rays: tuple[Floats, Flags, Vector, float],
    skin: Skin,
    surface: Surface,
    radius: float,
    poses: Doubles,
    out: Comparison,
) -> int:
    points, standing, sensor, spacing = rays
    close, heights, count = np.empty(len(points), np.int32), np.empty((len(points), 4)), 0
    for k in range(len(poses)):
        picture = draw(skin, radius, move(poses[k], sensor), _PIXEL)
        tally, last, near, count, within = out.measures[k], len(picture.hit) - MARGIN + 1, 0, 0, 0
        for i in range(len(points)):
            q = move(poses[k], row(points, i))
            x, y, nearness = on_screen(picture, q)
            if not (MARGIN - 2 <= x <= last and MARGIN - 2 <= y <= last):
                tally[_LEAK] += standing[i] and sample_near(surface, q) >= 0
                continue
            triangle = picture.hit[round(y), round(x)]
            if triangle < 0:
                if standing[i] and sample_near(surface, q) >= 0:
                    gap, way, _ = _nearest_unlike(picture, x, y)
                    tally[_FRINGE if gap < _RIM else _LEAK] += 1
                    count = _write_pull(out.pulls, count, q, way, gap, 1.0) if gap < 2 else count
                continue
            within += 1
            normal = facing_normal(skin, triangle, picture)
            height = dot(sub(q, row(skin.vertices, skin.triangles[triangle, 0])), normal)
            behind = 1 / nearness - 1 / picture.nearness[round(y), round(x)]
            if abs(height) < 1.3 and abs(behind) < 2.5:
                close[near], heights[near, 3] = i, height
                put(heights, near, normal)
                near += 1
                count = _write_pull(out.pulls, count, q, normal, height, 0.0) if standing[i] else count
            elif behind < 0:
                tally[TOUCHED if standing[i] and sample_near(surface, q) >= 0 else HIDDEN] += 1
            else:
                gap, way, rim = _nearest_unlike(picture, x, y)
                tally[GRAZED if gap < _RIM else THROUGH] += 1
                if gap < 2:
                    count = _write_pull(out.pulls, count, point_at(picture, x, y, rim), way, -gap, 1.0)
        area = np.count_nonzero(picture.hit >= 0) * (_PIXEL / spacing) ** 2
        tally[MISSING] = max(0.85 * area - within, 0.0)
        # The noise is not known, so each pose gets the one that suits it best.
        tally[SCORE], tally[NOISE] = -np.inf, _NOISES[0]
        for noise in _NOISES:
            total = 0.0
            for at in range(near):
                gain = max(math.log(2.2 / noise) - 0.5 * (heights[at, 3] / noise) ** 2, -1.2)
                total += gain if standing[close[at]] else min(gain, 0.0) / 2
            if total > tally[SCORE]:
                tally[SCORE], tally[NOISE] = total, noise
        limit, normals, matched = 2.5 * tally[NOISE] + 0.1, (0.0, 0.0, 0.0), 0
        for kind in range(len(_COSTS)):
            tally[SCORE] -= _COSTS[kind] * tally[kind]
        for at in range(near):
            height = heights[at, 3]
            kind = (
                _FLAT
                if not standing[close[at]]
                else ON
                if abs(height) < limit
                else TOUCHED
                if height > 0
                else THROUGH
            )
            tally[kind] += 1
            if kind == ON:
                close[matched], normals = close[at], add(normals, row(heights, at))
                matched += 1
        tally[FLATNESS] = math.sqrt(dot(normals, normals)) / (matched + 0.01)
        for pick in range(min(matched, WITNESSES)):
            put(out.witnesses[k], pick, row(points, close[pick * matched // min(matched, WITNESSES)]))
    return count


def compare_range(place: Place, stack: Stack, step: float, poses: Doubles) -> Comparison:
    """The witnesses are in the scene's unit."""
    rays = (
        place.points / np.float32(step),
        place.standing,
        tuple((place.sensor / step).tolist()),
        place.spacing / step,
    )
    witnesses = np.full((len(poses), WITNESSES, 3), np.nan, np.float32)
    out = Comparison(np.zeros((len(poses), FLATNESS + 1)), witnesses, np.empty((len(place.points), 8)))
    count = _compare(rays, stack.skin, stack.surface, stack.radius, poses, out)
    return Comparison(out.measures, witnesses * np.float32(step), out.pulls[:count])


def align_to_range(place: Place, stack: Stack, step: float, poses: Doubles) -> None:
    """ICP on the standing points, in place."""
    near = place.standing & (np.abs(place.seen[:, 2]) < stack.span * step)
    points = place.points[near][:: 1 + np.count_nonzero(near) // 250] / np.float32(step)
    # So few points give no normals. Doubled, the way to the sensor admits any face that it can see.
    toward = np.tile(-2 * place.frame[2].astype(np.float32), (len(points), 1))
    chosen = np.arange(len(points), dtype=np.int32)
    align_each(stack.surface, points, toward, True, chosen, poses, (2.2, 1.0), 8, 0.0)
