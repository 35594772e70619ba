"""Simulated searches with known answers, run on all cores."""

import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from spinscan.formats.types import Mesh, PointCloud
from spinscan.recognition.pipeline import LibraryModel
from spinscan.simulate.scoring import pose_errors
from spinscan.simulate.trials import random_library, random_scan
from spinscan.surface.stack import build_stack
from spinscan.surface.symmetry import SAME_POSE


class Trial(NamedTuple):
    """`judges` are stacks of the true shapes, whose symmetries say which poses count as right."""

    scene: PointCloud
    models: list
    truths: list
    judges: dict

    def errors(self, name, poses):
        """For each `T_scene_model`, its error against the nearest true instance, in diameters."""
        errors = [
            pose_errors(self.judges[name], poses, t.T_scene_model) for t in self.truths if t.name == name
        ]
        return np.min([np.full(len(poses), np.inf), *errors], axis=0)

    def is_right(self, match):
        return bool(self.errors(match.model, np.array([match.T_scene_model]))[0] < SAME_POSE)


def labelled_trials(seed, scans, merged=False):
    """Scans of one random library."""
    rng = np.random.default_rng(seed)
    library = random_library(rng, rng.integers(2, 9), 0.5 if merged else 0.25)
    stacks = {name: build_stack(model) for name, model in library.models.items()}
    judges = {
        name: stacks[name] if isinstance(library.models[name], Mesh) else build_stack(shape)
        for name, shape in library.shapes.items()
    }
    models = [LibraryModel(name, stack, "m") for name, stack in stacks.items()]
    for _ in range(scans):
        scene, truths = random_scan(rng, library, merged)
        if len(scene.points) > 200:
            cloud = PointCloud(scene.points, viewpoint=scene.viewpoint, units="m", ground=scene.ground)
            yield Trial(cloud, models, truths, judges)


def _one_thread():
    os.environ["SPINSCAN_THREADS"] = "1"
    threadpool_limits(1)


def in_processes(function, items):
    """`map` over one single-threaded process a core."""
    with ProcessPoolExecutor(
        mp_context=multiprocessing.get_context("spawn"), initializer=_one_thread
    ) as pool:
        return list(pool.map(function, items))
