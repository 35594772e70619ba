"""Compile or load detection's kernels before the first real job, on a tiny survey."""

from collections.abc import Callable

import numpy as np

from spinscan.detection.pipeline import detect
from spinscan.formats.survey import survey_of
from spinscan.geometry.meshes import merge
from spinscan.geometry.sampling import cloud_from_mesh
from spinscan.simulate.shapes import box, sheet
from spinscan.surface.library import LibraryModel, build_model


def warm_up(on_stage: Callable[[str, float], None]) -> None:
    on_stage("compile", 0.0)
    hut = merge([box((0, 0, 0), (4, 2, 1)), box((0, 0, 1), (1, 1.2, 2.5))])
    models = [LibraryModel("hut", build_model(hut))]
    lawn = sheet(np.array([[(-5, -5, 0), (9, -5, 0)], [(-5, 7, 0), (9, 7, 0)]]))
    survey = survey_of(cloud_from_mesh(merge([hut, lawn]), 8000))
    detect(survey, models, None, on_stage=lambda _, done: on_stage("compile", 0.4 + 0.6 * done))
