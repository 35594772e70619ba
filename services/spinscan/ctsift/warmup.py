"""Compile or load every kernel before the first real job, by searching a tiny scene."""

import numpy as np

from spinscan.ctsift.pipeline import OnStage, find_items
from spinscan.ctsift.reference import build_reference
from spinscan.formats.types import Volume


def warm_up(on_stage: OnStage) -> None:
    on_stage("compile", 0.0)
    values = np.zeros((24, 24, 24), np.float32)
    values[4:9, 4:20, 4:14] = values[4:18, 4:9, 4:9] = 1000
    block = Volume(values, np.eye(4))
    references = {"block": build_reference(block)}
    on_stage("compile", 0.9)
    find_items(block, references)
