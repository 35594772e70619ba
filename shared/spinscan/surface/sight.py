"""What the sensor saw where a posed model should be: the model, something before it, or right through it."""

import math
from typing import NamedTuple

import numpy as np

from spinscan.geometry.closest import BAND, Surface, sample_near
from spinscan.geometry.kernel import Doubles, Floats, Ints, inner, kernel
from spinscan.geometry.range_image import RangeImage, nearest_around, pixel_of
from spinscan.geometry.vectors import Vector, add, dot, move, move_back, row, sub, tangents, times, unit

CHANNELS = (
    # The model's face: the verdicts of `look`, then the sums of the signed and squared errors where seen.
    "seen", "grazed", "through", "touched", "covered", "missing", "seen_error", "seen_error_2",
    # Just outside its outline: a drop, more of the same surface, something nearer, or no return.
    "edge", "flush", "edge_covered", "edge_missing", "edge_unseen", "missing_face_on",
    # Pixels amid others of their kind: a part that is missing, or one too many, rather than a frayed outline.
    "core_behind", "core_before",
)  # fmt: skip
SEEN, GRAZED, THROUGH, TOUCHED, COVERED, MISSING, ERROR, _ERROR_2 = range(8)
_EDGE, _FLUSH, _EDGE_COVERED, _EDGE_MISSING, _EDGE_UNSEEN, _MISSING_FACE_ON = range(8, 14)
_CORE_BEHIND, _CORE_BEFORE = 14, 15
VERDICTS = 6
_PIXEL = 0.55
_WIDEST_OPENING = 0.15


class Sight(NamedTuple):
    """A range image, with the step in its unit and the tolerance in steps."""

    image: RangeImage
    step: float
    tolerance: float


@inner
def sensor_in_model(sight: Sight, pose: Doubles) -> Vector:
    return move(pose, times(move_back(sight.image.frame, (0.0, 0.0, 0.0)), 1 / sight.step))


@inner
def _return_at(sight: Sight, pose: Doubles, p: Vector) -> tuple[bool, Vector, float, float, float]:
    """Along the ray to a model point: whether there is a return, where in the model's frame, how far
    beyond the point it and the nearest of its neighbours lie, and the width of a pixel there."""
    image, scale = sight.image, 1 / sight.step
    y, x, distance = pixel_of(image, times(move_back(pose, p), sight.step))
    index = image.nearest[y, x]
    q = move(pose, times(row(image.points, max(index, 0)), scale))
    beyond, clear = (image.ranges[y, x] - distance) * scale, (nearest_around(image, y, x) - distance) * scale
    return index >= 0, q, beyond, clear, image.pixel * distance * scale


@inner
def look(sight: Sight, pose: Doubles, p: Vector, n: Vector, facing: float) -> tuple[int, float]:
    """The verdict on one model point, and the height of the sensor's return above its tangent plane."""
    found, q, beyond, clear, pixel = _return_at(sight, pose, p)
    if not found:
        return MISSING, 0.0
    height, tolerance = dot(sub(q, p), n), sight.tolerance
    if abs(height) < tolerance and abs(beyond) < 2.5 * tolerance + pixel / max(facing, 0.4):
        return SEEN, height
    if beyond > 0:
        return (THROUGH if clear * max(facing, 0.5) > 1.3 * tolerance else GRAZED), height
    return (TOUCHED if height < 2.5 and beyond > -4 else COVERED), height


@inner
def _outline(sight: Sight, surface: Surface, pose: Doubles, p: Vector, outward: Vector) -> int:
    pixel = _return_at(sight, pose, p)[4]
    found, q, beyond, _, _ = _return_at(sight, pose, add(p, times(outward, 0.6 + sight.tolerance + pixel)))
    if not found:
        return _EDGE_MISSING
    if beyond > 1.5 + sight.tolerance:
        return _EDGE
    return _EDGE_COVERED if beyond < -2.0 and sample_near(surface, q) < 0 else _FLUSH


@inner
def _sees_inside(sight: Sight, surface: Surface, pose: Doubles, p: Vector, thickness: float) -> bool:
    """Whether the ray to a model point ends deep within the model, and not on another part's face."""
    _, q, beyond, _, _ = _return_at(sight, pose, p)
    if not BAND < beyond < thickness + sight.tolerance:
        return False
    sample = sample_near(surface, q)
    if sample < 0:
        return True
    normal = row(surface.normals, sample)
    height = dot(sub(q, row(surface.points, sample)), normal)
    return height < (sight.tolerance if dot(normal, sub(q, p)) > 0 else -sight.tolerance)


