"""The keyword options that say how to read a scan or a model."""

from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from typing import Any, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from spinscan.client.sources import AnySource, FilePath, units_of
from spinscan.formats.types import Calibration, PointCloud
from spinscan.schemas.requests import ModelOptions, SceneOptions
from spinscan.schemas.units import Unit

CameraSource = ArrayLike | Calibration | FilePath | Mapping[str, Any]
"""`K`; a `Calibration`; a calibration file; or the API's fields, with a path as `file`."""
AddFile = Callable[[AnySource], str]
"""Takes a source in, and gives the id that stands for it in a request."""


class SceneKeywords(TypedDict, total=False):
    units: Unit | None
    viewpoint: ArrayLike | None
    K: ArrayLike | None
    camera: CameraSource | None
    depth_scale: float | None
    spacing: ArrayLike | None
    series: int | None
    floats_per_point: int | None
    columns: ArrayLike | None


class SearchKeywords(SceneKeywords, total=False):
    models: Sequence[str] | None
    min_confidence: float


class ModelKeywords(TypedDict, total=False):
    units: Unit | None
    spacing: ArrayLike | None
    series: int | None
    crop: ArrayLike | None
    density: float | None


def plain(keywords: Mapping[str, Any]) -> dict[str, Any]:
    """Those that are given, with lists in place of arrays."""
    return {key: np.asarray(value).tolist() for key, value in keywords.items() if value is not None}


def split_search(keywords: SearchKeywords) -> tuple[dict[str, Any], SceneKeywords]:
    """What to look for, and how to read the scan."""
    scene: Any = dict(keywords)
    models = scene.pop("models", None)
    if models is not None and (isinstance(models, str) or not models):
        raise ValueError("`models` must be a list of one or more names, or None for the whole library.")
    choice = plain({"min_confidence": scene.pop("min_confidence", None)})
    return choice | ({"models": list(models)} if models else {}), scene


def camera_fields(camera: CameraSource, add: AddFile) -> dict[str, Any]:
    if isinstance(camera, Calibration):
        return plain({name: getattr(camera, name) for name in ("K", "distortion", "T_camera_scene")})
    if isinstance(camera, str | PathLike):
        return {"file": add(camera)}
    if not isinstance(camera, Mapping):
        return plain({"K": camera})
    return plain({**camera, "file": add(camera["file"]) if "file" in camera else None})


def scene_options(scan: AnySource, keywords: SceneKeywords, add: AddFile) -> SceneOptions:
    """The keywords, checked, over what a cloud or a mesh says of itself."""
    given = plain({**keywords, "camera": None, "K": None})
    cameras = [camera for camera in (keywords.get("K"), keywords.get("camera")) if camera is not None]
    if len(cameras) > 1:
        raise ValueError("Give `K` or `camera`, not both.")
    if cameras:
        given["camera"] = camera_fields(cameras[0], add)
    if isinstance(scan, PointCloud) and scan.viewpoint is not None:
        given.setdefault("viewpoint", scan.viewpoint.tolist())
    return SceneOptions.model_validate({"units": units_of(scan)} | given)


def model_options(model: AnySource, keywords: ModelKeywords) -> ModelOptions:
    return ModelOptions.model_validate({"units": units_of(model)} | plain(keywords))
