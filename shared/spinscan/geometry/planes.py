"""Tables, floors and walls: flat regions too wide to be part of any model."""

import math
from typing import NamedTuple

import numpy as np

from spinscan.geometry.kernel import Doubles, Flags, Ints, kernel
from spinscan.geometry.normals import Voxels, fit_plane, products
from spinscan.geometry.transforms import principal_axes, rigid
from spinscan.geometry.vectors import add, dot, row, squared_gap, sub, times

_MIN_COSINE = 0.9
_KEPT_PLANES = 4


class Planes(NamedTuple):
    """The largest planes: transforms into frames in which each is the rectangle `|x|, |y| < extents`."""

    frames: Doubles
    extents: Doubles


@kernel
def _grow_regions(voxels: Voxels, seeds: Ints, width: float, noise: float, regions: Ints) -> None:
    """Flood from each seed across voxels near one plane, which is refitted as the region grows."""
    queue = np.empty(len(regions), np.int32)
    visitor = np.full(len(regions), -1, np.int32)
    for seed in seeds:
        if visitor[seed] >= 0:
            continue
        origin, normal = row(voxels.points, seed), row(voxels.normals, seed)
        total, squares, mixed = (0.0, 0.0, 0.0), (0.0, 0.0, 0.0), (0.0, 0.0, 0.0)
        height, tolerance = 0.0, 0.12 + 2.5 * max(noise, voxels.roughness[seed])
        queue[0], visitor[seed] = seed, seed
        head, tail, members, next_fit, farthest = 0, 1, 0, 12, seed
        while head < tail:
            i = queue[head]
            head += 1
            # The foot of an object has bent normals: it joins the plane, but the flood stops there.
            if abs(dot(row(voxels.normals, i), normal)) < _MIN_COSINE:
                continue
            offset = sub(row(voxels.points, i), origin)
            offset_squares, offset_mixed = products(offset)
            total, squares, mixed = add(total, offset), add(squares, offset_squares), add(mixed, offset_mixed)
            members, farthest = members + 1, i
            if members == next_fit:
                next_fit += members // 3
                fitted, variance, across = fit_plane(members * 1.0, total, squares, mixed)
                if across > 0.5:
                    normal, height = fitted, dot(fitted, times(total, 1 / members))
                    tolerance = min(0.12 + 3 * max(noise, math.sqrt(variance)), 0.3 + 4 * noise)
            for j in voxels.links[i]:
                if j < 0:
                    break
                free = visitor[j] != seed and regions[j] < 0
                if free and abs(dot(sub(row(voxels.points, j), origin), normal) - height) < tolerance:
                    queue[tail], visitor[j] = j, seed
                    tail += 1
        span = 0.0
        for i in queue[:tail]:
            span = max(span, squared_gap(row(voxels.points, i), row(voxels.points, farthest)))
        # A mere strip may be the tangent to a row of objects.
        if span > width * width and members > 3 * width:
            for i in queue[:tail]:
                regions[i] = seed


def find_planes(voxels: Voxels, width: float, noise: float) -> tuple[Flags, Planes]:
    """Which voxels lie in a flat, connected region more than `width` across, and the largest such regions."""
    flat = np.flatnonzero((voxels.roughness <= 0.03 + 1.5 * noise) & (voxels.links[:, 4] >= 0))
    # Flat voxels are many: a scattered few find every wide region.
    seeds = np.random.default_rng(0).permutation(flat[::16]).astype(np.int32)
    regions = np.full(len(voxels.points), -1, np.int32)
    _grow_regions(voxels, seeds, width, noise, regions)
    sample = regions[::4]
    sizes = np.bincount(sample[sample >= 0], minlength=1)
    largest = np.flatnonzero(sizes > 16)
    largest = largest[np.argsort(-sizes[largest])[:_KEPT_PLANES]]
    planes = Planes(np.empty((len(largest), 4, 4)), np.empty((len(largest), 2)))
    for k, region in enumerate(largest):
        members = np.flatnonzero(sample == region)
        points = voxels.points[4 * members[:: 1 + len(members) // 500]].astype(np.float64)
        axes = principal_axes(points)
        local = points @ axes.T
        low, high = local.min(axis=0), local.max(axis=0)
        planes.frames[k] = rigid(axes, -np.append((low + high)[:2] / 2, local[:, 2].mean()))
        planes.extents[k] = (high - low)[:2] / 2
    return regions >= 0, planes
