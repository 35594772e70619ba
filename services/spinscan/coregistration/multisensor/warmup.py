"""Compile or load every kernel before the first real job, by searching a tiny capture."""

from collections.abc import Callable

import numpy as np

from spinscan.coregistration.pipeline import Photo, coregister
from spinscan.geometry.meshes import merge
from spinscan.schemas.coregister import Start
from spinscan.simulate.rigs import field_capture
from spinscan.simulate.shapes import box
from spinscan.surface.library import LibraryModel
from spinscan.surface.stack import build_stack


def warm_up(on_stage: Callable[[str, float], None]) -> None:
    on_stage("compile", 0.0)
    block = merge([box((0, 0, 0), (4, 2, 1)), box((0, 0, 1), (1, 1.2, 2.5))])
    models = [LibraryModel("block", build_stack(block), "m")]
    on_stage("compile", 0.3)
    capture = field_capture(np.random.default_rng(0), block, "block", 400, False, ("color",))
    photos = [Photo(shot.kind, shot.kind, shot.image, shot.camera) for shot in capture.shots]
    start = Start(model="block", T_scene_model=capture.truths[0].T_scene_model.tolist())
    coregister(
        capture.scan,
        models,
        photos,
        starts=[start],
        on_stage=lambda _, done: on_stage("compile", 0.3 + 0.7 * done),
    )
