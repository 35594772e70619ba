"""A request's cameras, with their calibration files read."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from spinscan.formats.cameras import read_calibration
from spinscan.formats.types import Calibration
from spinscan.schemas.camera import Camera
from spinscan.schemas.requests import SceneOptions
from spinscan.schemas.units import METRES
from spinscan.store.files import Fetch

_Options = TypeVar("_Options", bound=SceneOptions)


def calibration_of(camera: Camera, fetch: Fetch | None = None) -> Calibration:
    if camera.file is None:
        terms = np.array([*(camera.distortion or []), *[0.0] * 8][:8])
        calibration = Calibration(np.array(camera.K, np.float64), terms)
    else:
        assert fetch is not None
        path, name = fetch(camera.file)
        calibration = read_calibration(path, name=name, frame=camera.frame)
    if camera.T_camera_scene is None:
        return calibration
    return replace(calibration, T_camera_scene=np.array(camera.T_camera_scene, np.float64))


def with_camera_read(options: _Options, fetch: Fetch) -> _Options:
    """`options`, with numbers in place of a depth camera's file. A BOP file also gives the depth scale."""
    if options.camera is None or options.camera.file is None:
        return options
    found = calibration_of(options.camera, fetch)
    camera = Camera(
        K=found.K.tolist(), distortion=found.distortion.tolist(), T_camera_scene=found.T_camera_scene.tolist()
    )
    options = options.model_copy(update={"camera": camera})
    if options.depth_scale is None and found.millimetres_per_value:
        options.units = options.units or "mm"
        options.depth_scale = found.millimetres_per_value * METRES["mm"] / METRES[options.units]
    return options
