"""Sorting DICOM slices into series, and choosing one."""

from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from spinscan.schemas.problems import InputError

_FEWEST_SLICES = 3
_SAME_PLACE = 1e-4  # mm


@dataclass(frozen=True)
class Slice:
    """`axes` (2, 3) point along a row and down a column. `pixel_spacing` is in DICOM's order: y, x.

    `is_placed` says that `position` is this frame's own. `series` is (UID, number), `instance` the reverse.
    """

    file: int
    frame: int
    series: tuple[str, int]
    instance: tuple[int, str]
    shape: tuple[int, int]
    axes: NDArray[np.float64]
    position: NDArray[np.float64] | None
    is_placed: bool
    pixel_spacing: NDArray[np.float64] | None
    slice_spacing: NDArray[np.float64] | None
    scale: tuple[float, float]

    def is_parallel_to(self, other: "Slice") -> bool:
        sizes = [0 if one.pixel_spacing is None else one.pixel_spacing for one in (self, other)]
        return bool(
            np.abs(self.axes - other.axes).max() < 1e-3
            and np.all(np.abs(sizes[0] - sizes[1]) <= 1e-3 * sizes[0])
        )


def choose_series(slices: list[Slice], wanted: int | str | None) -> tuple[list[Slice], tuple[str, ...]]:
    """One series' slices, in order along their normal, and notes."""
    stacks = [stack for group in _parallel_groups(slices) for stack in _stacks(group)]
    stacks = [stack for stack in stacks if len(stack) >= _FEWEST_SLICES]
    # Screenshots and reports have no position, so such a series counts only if there is no other.
    stacks = [stack for stack in stacks if stack[0].is_placed] or stacks
    if not stacks:
        raise InputError(
            "not-a-volume",
            f"it holds no series of {_FEWEST_SLICES} or more parallel slices. Zip the series' whole folder.",
        )
    stacks.sort(key=lambda stack: (stack[0].series[::-1], min(one.instance for one in stack)))
    numbers = [stack[0].series[1] for stack in stacks]
    if len(set(numbers)) < len(numbers):
        numbers = list(range(1, len(stacks) + 1))
    by_number = dict(zip(map(str, numbers), stacks, strict=True))
    if wanted is None and len(stacks) == 1:
        wanted = numbers[0]
    if str(wanted) not in by_number:
        listed = "; ".join(f"{number} ({_summary(stack)})" for number, stack in by_number.items())
        if wanted is None:
            raise InputError("several-series", f"it holds several series. Give `series`, one of: {listed}.")
        raise InputError("unknown-series", f"it holds no series {wanted}. Give one of: {listed}.")
    chosen = by_number[str(wanted)]
    unused = len(slices) - len(chosen)
    note = f"Read series {wanted}, and left out {unused:,} images that repeat or are not part of it."
    return chosen, (note,) if unused else ()


def _parallel_groups(slices: list[Slice]) -> list[list[Slice]]:
    groups: dict[object, list[list[Slice]]] = {}
    for one in slices:
        alike = groups.setdefault((one.series, one.shape, one.is_placed), [])
        group = next((group for group in alike if one.is_parallel_to(group[0])), None)
        if group is None:
            alike.append([one])
        else:
            group.append(one)
    return [group for alike in groups.values() for group in alike]


def _stacks(group: list[Slice]) -> list[list[Slice]]:
    """A series that passes over the same places again, at another time or energy, is several stacks."""
    group = sorted(group, key=lambda one: (one.instance[0], one.frame))
    if not group[0].is_placed:
        if any(one.frame for one in group):
            files = sorted({one.file for one in group})
            return [[one for one in group if one.file == file] for file in files]
        numbers = [one.instance[0] for one in group]
        return [group] if all(b - a == 1 for a, b in pairwise(numbers)) else []
    normal = np.cross(*group[0].axes)
    heights = np.array([one.position for one in group]) @ normal
    order = np.argsort(heights)
    levels = np.empty(len(group), int)
    levels[order] = np.cumsum(np.diff(heights[order], prepend=-np.inf) > _SAME_PLACE)
    visits: dict[int, dict[object, Slice]] = {level: {} for level in sorted(set(levels))}
    for level, one in zip(levels, group, strict=True):
        visits[level].setdefault((one.instance, one.frame), one)  # a file's copy is no second visit
    passes = Counter(map(len, visits.values())).most_common(1)[0][0]
    places = [list(visit.values()) for visit in visits.values()]
    if passes > 1:  # at a place with another count, nothing says which pass a slice is from
        places = [place for place in places if len(place) == passes]
    return [[place[rank] for place in places] for rank in range(passes)]


def _summary(stack: list[Slice]) -> str:
    first, last = stack[0], stack[-1]
    text = f"{len(stack)} slices of {first.shape[1]} x {first.shape[0]}"
    if not first.is_placed or first.position is None or last.position is None:
        return text
    return f"{text}, {np.linalg.norm(last.position - first.position) / (len(stack) - 1):.3g} mm apart"