@inner
def _kind_of_misfit(verdict: int, height: float, tolerance: float) -> int:
    if verdict == MISSING or (verdict == COVERED and height > 4):
        return -1
    if abs(height) < 0.7 * tolerance:
        return SEEN
    return _CORE_BEHIND if height < 0 else _CORE_BEFORE


@inner
def _tally_cores(kinds: Ints, front: Ints, patch_of: Ints, tally: Floats) -> None:
    for y in range(2, len(kinds) - 2):
        for x in range(2, len(kinds) - 2):
            if kinds[y, x] > SEEN:
                support = 0
                for dy in range(-1, 2):
                    for dx in range(-1, 2):
                        kind = kinds[y + dy, x + dx]
                        support += 1 if kind == kinds[y, x] else -1 if kind >= SEEN else 0
                tally[kinds[y, x], patch_of[front[y, x]]] += support >= 6


@kernel
def tally_view(
    sight: Sight,
    surface: Surface,
    patch_of: Ints,
    radius: float,
    pose: Doubles,
    widest_opening: float,
    tally: Floats,
) -> None:
    """Draw the model from the sensor, and add each pixel's verdict to `tally[channel, patch]`."""
    side = 2 * int(1.15 * radius / _PIXEL) + 8
    front, depths = np.full((side, side), -1, np.int32), np.full((side, side), np.inf, np.float32)
    sensor = sensor_in_model(sight, pose)
    distance, axis = math.sqrt(dot(sensor, sensor)), unit(sensor)
    u, v = tangents(axis)
    kinds = np.full((side, side), -1, np.int32)
    backs, openings = np.zeros((side, side), np.float32), np.zeros(tally.shape[1], np.float32)
    zoom = max(distance - radius / 4, 0.5 * distance) / _PIXEL
    for i in range(len(surface.points)):
        p = row(surface.points, i)
        depth = distance - dot(p, axis)
        column, line = dot(p, u) * zoom / depth + side / 2, dot(p, v) * zoom / depth + side / 2
        inside = (depth > 0) & (min(column, line) >= 2) & (max(column, line) < side - 2)
        if inside:
            backs[int(line), int(column)] = max(backs[int(line), int(column)], depth)
        if (
            inside & (dot(sub(sensor, p), row(surface.normals, i)) > 0)
            and depth < depths[int(line), int(column)]
        ):
            front[int(line), int(column)], depths[int(line), int(column)] = i, depth
    for y in range(2, side - 2):
        for x in range(2, side - 2):
            i = front[y, x]
            # A far sample can show through a gap between near ones.
            gap = max(min(depths[y, x - 1], depths[y - 1, x]), min(depths[y, x + 1], depths[y + 1, x]))
            if i < 0 or depths[y, x] > gap + 2:
                continue
            p, n, patch = row(surface.points, i), row(surface.normals, i), patch_of[i]
            facing = dot(unit(sub(sensor, p)), n)
            verdict, height = look(sight, pose, p, n, facing)
            tally[verdict, patch] += 1
            kinds[y, x] = _kind_of_misfit(verdict, height, sight.tolerance)
            if verdict == SEEN:
                tally[ERROR, patch] += height
                tally[_ERROR_2, patch] += height * height
            if verdict == THROUGH and _sees_inside(sight, surface, pose, p, backs[y, x] - depths[y, x]):
                openings[patch] += 1
                kinds[y, x] = -1
            outward, rim = (0.0, 0.0, 0.0), False
            for dy, dx in ((0, 1), (0, -1), (1, 0), (-1, 0)):
                if front[y + dy, x + dx] < 0 and front[y + 2 * dy, x + 2 * dx] < 0:
                    outward, rim = add(outward, add(times(u, dx * 1.0), times(v, dy * 1.0))), True
            if not rim:
                tally[_MISSING_FACE_ON, patch] += verdict == MISSING and facing > 0.6
            elif verdict == COVERED or dot(outward, outward) < 0.5:
                tally[_EDGE_UNSEEN, patch] += 1
            else:
                tally[_outline(sight, surface, pose, p, unit(outward)), patch] += 1
    _tally_cores(kinds, front, patch_of, tally)
    # Models are often closed where the object has a mouth or a window. A small one proves nothing.
    if openings.sum() < widest_opening * tally[SEEN].sum():
        for patch in range(len(openings)):
            tally[THROUGH, patch] -= openings[patch]


@kernel
def tally_sight(
    sight: Sight, surface: Surface, patch_of: Ints, radius: float, poses: Doubles, tallies: Floats
) -> None:
    for k in range(len(poses)):
        tally_view(sight, surface, patch_of, radius, poses[k], _WIDEST_OPENING, tallies[k])
