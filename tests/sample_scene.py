"""An object of three blocks on a table, and an exact depth image of it, made without spinscan's simulator."""

import itertools

import numpy as np

from spinscan.formats.types import Mesh

BLOCKS_MM = np.array(
    [[[0, 0, 0], [160, 90, 25]], [[0, 0, 25], [30, 90, 110]], [[95, 10, 25], [135, 45, 70]]], float
)
K = [[500.0, 0.0, 159.5], [0.0, 500.0, 119.5], [0.0, 0.0, 1.0]]
DEPTH_OPTIONS = {"units": "m", "K": K, "depth_scale": 0.0001}
_SIDES = [[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]]


def model():
    corners = [corner for block in BLOCKS_MM for corner in itertools.product(*block.T)]
    sides = np.concatenate([np.add(_SIDES, 8 * i) for i in range(len(BLOCKS_MM))])
    return Mesh(np.array(corners), np.concatenate([sides[:, [0, 1, 2]], sides[:, [0, 2, 3]]]), units="mm")


def scan(with_object=True):
    """The depth image in tenths of a millimetre, and the true `T_scene_model` in metres."""
    eye, target = np.array([0.5, -0.35, 0.5]), np.array([0.08, 0.045, 0.03])
    forward = (target - eye) / np.linalg.norm(target - eye)
    right = np.cross(forward, [0, 0, 1]) / np.hypot(*forward[:2])
    rotation = np.array([right, np.cross(forward, right), forward])
    rows, columns = np.indices((240, 320))
    rays = np.dstack([columns, rows, np.ones_like(rows)]) @ np.linalg.inv(K).T @ rotation
    depth = -eye[2] / rays[..., 2]
    for block in BLOCKS_MM / 1000 if with_object else []:
        crossings = (block[:, None, None] - eye) / rays
        enter, leave = crossings.min(0).max(-1), crossings.max(0).min(-1)
        depth = np.where(enter < leave, np.minimum(depth, enter), depth)
    pose = np.eye(4)
    pose[:3] = np.c_[rotation, -rotation @ eye]
    return np.round(depth * 10_000).astype(np.uint16), pose


def points(depth):
    """Of a depth image from `scan`, in metres."""
    rays = np.dstack([*np.indices(depth.shape)[::-1], np.ones(depth.shape)]) @ np.linalg.inv(K).T
    return (rays * depth[..., None] / 10_000).reshape(-1, 3)
