"""Regions of interest: grown from the cues across the points that touch them, and cut out of the tile."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from spinscan.detection.cueing import Cues, find_cues
from spinscan.detection.ground import heights_above_ground
from spinscan.detection.strays import find_strays
from spinscan.detection.tiles import Tile
from spinscan.formats.types import PointCloud
from spinscan.geometry.cells import label_cells
from spinscan.geometry.kernel import Doubles, Flags, Floats, Ints
from spinscan.geometry.neighbours import ball, build_grid
from spinscan.schemas.search import Region
from spinscan.surface.scale import Sized

OVERLAP = 1.2
"""Between tiles, in diameters of the largest model: enough to hold a whole region about its centre."""
SLACK = 0.1
"""Neighbours both answer for a strip this wide, lest an object on the line fall to neither."""
_MIN_POINTS = 40
_WHOLE = 1.8
_WINDOW = 3.0
"""In diameters: a clump up to the first size is one region, and a larger one is cut into windows."""


class Cutout(NamedTuple):
    """A region, its points, and the rectangle (least and greatest x, y) whose objects it answers for."""

    region: Region
    cloud: PointCloud
    owns: Doubles


class _Sorted(NamedTuple):
    """A tile's points as ground, and as those at the heights where a model could be. Some of these
    are `porous`: high up, with returns right beneath them, as in a crown or on a thin boom."""

    ground: Floats
    standing: Floats
    porous: Flags


def _sort_points(tile: Tile, models: Sequence[Sized]) -> _Sorted:
    points, step = tile.points, min(item.step for item in models)
    largest, sample = max(item.diameter for item in models), tile.points[:: 1 + len(tile.points) // 4000]
    area = len(np.unique(np.floor(sample[:, :2] / largest) @ (1, 1e4))) * largest**2
    spacing = float(np.sqrt(area / len(points)))
    usable = ~find_strays(points, max(2 * step, 3 * spacing))
    heights = heights_above_ground(points, tile.ground, usable, max(4 * step, 2 * spacing), 2 * largest, step)
    ground = tile.ground | (np.abs(heights) < 0.8 * step)
    standing = usable & ~ground & (heights > 0) & (heights < largest)
    cells, columns = label_cells(points * np.array([1, 1, 0], np.float32), max(3 * step, 3 * spacing))
    has_low = np.zeros(len(cells.keys), bool)
    has_low[columns[heights < 0.5 * largest]] = True
    porous = (heights[standing] > 0.65 * largest) & has_low[columns[standing]]
    return _Sorted(points.compress(ground, axis=0), points.compress(standing, axis=0), porous)


def _clumps(points: Floats, cues: Cues, cell: float, reach: float) -> tuple[Ints, Ints]:
    """Number the points, and the cues, by the connected clump that they are in; 0 is for none."""
    corner = points[:, :2].min(axis=0) - 2 * cell
    cells, cue_cells = (
        tuple(((array[:, :2] - corner) / cell).astype(int).T) for array in (points, cues.points)
    )
    filled = np.zeros([axis.max() + 3 for axis in cells], bool)
    cued = np.zeros_like(filled)
    filled[cells] = True
    cued[cue_cells[0][cues.consistent], cue_cells[1][cues.consistent]] = True
    near_a_cue = ndimage.maximum_filter(cued, 2 * int(reach / cell) + 1)
    labels = ndimage.label(filled & near_a_cue, np.ones((3, 3)))[0]
    return labels[cells], labels[cue_cells]


def _within(points: Floats, rectangle: Doubles, margin: float = 0.0) -> Flags:
    inside: Flags = ((points[:, :2] >= rectangle[0] - margin) & (points[:, :2] <= rectangle[1] + margin)).all(
        axis=1
    )
    return inside


def _shares(points: Floats, side: float, largest: float) -> Iterator[Doubles]:
    """The rectangles that a clump is searched in, as far as this tile answers for it."""
    low, high = points[:, :2].min(axis=0), points[:, :2].max(axis=0)
    if (high - low).max() < _WHOLE * largest:
        if (np.abs((low + high) / 2 - side / 2) < side / 2 + SLACK * largest).all():
            yield np.array([low - largest / 2, high + largest / 2])
        return
    low, high = np.maximum(low, 0), np.minimum(high, side)
    if (low < high).all():
        cuts = [
            np.linspace(a, b, int((b - a) / (_WINDOW * largest)) + 2) for a, b in zip(low, high, strict=True)
        ]
        for xs, ys in itertools.product(*map(itertools.pairwise, cuts)):
            yield np.column_stack([xs, ys]) + np.array([[-SLACK], [SLACK]]) * largest


def _detection_fit(cues: Cues, chosen: Flags) -> tuple[int, float]:
    """The best model for some cues, and the paper's ATD_GOF: consistent share times summed likeness."""
    models = cues.models[chosen]
    fits = np.bincount(models, cues.consistent[chosen], 1) * np.bincount(models, cues.likeness[chosen], 1)
    fits = fits / np.maximum(np.bincount(models, minlength=1), 1)
    return int(fits.argmax()), float(fits.max())


def find_regions(tile: Tile, models: Sequence[Sized]) -> list[Cutout]:
    """The tile's regions, the likeliest first. `atd_gof_normalised` is left for the whole survey to set."""
    if len(tile.points) < _MIN_POINTS:
        return []
    ground, standing, porous = _sort_points(tile, models)
    solid = standing[~porous]
    if len(solid) < _MIN_POINTS:
        return []
    smallest, largest = (extreme(item.diameter for item in models) for extreme in (min, max))
    cues = find_cues(solid, models)
    clumps = np.zeros(len(standing), np.int32)
    clumps[~porous], cue_clumps = _clumps(solid, cues, smallest / 8, 0.7 * largest)
    flat = ground * np.array([1, 1, 0], np.float32)
    ground_grid, found, cutouts = build_grid(flat, largest), np.empty(len(ground) + 1, np.int32), []
    for clump in np.unique(cue_clumps[cues.consistent & (cue_clumps > 0)]):
        members = standing[clumps == clump]
        for owns in _shares(members, tile.side, largest):
            own = members[_within(members, owns, 0.6 * largest)]
            model, fit = _detection_fit(cues, (cue_clumps == clump) & _within(cues.points, owns, largest / 2))
            if len(own) < _MIN_POINTS or fit == 0 or np.linalg.norm(np.ptp(own, axis=0)) < 0.4 * smallest:
                continue
            bounds = np.array([own.min(axis=0), own.max(axis=0)], np.float64)
            # With the ground around it, and whatever else stands close enough to be part of the object.
            x, y, _ = bounds.mean(axis=0)
            reach = float(np.linalg.norm(bounds[1, :2] - bounds[0, :2])) / 2 + 0.25 * largest
            under = ground[found[: ball(ground_grid, (x, y, 0.0), reach, found)]]
            beside = standing[(clumps != clump) & _within(standing, bounds[:, :2], 0.15 * largest)]
            points = np.vstack([under, own, beside]) + tile.origin
            region = Region(
                bounds=(bounds + tile.origin).tolist(),
                points=len(own),
                model=models[model].model.name,
                atd_gof=fit,
                atd_gof_normalised=0,
            )
            cloud = PointCloud(points, ground=np.arange(len(points)) < len(under))
            cutouts.append(Cutout(region, cloud, owns + tile.origin[:2]))
    return sorted(cutouts, key=lambda cutout: -cutout.region.atd_gof)
