"""From a prepared scene and its models to each model's likeliest rough poses."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spinscan.geometry.kernel import Doubles, Floats, Ints
from spinscan.geometry.neighbours import thin
from spinscan.geometry.threads import chunks, parallel_map
from spinscan.surface.consistency import Voters, enrol_voters, poses_from_turns, vote
from spinscan.surface.level import Level
from spinscan.surface.spin import MATCHES_PER_MODEL, best_matches, compression_basis, spin_images
from spinscan.surface.stack import Stack

_SAME_TURN = (1 + 2 * math.cos(math.radians(25))) / 3
_SAME_PLACE = 2.2


class SceneKeys(NamedTuple):
    points: Floats
    normals: Floats
    images: Floats
    voters: Voters


class Hypotheses(NamedTuple):
    """Scene-to-stack poses, the likeliest first, and how many correspondences gave each."""

    poses: Doubles
    backers: Ints


def describe_keys(level: Level, keys: Ints) -> SceneKeys:
    """Spin images and voters of the key points; of both sides, where the normals' sign is a guess."""
    support = level.support

    def describe(task: tuple[int, slice]) -> SceneKeys:
        sign, part = task
        normals = support.normals if sign > 0 else -support.normals
        points, facing = support.points[keys[part]], normals[keys[part]]
        images = spin_images(points, facing, support.grid, support.points, normals)
        return SceneKeys(
            points, facing, images, enrol_voters(points, facing, support.grid, support.points, normals)
        )

    parts = parallel_map(describe, [(sign, part) for sign in level.sides for part in chunks(len(keys), 512)])
    points, normals, images, voters = zip(*parts, strict=True)
    joined = Voters(*map(np.concatenate, zip(*voters, strict=True)))
    return SceneKeys(np.concatenate(points), np.concatenate(normals), np.concatenate(images), joined)


def correspond(keys: SceneKeys, stacks: Sequence[Stack]) -> list[Ints]:
    """For each model, pairs (scene key point, model key point) with alike spin images.

    The models compete for each key point, so the pairs grow only as the root of the library's size.
    """
    basis = compression_basis(keys.images)
    images = keys.images @ basis.T
    matches = parallel_map(lambda stack: best_matches(images, basis @ stack.keys.images), stacks)
    room = min(round(5 * math.sqrt(len(stacks))), MATCHES_PER_MODEL * len(stacks))
    likeness = np.concatenate([ranks for _, ranks in matches], axis=1)
    bar = np.partition(likeness, -room, axis=1)[:, -room, None]
    pairs = []
    for targets, ranks in matches:
        chosen = np.flatnonzero(ranks >= bar)
        # In the model's order, so that its table is read once.
        chosen = chosen[np.argsort(targets.take(chosen).astype(np.int16), kind="stable")]
        pairs.append(np.column_stack([chosen // MATCHES_PER_MODEL, targets.take(chosen)]).astype(np.int32))
    return pairs


def propose(keys: SceneKeys, stack: Stack, pairs: Ints) -> Hypotheses:
    """Turn pairs into poses, and merge the poses that agree."""
    turns, scores = vote(stack.turns, keys.voters, pairs)
    best = np.argsort(-scores, kind="stable")[: 400 + len(pairs) // 3]
    (here, there), scores = pairs[best].T, scores[best]
    scene, model = (
        (keys.points[here], keys.normals[here]),
        (stack.keys.points[there], stack.keys.normals[there]),
    )
    poses = poses_from_turns(scene, model, turns[best])

    centres = -np.einsum("nji,nj->ni", poses[:, :3, :3], poses[:, :3, 3])
    if len(stack.symmetries.free_axes):
        attitudes, alike = stack.symmetries.free_axes[0] @ poses[:, :3, :3], math.cos(math.radians(20))
    else:
        attitudes, alike = poses[:, :3, :3].reshape(-1, 9) / math.sqrt(3), _SAME_TURN
    leaders, groups = thin(centres.astype(np.float32), attitudes.astype(np.float32), _SAME_PLACE, alike)
    strength = np.bincount(groups, scores**3)
    order = np.argsort(-strength, kind="stable")[: 130 + len(pairs) // 12]
    return Hypotheses(poses[leaders[order]], np.bincount(groups)[order].astype(np.int32))
