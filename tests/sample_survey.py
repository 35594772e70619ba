"""The sample object at the size of a lorry, several times in a field, as scanned from the air."""

from dataclasses import replace

import numpy as np

import sample_scene

CRS = "EPSG:32632"
CORNER = np.array([512_000.0, 5_403_000.0, 300.0])
_METRES_PER_MM = 0.035
_WIDTH, _DENSITY = 72, 50


def model():
    small = sample_scene.model()
    return replace(small, vertices=small.vertices * _METRES_PER_MM, units="m")


def scan():
    """The points, and each object's true `T_scene_model`."""
    random = np.random.default_rng(0)
    count = _WIDTH**2 * _DENSITY
    feet = np.c_[random.uniform(0, _WIDTH, (count, 2)), np.zeros(count)]
    upwards = np.c_[random.uniform(-0.5, 0.5, (count, 2)), np.ones(count)]
    heights, poses = np.zeros(count), []
    for x, y in np.mgrid[14:60:22, 14:60:22].reshape(2, -1).T:
        turn, pose = random.uniform(0, 2 * np.pi), np.eye(4)
        pose[:2] = [[np.cos(turn), -np.sin(turn), 0, x], [np.sin(turn), np.cos(turn), 0, y]]
        near = np.flatnonzero(np.hypot(feet[:, 0] - x, feet[:, 1] - y) < 10)
        starts, rays = (feet[near] - pose[:3, 3]) @ pose[:3, :3], upwards[near] @ pose[:3, :3]
        for block in sample_scene.BLOCKS_MM * _METRES_PER_MM:
            crossings = (block[:, None] - starts) / rays
            enter, leave = crossings.min(0).max(-1), crossings.max(0).min(-1)
            heights[near] = np.maximum(heights[near], np.where(enter < leave, leave, 0))
        pose[:3, 3] += CORNER
        poses.append(pose)
    return feet + upwards * heights[:, None] + random.normal(0, 0.02, (count, 3)) + CORNER, np.array(poses)
