"""Recognition by parts: the fits of an articulated model's large links become fits of the whole model."""

from typing import NamedTuple

import numpy as np

from spinscan.geometry.kernel import Doubles, Floats
from spinscan.geometry.kinematics import link_poses, posed_mesh
from spinscan.surface.articulation import Articulator, Points, Posture
from spinscan.surface.assembly import Assembly
from spinscan.surface.competition import Entry
from spinscan.surface.features import pose_features
from spinscan.surface.level import Level
from spinscan.surface.network import load_network
from spinscan.surface.search import Fits, measure_poses
from spinscan.surface.sight import Sight
from spinscan.surface.stack import build_stack

_WORTH_ARTICULATING = -11.0
_TRIES_A_PLACE = 8
_MOST_POINTS = 900


def _points_around(level: Level, centre: Doubles, reach: float) -> Points:
    voxels = (level.segments >= 0) & (np.linalg.norm(level.voxels.points - centre, axis=1) < reach)
    near = np.flatnonzero(voxels[level.parents])
    near = near[:: 1 + len(near) // _MOST_POINTS]
    normals, weight = level.voxels.normals[level.parents[near]], voxels.sum() / max(len(near), 1)
    return Points(level.fine[near], normals, level.cloud.signed, 1.3 * level.tolerance, weight)


class _Attempt(NamedTuple):
    score: float
    claimed: Floats
    anchor: str
    fitter: Articulator
    posture: Posture
    backers: int


def _as_rigid(level: Level, sight: Sight, name: str, assembly: Assembly, attempt: _Attempt) -> Entry:
    """The model frozen in its posture, to be measured and to compete like any other."""
    model, posture = assembly.model, attempt.fitter.refine(attempt.posture)
    stack = build_stack(posed_mesh(model, posture.values), assembly.step)
    pose = stack.frame.to_stack @ posture.poses[model.root]
    fits = measure_poses(level, sight, stack, pose[None].copy(), np.array([attempt.backers], np.int32))

    values, to_scene_unit = attempt.fitter.settled(posture), level.step / assembly.step
    fitted, reported = (
        link_poses(model.root, model.joints, v)[attempt.anchor] for v in (posture.values, values)
    )
    to_reported = fitted @ np.linalg.inv(reported)
    to_reported[:3, 3] *= to_scene_unit
    joints = {}
    for joint in model.joints:
        value = values[joint.name]
        joints[joint.name] = value * to_scene_unit if value and joint.kind == "prismatic" else value
    return Entry(name, stack, level.step, fits, joints, to_reported)


def assemble(
    level: Level, sight: Sight, name: str, assembly: Assembly, anchor_fits: list[Fits]
) -> list[Entry]:
    """The best posture at each place where an anchor fits."""
    starts = [
        (odds, anchor, np.linalg.inv(stack.frame.to_stack) @ pose, np.linalg.inv(pose)[:3, 3], backers)
        for (anchor, stack), fits in zip(assembly.anchors.items(), anchor_fits, strict=True)
        for odds, pose, backers in zip(
            load_network("pose").log_odds(pose_features(fits.measures)), *fits[:2], strict=True
        )
        if odds > _WORTH_ARTICULATING
    ]
    tried = []
    places = np.empty((0, 3))
    for _, anchor, pose, place, backers in sorted(starts, key=lambda start: -start[0]):
        if (np.linalg.norm(places - place, axis=1) < assembly.span / 4).sum() >= _TRIES_A_PLACE:
            continue
        places = np.vstack([places, place])
        scan = _points_around(level, place, 0.8 * assembly.span)
        fitter = Articulator(assembly, anchor, scan)
        posture = fitter.search(pose)
        claimed = scan.points[posture.explained > 0.3]
        close = np.linalg.norm(scan.points - place, axis=1) < assembly.anchors[anchor].radius
        if len(claimed) * scan.weight > 30 and (posture.explained[close] > 0.3).sum() > 0.6 * close.sum():
            tried.append(
                _Attempt(posture.explained.sum() * scan.weight, claimed, anchor, fitter, posture, backers)
            )

    found, taken = [], set[bytes]()
    for attempt in sorted(tried, key=lambda attempt: -attempt.score):
        cells = {cell.tobytes() for cell in np.floor(attempt.claimed / 2).astype(np.int32)}
        if len(cells & taken) < 0.3 * len(cells):
            taken |= cells
            found.append(_as_rigid(level, sight, name, assembly, attempt))
    return found
