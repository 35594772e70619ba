"""Compile or load every kernel before the first real job, by searching a tiny scene."""

from dataclasses import replace

import numpy as np

from spinscan.formats.types import PointCloud
from spinscan.geometry.sampling import cloud_from_mesh
from spinscan.recognition.pipeline import LibraryModel, OnStage, recognize
from spinscan.simulate.shapes import box, merge
from spinscan.surface.stack import build_stack


def warm_up(on_stage: OnStage) -> None:
    on_stage("compile", 0.0)
    step = merge([box((0, 0, 0), (4, 2, 1)), box((0, 0, 1), (1, 1.2, 2.5))])
    models = [LibraryModel("step", build_stack(step))]
    on_stage("compile", 0.35)
    points = models[0].stack.surface.points.astype(np.float64) * models[0].stack.step
    facing = models[0].stack.surface.normals @ np.ones(3) > 0
    scan = PointCloud(points[facing], viewpoint=np.full(3, 20.0))
    recognize(scan, models, on_stage=lambda _, done: on_stage("compile", 0.35 + 0.6 * done))
    on_stage("compile", 0.95)
    recognize(replace(cloud_from_mesh(step, 2000), viewpoint=None), models)
