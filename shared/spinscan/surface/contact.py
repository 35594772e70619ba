"""How the scan's points lie on, in and around a posed model. This needs no viewpoint."""

import math
from typing import NamedTuple

import numpy as np

from spinscan.geometry.closest import Surface, locate
from spinscan.geometry.icp import BATCH, add_equations, align, solve, write_equation
from spinscan.geometry.kernel import Doubles, Floats, Ints, inner, kernel
from spinscan.geometry.normals import Voxels
from spinscan.geometry.planes import Planes
from spinscan.geometry.vectors import dot, move, move_back, rotate, row, squared_gap
from spinscan.surface.level import SMOOTH_COSINE, Cloud
from spinscan.surface.screening import pick_evenly, points_near

CHANNELS = (
    # Points on the model, and sums over them.
    "on", "error", "error_2", "cosine", "roughness", "segment_share", "tight",
    # Points near it that do not fit.
    "askew", "loose", "inside", "outside", "background_on", "background_inside",
    # Where the scan's surface carries on from the matched points: smoothly, or in any way.
    "leak", "far_leak", "attached", "sunk",
)  # fmt: skip
ON, ERROR, _ERROR_2, _COSINE, _ROUGHNESS, _SEGMENT_SHARE, _TIGHT = range(7)
_ASKEW, _LOOSE, _INSIDE, _OUTSIDE, _BACKGROUND_ON, _BACKGROUND_INSIDE = range(7, 13)
_LEAK, _FAR_LEAK, _ATTACHED, _SUNK = range(13, 17)
WITNESSES = 48
"""How many of its matched points each pose keeps, to tell which poses claim the same points."""


class Scan(NamedTuple):
    """The parts of a `Level` that these kernels read."""

    cloud: Cloud
    voxels: Voxels
    segments: Ints
    segment_sizes: Ints
    planes: Planes
    tolerance: float


@kernel
def refine(cloud: Cloud, surface: Surface, radius: float, tolerance: float, poses: Doubles) -> None:
    """Align each pose with the points near it, in place."""
    found, chosen = np.empty(16384, np.int32), np.empty(3 * BATCH, np.int32)
    for pose in poses:
        # A pose that travels far reaches points that were not near it at the start.
        for _ in range(3):
            before = move_back(pose, (0.0, 0.0, 0.0))
            some = pick_evenly(found, points_near(cloud, surface, radius, pose, found), chosen)
            gates = (tolerance + 0.9, 1.7 * tolerance)
            align(surface, cloud.points, cloud.normals, cloud.signed, some, pose, gates, 7, 0.15)
            if squared_gap(before, move_back(pose, (0.0, 0.0, 0.0))) < 0.4:
                break


@inner
def _classify(background: bool, height: float, gap: float, cosine: float, tolerance: float) -> int:
    if background:
        return _BACKGROUND_ON if gap < tolerance else _BACKGROUND_INSIDE if height < -gap / 2 else -1
    if gap < tolerance:
        return ON if cosine > 0.6 else _ASKEW
    return _LOOSE if gap < 1.8 * tolerance else _INSIDE if height < -gap / 2 else _OUTSIDE


@kernel
def _follow(
    scan: Scan, queue: Ints, matched: int, patches: Ints, marks: Ints, mark: int, smooth: bool, tally: Floats
) -> None:
    """Walk outward from the matched points at the head of `queue`, and tally the misfits that are reached."""
    voxels, head, tail = scan.voxels, 0, matched
    for i in queue[:matched]:
        marks[i] = mark
    for hop in range(5):
        ring, head = queue[head:tail], tail
        for i in ring:
            for j in voxels.links[i]:
                if j < 0:
                    break
                if marks[j] == mark or scan.segments[j] < 0 or tail == len(queue):
                    continue
                if not smooth or abs(dot(row(voxels.normals, i), row(voxels.normals, j))) > SMOOTH_COSINE:
                    marks[j], patches[j], queue[tail] = mark, patches[i], j
                    tail += 1
                    if smooth:
                        tally[_LEAK if hop < 2 else _FAR_LEAK, patches[j]] += 1
                    elif hop > 0:
                        tally[_ATTACHED, patches[j]] += 1


@kernel
def _tally_sunk(
    planes: Planes, surface: Surface, patch_of: Ints, pose: Doubles, tolerance: float, tally: Floats
) -> None:
    """The share of the model that reaches through a wide plane to the side away from its centre."""
    count = min(len(surface.points), 200)
    for k in range(len(planes.frames)):
        side = math.copysign(1.0, move(planes.frames[k], move_back(pose, (0.0, 0.0, 0.0)))[2])
        for i in range(count):
            x, y, z = move(planes.frames[k], move_back(pose, row(surface.points, i)))
            if (
                z * side < -0.6 - tolerance
                and abs(x) < planes.extents[k, 0]
                and abs(y) < planes.extents[k, 1]
            ):
                tally[_SUNK, patch_of[i]] += 1 / count


@kernel
def tally_contact(
    scan: Scan,
    surface: Surface,
    patch_of: Ints,
    radius: float,
    poses: Doubles,
    tallies: Floats,
    stiffness: Doubles,
    witnesses: Ints,
) -> None:
    """Fill `tallies[pose, channel, patch]`, how firmly each of six motions is held, and the witnesses."""
    cloud, tolerance, size = scan.cloud, scan.tolerance, len(scan.segments)
    found, queue, system = np.empty(65536, np.int32), np.empty(16384, np.int32), np.empty((6, 7))
    patches, marks, in_segment = np.empty(size, np.int32), np.zeros(size, np.int32), np.zeros(size, np.int32)
    terms = np.empty((7, BATCH), np.float32)
    for k in range(len(poses)):
        pose, tally, matched = poses[k], tallies[k], 0
        system.fill(0.0)
        for i in found[: points_near(cloud, surface, radius, pose, found)]:
            p = move(pose, row(cloud.points, i))
            sample, height, overhang, cosine = locate(
                surface, p, rotate(pose, row(cloud.normals, i)), cloud.signed
            )
            gap = math.sqrt(height * height + overhang * overhang)
            channel, patch = _classify(scan.segments[i] < 0, height, gap, cosine, tolerance), patch_of[sample]
            if channel >= 0:
                tally[channel, patch] += 1
            if channel == ON and matched < len(queue):
                tally[ERROR, patch] += height
                tally[_ERROR_2, patch] += gap * gap
                tally[_COSINE, patch] += cosine
                tally[_ROUGHNESS, patch] += scan.voxels.roughness[i]
                tally[_TIGHT, patch] += gap < 0.4 * tolerance and cosine > 0.9
                write_equation(terms, matched % BATCH, p, row(surface.smooth, sample), 0.0, 1.0)
                if matched % BATCH == BATCH - 1:
                    add_equations(system, terms, BATCH)
                queue[matched], patches[i] = i, patch
                in_segment[scan.segments[i]] += 1
                matched += 1
        for i in queue[:matched]:
            tally[_SEGMENT_SHARE, patches[i]] += (
                in_segment[scan.segments[i]] / scan.segment_sizes[scan.segments[i]]
            )
        for i in queue[:matched]:
            in_segment[scan.segments[i]] = 0
        for walk in range(2):
            _follow(scan, queue, matched, patches, marks, 2 * k + walk + 1, walk == 0, tally)
        _tally_sunk(scan.planes, surface, patch_of, pose, tolerance, tally)
        pick_evenly(queue, matched, witnesses[k])
        add_equations(system, terms, matched % BATCH)
        solve(system, 0.05)
        for motion in range(6):
            stiffness[k, motion] = system[motion, motion]
