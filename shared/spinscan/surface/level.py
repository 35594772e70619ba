"""A scene prepared at one step, for all the models that share that step."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from spinscan.geometry.cells import cell_means, label_cells
from spinscan.geometry.kernel import Flags, Floats, Ints, kernel
from spinscan.geometry.neighbours import Grid, build_grid, thin
from spinscan.geometry.normals import Voxels, voxelise
from spinscan.geometry.orientation import outward_signs
from spinscan.geometry.planes import Planes, find_planes
from spinscan.geometry.range_image import RangeImage, sensor_of
from spinscan.geometry.vectors import dot, row
from spinscan.surface.footing import Footing, fit_footing
from spinscan.surface.spin import SUPPORT_SPACING

SMOOTH_COSINE = 0.9
"""Neighbouring voxels whose normals agree this well lie on one smooth surface."""
_KEY_SPACING = 2.0
_GRID_CELL = 8.0


class Cloud(NamedTuple):
    """Oriented points in a grid. Unless `signed`, a normal may point inward."""

    points: Floats
    normals: Floats
    signed: bool
    grid: Grid


@dataclass(frozen=True)
class Level:
    """`fine` points are half a step apart, in a grid if there is no viewpoint, and `parents` gives
    each one's voxel. `segments` numbers the
    smooth pieces of surface; the `background`, which is the wide planes, has -1. `support` is the
    foreground, thinned, and `keys` index into it. `sides` are the signs to try on its normals."""

    step: float
    fine: Floats
    fine_grid: Grid | None
    parents: Ints
    voxels: Voxels
    cloud: Cloud
    background: Flags
    planes: Planes
    footing: Footing | None
    segments: Ints
    segment_sizes: Ints
    support: Cloud
    support_voxels: Ints
    keys: Ints
    sides: tuple[int, ...]
    noise: float

    @property
    def tolerance(self) -> float:
        """How far from a model's surface a point on it may be measured."""
        return min(0.28 + 2.2 * self.noise, 1.1)


@kernel
def _segment(voxels: Voxels, foreground: Ints, segments: Ints, sizes: Ints) -> None:
    """Flood the voxels marked -2 in `segments`."""
    queue = np.empty(len(segments), np.int32)
    for seed in foreground:
        if segments[seed] != -2:
            continue
        queue[0], segments[seed], head, tail = seed, seed, 0, 1
        while head < tail:
            i = queue[head]
            head += 1
            for j in voxels.links[i]:
                smooth = j >= 0 and abs(dot(row(voxels.normals, i), row(voxels.normals, j))) > SMOOTH_COSINE
                if smooth and segments[j] == -2:
                    queue[tail], segments[j] = j, seed
                    tail += 1
        sizes[seed] = tail


def _noise(voxels: Voxels) -> float:
    """The roughness of the flatter parts, which is the sensor's doing rather than the shapes'."""
    stride = 1 + len(voxels.points) // 4000
    rough = np.sort(voxels.roughness[::stride][voxels.links[::stride, 3] >= 0])
    return float(rough[len(rough) // 3]) if len(rough) else 0.0


def prepare_level(
    points: Floats, step: float, widest_model: float, image: RangeImage, ground: Flags | None = None
) -> Level:
    """Voxels, normals, background and key points of a cloud, in steps. `widest_model` is in steps too.

    `ground` marks the points known to be ground, in a scan from above whose z is up.
    """
    cells, labels = label_cells(points, step / 2)
    fine = cell_means(points, labels, len(cells.keys)) / np.float32(step)
    voxels, parents = voxelise(fine)
    noise = _noise(voxels)
    if noise > 0.3:
        # Normals need a wider view, and the narrow one clipped the noise.
        voxels, parents = voxelise(fine, reach=2)
        noise = _noise(voxels)
    background, planes = find_planes(voxels, 1.15 * widest_model + 2, noise)
    footing = None
    if ground is not None:
        earth = np.bincount(parents[labels], ground - 0.5) > 0
        background, footing = background | earth, fit_footing(voxels.points[earth])
    foreground = np.flatnonzero(~background & (voxels.links[:, 1] >= 0)).astype(np.int32)
    foreground = foreground[voxels.normals[foreground].any(axis=1)]

    signed = image.pixel > 0
    if signed:
        sensor = (sensor_of(image) / step).astype(np.float32)
        signs = np.copysign(np.float32(1), np.einsum("ij,ij->i", sensor - voxels.points, voxels.normals))
    else:
        signs = outward_signs(voxels, foreground)
        if ground is not None:
            upward = voxels.normals[:, 2]
            signs = np.where(np.abs(upward) > 0.4, np.sign(upward), signs)
    voxels.normals[:] *= signs[:, None]

    segments, sizes = np.full(len(background), -1, np.int32), np.zeros(len(background), np.int32)
    segments[foreground] = -2
    _segment(voxels, foreground, segments, sizes)

    places, normals = voxels.points.take(foreground, axis=0), voxels.normals.take(foreground, axis=0)
    kept = thin(places, normals, SUPPORT_SPACING)[0]
    places, normals = places.take(kept, axis=0), normals.take(kept, axis=0)
    return Level(
        step=step,
        fine=fine,
        fine_grid=None if signed else build_grid(fine, _GRID_CELL),
        parents=parents,
        voxels=voxels,
        cloud=Cloud(voxels.points, voxels.normals, signed, build_grid(voxels.points, _GRID_CELL)),
        background=background,
        planes=planes,
        footing=footing,
        segments=segments,
        segment_sizes=sizes,
        support=Cloud(places, normals, signed, build_grid(places, _GRID_CELL)),
        support_voxels=foreground[kept],
        sides=(1,) if signed or ground is not None else (1, -1),
        keys=thin(places, normals, _KEY_SPACING)[0],
        noise=noise,
    )
