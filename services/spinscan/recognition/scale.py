"""Units and sizes: which unit everything is in, and which models the scan can show."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from spinscan.geometry.kernel import Floats
from spinscan.geometry.neighbours import point_spacing
from spinscan.schemas.problems import InputError
from spinscan.schemas.units import METRES, Unit
from spinscan.surface.stack import Stack

_SPARSEST = 2.2
"""The widest point spacing, in steps, at which a model still has a shape: some 40 points on its face."""
_FAR_LARGER = 5.0
_FAR_SMALLER = 4.0


@dataclass(frozen=True)
class LibraryModel:
    name: str
    stack: Stack
    units: Unit | None = None


class Sized(NamedTuple):
    """A model, and its step in the scene's unit."""

    model: LibraryModel
    step: float

    @property
    def diameter(self) -> float:
        return self.step * self.model.stack.span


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


def searchable(
    points: Floats, models: Sequence[LibraryModel], unit: Unit | None, unit_stated: bool, notes: list[str]
) -> list[Sized]:
    """The models that are neither too small for the scan's spacing nor far larger than all of it."""
    # Rounding lets the same rung of the ladder, reached through different units, compare equal.
    sized = [
        Sized(m, float(f"{m.stack.step * (METRES[m.units] / METRES[unit] if m.units and unit else 1):.12g}"))
        for m in models
    ]
    sample = points[:: 1 + len(points) // 2000]
    extent = float(np.linalg.norm(np.ptp(sample, axis=0)))
    spacing = point_spacing(points, quantile=0.15)
    large = [item.diameter > _FAR_LARGER * extent for item in sized]
    tiny = [item.diameter < _FAR_SMALLER * spacing for item in sized]
    assumed = not unit_stated or any(model.units is None for model in models)
    if assumed and sized and all(np.logical_or(large, tiny)):
        raise _wrong_unit(sorted(item.diameter for item in sized)[len(sized) // 2], extent, spacing)
    kept = []
    for item, is_large in zip(sized, large, strict=True):
        skipped = f"Skipped {item.model.name}: it is {item.diameter:.3g} across, and"
        if is_large:
            notes.append(f"{skipped} the whole scene only {extent:.3g}. Check their units.")
        elif spacing > _SPARSEST * item.step:
            notes.append(
                f"{skipped} points {spacing:.3g} apart cannot resolve it. Check the units, or scan closer."
            )
        else:
            kept.append(item)
    return kept
