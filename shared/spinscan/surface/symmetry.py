"""The turns that map a model onto itself, or nearly so, and distances between poses that allow for them."""

import functools
import itertools
import math
from typing import NamedTuple

import numpy as np

from spinscan.geometry.closest import Surface
from spinscan.geometry.icp import align_each
from spinscan.geometry.kernel import Doubles, Ints, kernel
from spinscan.geometry.transforms import apply, random_rotations, rigid, rotation_about
from spinscan.geometry.vectors import move_back, row, squared_gap

SAME_POSE = 0.1
"""Two poses are one if the model's points move by less than this share of its diameter, on average."""
_TOLERANCE = 0.028
"""In diameters. A scanned model of a symmetric thing is seldom truer than this."""
_EXACT_SHARE = 0.965
_NEAR_SHARE = 0.5
_MAX_NEAR = 8
_RANDOM_STARTS = 300


class Symmetries(NamedTuple):
    """In the stack's frame. `exact` starts with the identity and leaves out turns about `free_axes`,
    which pass through the origin. `near` are the wrong poses that look most like the right one.
    `probes` are points that stand for the model and that no free turn moves."""

    exact: Doubles
    near: Doubles
    free_axes: Doubles
    probes: Doubles


@kernel
def _first_of_each(placed: Doubles, poses: Doubles, limit: float, room: int, owners: Ints) -> None:
    kept, count = np.empty(len(poses), np.int32), 0
    probes = placed.shape[1]
    for i in range(len(poses)):
        centre = move_back(poses[i], (0.0, 0.0, 0.0))
        for j in kept[:count]:
            if squared_gap(centre, move_back(poses[j], (0.0, 0.0, 0.0))) > 4 * limit * limit:
                continue
            for variant in placed:
                total = 0.0
                for k in range(probes):
                    here, there = move_back(poses[i], row(placed[0], k)), move_back(poses[j], row(variant, k))
                    total += math.sqrt(squared_gap(here, there))
                    if total > limit * probes:
                        break
                else:
                    owners[i] = j
                    break
            if owners[i] >= 0:
                break
        else:
            owners[i], kept[count] = i, i
            count += 1
            if count == room:
                break


def same_pose_as(symmetries: Symmetries, poses: Doubles, limit: float, room: int = -1) -> Ints:
    """For each scene-to-model pose, the first one within `limit` of it, which may be itself.

    Once `room` different poses are found, the rest get -1.
    """
    owners = np.full(len(poses), -1, np.int32)
    _first_of_each(apply(symmetries.exact, symmetries.probes), poses, limit, room, owners)
    return owners


def distinct(symmetries: Symmetries, poses: Doubles, limit: float, room: int = -1) -> Ints:
    """The indices of the poses that no earlier one is within `limit` of."""
    return np.flatnonzero(same_pose_as(symmetries, poses, limit, room) == np.arange(len(poses))).astype(
        np.int32
    )


@functools.cache
def _starts() -> Doubles:
    """Turns to try: a cube's, those about each principal axis, as on a gear, and random ones."""
    cube = [np.eye(3)[list(order)] * signs for order in itertools.permutations(range(3))
            for signs in itertools.product((1, -1), repeat=3)]  # fmt: skip
    starts = [turn for turn in cube if np.linalg.det(turn) > 0]
    for axis, angle in itertools.product(range(3), np.linspace(0, 2 * np.pi, 48, endpoint=False)):
        turn = rotation_about(np.eye(3)[axis], angle)
        starts += [turn, turn @ np.diag(2 * np.eye(3)[axis - 1] - 1)]
    return rigid(np.concatenate([starts, random_rotations(np.random.default_rng(0), _RANDOM_STARTS)]))


def find_symmetries(surface: Surface, diameter: float) -> Symmetries:
    """For a surface centred on its centroid and turned to its principal axes, with shuffled samples."""
    points, normals = surface.points.copy(), surface.smooth.copy()

    def overlaps(poses: Doubles, samples: int, rounds: int, outliers: float = 0) -> Doubles:
        """Align the surface with itself from each pose, in place, and give the share that coincides."""
        chosen, gates = (
            np.arange(min(samples, len(points)), dtype=np.int32),
            (2.5 if rounds > 6 else 1.0, 0.8),
        )
        gaps = align_each(surface, points, normals, True, chosen, poses, gates, rounds, 0.0) / diameter
        # Even a small part settles the pose if it stands well out.
        shares: Doubles = (
            1 - (gaps > _TOLERANCE).mean(axis=1) - outliers * (gaps > 2.2 * _TOLERANCE).mean(axis=1)
        )
        return shares

    def turns_freely(axis: Doubles) -> bool:
        turns = rigid([rotation_about(axis, angle) for angle in (0.41, 1.13, 1.94, 2.72)])
        return bool(overlaps(turns, 4000, 2, 12).mean() > _EXACT_SHARE)

    free_axes = np.array([axis for axis in np.eye(3) if turns_freely(axis)]).reshape(-1, 3)
    if len(free_axes) > 1:
        return Symmetries(np.eye(4)[None], np.empty((0, 4, 4)), np.eye(3), np.zeros((1, 3)))
    # Tilting moves a flat disc's rim though its axis is short, so the axis is given the model's reach.
    probes = (
        np.vstack([free_axes, -free_axes]) * diameter / 3
        if len(free_axes)
        else points[:12].astype(np.float64)
    )
    plain = Symmetries(np.eye(4)[None], np.empty((0, 4, 4)), free_axes, probes)

    poses = _starts().copy()
    shares = overlaps(poses, 56, 10)
    poses = np.concatenate([plain.exact, poses[np.argsort(-shares, kind="stable")]])
    poses = poses[distinct(plain, poses, 0.03 * diameter, 128)][1:]
    shares = overlaps(poses, 400, 4)
    promising = shares > _EXACT_SHARE - 0.03
    shares[promising] = overlaps(poses[promising], 4000, 0, 12)
    order = np.argsort(-shares, kind="stable")
    poses, shares = poses[order], shares[order]

    exact = np.concatenate([plain.exact, poses[shares > _EXACT_SHARE]])
    symmetric = plain._replace(exact=exact[distinct(plain, exact, 0.03 * diameter)])
    near = np.concatenate([plain.exact, poses[shares > _NEAR_SHARE]])
    return symmetric._replace(
        near=near[distinct(symmetric, near, 1.5 * SAME_POSE * diameter, _MAX_NEAR + 1)][1:]
    )
