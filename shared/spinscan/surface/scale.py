"""Origins, units and sizes: which unit everything is in, and which models the scan can show."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spinscan.formats.types import PointCloud
from spinscan.geometry.kernel import Doubles, Floats, kernel
from spinscan.geometry.neighbours import point_spacing
from spinscan.geometry.vectors import Vector, dot, put, row, sub
from spinscan.schemas.problems import InputError
from spinscan.schemas.units import METRES, Unit
from spinscan.surface.library import LibraryModel

_SPARSEST = 2.2
"""The widest point spacing, in steps, at which a model still has a shape: some 40 points on its face."""
_FAR_LARGER = 5.0
_FAR_SMALLER = 4.0
_MIN_POINTS = 30
_FARTHEST = 1e15


class Sized(NamedTuple):
    """A model, and its step in the scene's unit."""

    model: LibraryModel
    step: float

    @property
    def diameter(self) -> float:
        return self.step * self.model.stack.span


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


def scene_unit(stated: Unit | None, models: Sequence[LibraryModel], notes: list[str]) -> Unit | None:
    if stated is None and any(model.units for model in models):
        notes.append("The scene states no unit, so it is taken to be in metres.")
        stated = "m"
    unitless = [model.name for model in models if model.units is None]
    if unitless and stated is not None:
        notes.append(
            f"Taken to be in the scene's unit ({stated}), as they state none: {', '.join(unitless)}."
        )
    return stated


def _wrong_unit(diameter: float, extent: float, spacing: float) -> InputError:
    too_large = diameter > extent
    by_inches = diameter / 25.4 if too_large else diameter * 25.4
    by_thousands = diameter / 1000 if too_large else diameter * 1000
    ideal = extent / 4
    inches = abs(np.log(by_inches / ideal)) < abs(np.log(by_thousands / ideal))
    factor = "25.4 (inches and millimetres)" if inches else "1000 (millimetres and metres)"
    against = (
        f"the scene is {extent:.3g} across" if too_large else f"the scene's points are {spacing:.3g} apart"
    )
    return InputError(
        "unit-mismatch",
        f"A typical model is {diameter:.3g} across, but {against}. Their units probably differ by "
        f"a factor of {factor}. State `units` for both the scene and the models.",
    )


def measure(points: Floats) -> tuple[float, float]:
    """A scan's extent, and the spacing of its points where they are dense."""
    sample = points[:: 1 + len(points) // 2000]
    return float(np.linalg.norm(np.ptp(sample, axis=0))), point_spacing(points, quantile=0.15)


def in_unit(models: Sequence[LibraryModel], unit: Unit | None) -> list[Sized]:
    steps = [m.stack.step * (METRES[m.units] / METRES[unit] if m.units and unit else 1) for m in models]
    # Rounding lets the same rung of the ladder, reached through different units, compare equal.
    return [Sized(model, float(f"{step:.12g}")) for model, step in zip(models, steps, strict=True)]


def _skip(item: Sized, reason: str) -> str:
    return f"Skipped {item.model.name}: it is {item.diameter:.3g} across, and {reason}"


def resolved(sized: Sequence[Sized], spacing: float, notes: list[str]) -> list[Sized]:
    """The models that points this far apart can show."""
    reason = f"points {spacing:.3g} apart cannot resolve it. Check the units, or scan closer."
    notes += [_skip(item, reason) for item in sized if spacing > _SPARSEST * item.step]
    return [item for item in sized if spacing <= _SPARSEST * item.step]


def check_units(extent: float, spacing: float, sized: Sequence[Sized]) -> None:
    """Where a unit was assumed: fail if no model has a plausible size."""
    if sized and not any(_FAR_SMALLER * spacing <= item.diameter <= _FAR_LARGER * extent for item in sized):
        raise _wrong_unit(sorted(item.diameter for item in sized)[len(sized) // 2], extent, spacing)


def searchable(
    extent: float,
    spacing: float,
    models: Sequence[LibraryModel],
    unit: Unit | None,
    unit_stated: bool,
    notes: list[str],
) -> list[Sized]:
    """The models that are neither too small for the scan's spacing nor far larger than all of it."""
    sized, largest = in_unit(models, unit), _FAR_LARGER * extent
    if not unit_stated or any(model.units is None for model in models):
        check_units(extent, spacing, sized)
    reason = f"the whole scene only {extent:.3g}. Check their units."
    notes += [_skip(item, reason) for item in sized if item.diameter > largest]
    return resolved([item for item in sized if item.diameter <= largest], spacing, notes)
