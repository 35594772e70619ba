"""Compile or load the horizon's kernels before the first real job, on a tiny case."""

from collections.abc import Callable

import numpy as np

from spinscan.coregistration.horizon.pipeline import orient
from spinscan.coregistration.horizon.terrain import cast, stand
from spinscan.formats.types import Dem, Image
from spinscan.simulate.landscape import pinhole


def warm_up(on_stage: Callable[[str, float], None]) -> None:
    on_stage("compile", 0.0)
    rng, position = np.random.default_rng(0), np.array([32.0, 32, 1])
    dem = Dem(10 * rng.random((64, 64), np.float32), np.eye(3))
    cast(stand(dem, position), np.eye(3))
    photo = Image(rng.random((64, 64), np.float32))
    orient(
        photo, pinhole(60, (64, 64)), dem, position, on_stage=lambda _, done: on_stage("compile", 0.2 + done)
    )
