"""A scan made ready for a set of models: its origin, its viewpoint, and a level for each step."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from spinscan.formats.types import PointCloud
from spinscan.geometry.kernel import Doubles, Floats, kernel
from spinscan.geometry.orientation import openness
from spinscan.geometry.range_image import RangeImage, blank_range_image, build_range_image, hidden_share
from spinscan.geometry.threads import parallel_map
from spinscan.geometry.vectors import Vector, dot, put, row, sub
from spinscan.schemas.problems import InputError
from spinscan.surface.level import Level, prepare_level

_MIN_POINTS = 30
_MOST_HIDDEN_IF_STATED = 0.1
_MOST_HIDDEN_IF_GUESSED = 0.003
_FARTHEST = 1e15


class Prepared(NamedTuple):
    image: RangeImage
    levels: dict[float, Level]


@kernel
def _subtract(points: Doubles, origin: Vector, centred: Floats) -> int:
    count = 0
    for i in range(len(points)):
        offset = sub(row(points, i), origin)
        put(centred, count, offset)
        count += dot(offset, offset) < _FARTHEST**2
    return count


def centre(scene: PointCloud) -> tuple[Floats, Doubles]:
    """The points about an origin among them, where float32 keeps its digits, and that origin.

    Points at absurd distances, which some sensors write for "no return", are left out.
    """
    count, origin, centred = 0, np.zeros(3), np.empty((len(scene.points), 3), np.float32)
    if len(centred):
        sample = scene.points[:: 1 + len(centred) // 1000]
        sane = sample[(np.abs(sample) < _FARTHEST).all(axis=1)]
        origin = np.median(sane, axis=0) if len(sane) else origin
        count = _subtract(
            np.require(scene.points, np.float64, ("C", "W")), tuple(origin.astype(float).tolist()), centred
        )
    if count < _MIN_POINTS or not centred[:count].any():
        raise InputError(
            "too-few-points",
            f"The scan has {count if count < _MIN_POINTS else 1} points, and a search needs at least "
            f"{_MIN_POINTS} on an object. Check that the whole scan was exported.",
        )
    return centred[:count], origin


def _seen_from_outside(level: Level) -> bool:
    """Whether the normals, turned to the viewpoint, point to the open side of the surfaces."""
    foreground = np.flatnonzero(level.segments >= 0).astype(np.int32)
    return bool(openness(level.voxels, foreground[:: 1 + len(foreground) // 1500].copy()).sum() >= 0)


def prepare(
    points: Floats,
    origin: Doubles,
    viewpoint: Doubles | None,
    widest: Mapping[float, float],
    notes: list[str],
) -> Prepared:
    """`widest` gives, for each step, the largest diameter in steps among its models."""

    def with_levels(image: RangeImage) -> Prepared:
        steps = sorted(widest)
        levels = parallel_map(lambda step: prepare_level(points, step, widest[step], image), steps)
        return Prepared(image, dict(zip(steps, levels, strict=True)))

    # Most clouds are still in their sensor's frame, and a viewpoint is strong evidence: so try the origin.
    image = build_range_image(points, -origin if viewpoint is None else viewpoint - origin)
    hidden = hidden_share(image, 2 * min(widest))
    if viewpoint is not None and hidden < _MOST_HIDDEN_IF_STATED:
        return with_levels(image)
    if viewpoint is not None:
        notes.append(f"The viewpoint was ignored: from there, {hidden:.0%} of the points lie behind others.")
    elif hidden < _MOST_HIDDEN_IF_GUESSED:
        prepared = with_levels(image)
        if _seen_from_outside(prepared.levels[max(widest)]):
            notes.append("No viewpoint was given; the scan looks taken from its origin, so that is used.")
            return prepared
    notes.append(
        "Searched as a merged scan, with no viewpoint. If it is one view, a `viewpoint` makes results surer."
    )
    return with_levels(blank_range_image())
