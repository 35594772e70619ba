"""An even grid through parallel slices. A tilted gantry shears it; uneven steps are resampled."""

import numpy as np
from numpy.typing import NDArray

from spinscan.formats.errors import check_limit
from spinscan.formats.types import Volume
from spinscan.formats.volumes.grid import Spacing, place
from spinscan.formats.volumes.series import Slice

_SLACK = 0.1  # of a voxel, and at most this in mm: files round their positions
_WIDEST_GAP = 3.5  # in steps of the slices beside it
_MOST_GROWTH = 4


class SliceGrid:
    def __init__(self, slices: list[Slice], spacing: Spacing) -> None:
        first, count = slices[0], len(slices)
        normal = np.cross(*first.axes)
        normal /= np.linalg.norm(normal)
        pixel = np.full(2, np.nan) if first.pixel_spacing is None else first.pixel_spacing[::-1]
        origin = np.zeros(3) if first.position is None else first.position
        self._heights = self._levels = np.arange(count, dtype=np.float64)
        self._drifts = np.zeros((count, 2))
        self.notes: tuple[str, ...] = ()
        if first.is_placed:
            offsets = np.array([one.position for one in slices]) - origin
            self._heights = offsets @ normal
            self._levels = self._even_levels()
            along = offsets[-1] / self._heights[-1]
            strays = offsets - np.outer(self._heights, along)
            self._drifts = np.nan_to_num(strays @ first.axes.T / pixel)[:, ::-1]
            step = (self._levels[1] - self._levels[0]) * np.linalg.norm(along)
            origin = origin + self._levels[0] * along
            if (tilt := np.degrees(np.arccos(min(1 / np.linalg.norm(along), 1)))) > 0.5:
                self.notes += (f"The slices are tilted by {tilt:.1f} degrees, which was allowed for.",)
        else:
            along, step = normal, np.nan if first.slice_spacing is None else first.slice_spacing
            self.notes += ("The slices have no positions of their own, so they were stacked in order.",)
        if spacing is not None and self._levels is not self._heights:
            # A stated step is between the file's slices, not the resampled ones.
            spacing = spacing * [1, 1, np.ptp(self._levels[:2]) * (count - 1) / self._heights[-1]]
        self.T_world_voxel, notes = place([*first.axes, along], [*pixel, step], origin, spacing)
        self.notes += notes

    def _even_levels(self) -> NDArray[np.float64]:
        """The heights of the grid's slices. Evenly spaced slices are their own grid."""
        heights, steps = self._heights, np.diff(self._heights)
        even = np.linspace(0, heights[-1], len(heights))
        if np.abs(heights - even).max() <= _SLACK * min(even[1], 1):
            self._heights = even
            return even
        # Keep the finest run of slices as it is, but let no odd pair of close ones set the step.
        finest = np.argsort(steps.round(3), kind="stable")[len(steps) // 4]
        alike = np.abs(steps - steps[finest]) < _SLACK * steps[finest]
        step = max(steps[alike].mean(), even[1] / _MOST_GROWTH)
        start = (heights[alike.argmax()] / step + 0.01) % 1 - 0.01
        levels: NDArray[np.float64] = np.arange(start, heights[-1] / step + 0.01) * step
        self.notes += (
            f"The slices are {steps.min():.3g} to {steps.max():.3g} mm apart, "
            f"and were resampled to {step:.3g} mm.",
        )
        return levels

    def filled(self, planes: NDArray[np.float32]) -> Volume:
        """The volume of the slices' pixels, which may be changed in place."""
        for index in np.flatnonzero(np.abs(self._drifts).max(axis=1) > 2 * _SLACK):
            from scipy.ndimage import shift

            planes[index] = shift(planes[index], self._drifts[index], order=1, cval=np.nan)
        if self._levels is self._heights:
            return Volume(planes, self.T_world_voxel, self.notes)
        check_limit("voxels", len(self._levels) * planes[0].size)
        steps = np.diff(self._heights)
        beside = np.pad(steps, 1)
        is_gap = steps > _WIDEST_GAP * np.maximum(beside[:-2], beside[2:])
        values = np.empty((len(self._levels), *planes.shape[1:]), np.float32)
        places = np.interp(self._levels, self._heights, np.arange(len(planes)))
        for plane, at in zip(values, places.tolist(), strict=True):
            below, share = int(at), at % 1
            if min(share, 1 - share) < 0.01:
                plane[...] = planes[round(at)]
            elif is_gap[below]:
                plane[...] = np.nan
            else:
                np.add((1 - share) * planes[below], share * planes[below + 1], out=plane)
        gaps = ("Slices are missing; the gap was taken as not scanned.",) if is_gap.any() else ()
        return Volume(values, self.T_world_voxel, self.notes + gaps)
