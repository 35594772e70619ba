"""Compile or load every kernel before the first real job, by searching a tiny scene."""

import numpy as np

from spinscan.formats.types import PointCloud
from spinscan.geometry.meshes import merge
from spinscan.geometry.sampling import cloud_from_mesh
from spinscan.recognition.pipeline import LibraryModel, OnStage, recognize
from spinscan.simulate.shapes import box
from spinscan.surface.stack import build_stack


def warm_up(on_stage: OnStage) -> None:
    on_stage("compile", 0.0)
    block = merge([box((0, 0, 0), (4, 2, 1)), box((0, 0, 1), (1, 1.2, 2.5))])
    stack = build_stack(block)
    models = [LibraryModel("block", stack)]
    on_stage("compile", 0.35)
    facing = stack.surface.normals @ np.ones(3) > 0
    scan = PointCloud(
        stack.surface.points[facing].astype(np.float64) * stack.step, viewpoint=np.full(3, 20.0)
    )
    recognize(scan, models, on_stage=lambda _, done: on_stage("compile", 0.35 + 0.6 * done))
    on_stage("compile", 0.95)
    recognize(cloud_from_mesh(block, 2000), models)
