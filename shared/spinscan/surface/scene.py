"""A scan made ready for a set of models: its viewpoint, and a level for each step."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from spinscan.formats.types import PointCloud
from spinscan.geometry.kernel import Doubles, Flags, Floats
from spinscan.geometry.orientation import openness
from spinscan.geometry.range_image import RangeImage, blank_range_image, build_range_image, hidden_share
from spinscan.geometry.threads import parallel_map
from spinscan.schemas.units import Unit
from spinscan.surface.level import Level, prepare_level
from spinscan.surface.library import LibraryModel
from spinscan.surface.scale import Sized, centre, in_unit, measure, resolved, scene_unit, searchable

MOST_HIDDEN_IF_STATED = 0.1
_MOST_HIDDEN_IF_GUESSED = 0.003


class Prepared(NamedTuple):
    image: RangeImage
    levels: dict[float, Level]


def _seen_from_outside(level: Level) -> bool:
    """Whether the normals, turned to the viewpoint, point to the open side of the surfaces."""
    foreground = np.flatnonzero(level.segments >= 0).astype(np.int32)
    return bool(openness(level.voxels, foreground[:: 1 + len(foreground) // 1500].copy()).sum() >= 0)


def prepare_levels(
    points: Floats, widest: Mapping[float, float], image: RangeImage, ground: Flags | None = None
) -> Prepared:
    """`widest` gives, for each step, the largest diameter in steps among its models."""
    steps = sorted(widest)
    levels = parallel_map(lambda step: prepare_level(points, step, widest[step], image, ground), steps)
    return Prepared(image, dict(zip(steps, levels, strict=True)))


def prepare(
    points: Floats,
    origin: Doubles,
    viewpoint: Doubles | None,
    widest: Mapping[float, float],
    notes: list[str],
) -> Prepared:
    """`prepare_levels`, from the best viewpoint that can be trusted."""
    # Most clouds are still in their sensor's frame, and a viewpoint is strong evidence: so try the origin.
    image = build_range_image(points, -origin if viewpoint is None else viewpoint - origin)
    hidden = hidden_share(image, 2 * min(widest))
    if viewpoint is not None and hidden < MOST_HIDDEN_IF_STATED:
        return prepare_levels(points, widest, image)
    if viewpoint is not None:
        notes.append(f"The viewpoint was ignored: from there, {hidden:.0%} of the points lie behind others.")
    elif hidden < _MOST_HIDDEN_IF_GUESSED:
        prepared = prepare_levels(points, widest, image)
        if _seen_from_outside(prepared.levels[max(widest)]):
            notes.append("No viewpoint was given; the scan looks taken from its origin, so that is used.")
            return prepared
    notes.append(
        "Searched as a merged scan, with no viewpoint. If it is one view, a `viewpoint` makes results surer."
    )
    return prepare_levels(points, widest, blank_range_image())


class Search(NamedTuple):
    """A scene made ready for the models that it can show."""

    sized: list[Sized]
    image: RangeImage
    levels: dict[float, Level]
    origin: Doubles
    units: Unit | None
    notes: list[str]


def prepare_search(scene: PointCloud, models: Sequence[LibraryModel]) -> Search:
    notes = list(scene.notes)
    points, origin = centre(scene)
    units = scene_unit(scene.units, models, notes)
    sized = searchable(*measure(points), models, units, scene.units is not None, notes)
    if not sized:
        return Search(sized, blank_range_image(), {}, origin, units, notes)
    return Search(
        sized, *prepare(points, origin, scene.viewpoint, _widest(sized), notes), origin, units, notes
    )


def prepare_region(region: PointCloud, models: Sequence[LibraryModel]) -> Search:
    """A region's units are settled, it was seen from above, and its ground is known."""
    notes: list[str] = []
    points, origin = centre(region)
    sized = resolved(in_unit(models, region.units), measure(points)[1], notes)
    prepared = prepare_levels(points, _widest(sized), blank_range_image(), region.ground)
    return Search(sized, *prepared, origin, region.units, notes)


def _widest(sized: Sequence[Sized]) -> dict[float, float]:
    return {step: max(item.model.stack.span for item in sized if item.step == step) for _, step in sized}
