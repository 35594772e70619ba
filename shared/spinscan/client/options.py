"""The keyword options that say how to read a scan."""

from typing import TypedDict

import numpy as np
from numpy.typing import ArrayLike

from spinscan.client.sources import Source, units_of
from spinscan.formats.types import PointCloud
from spinscan.schemas.requests import SceneOptions
from spinscan.schemas.units import Unit


class SceneKeywords(TypedDict, total=False):
    units: Unit | None
    viewpoint: ArrayLike | None
    K: ArrayLike | None
    depth_scale: float | None


def scene_options(scan: Source, keywords: SceneKeywords) -> SceneOptions:
    """The keywords, checked, over what a cloud or a mesh says of itself."""
    given = {key: np.asarray(value).tolist() for key, value in keywords.items() if value is not None}
    if "K" in given:
        given["camera"] = {"K": given.pop("K")}
    if isinstance(scan, PointCloud) and scan.viewpoint is not None:
        given.setdefault("viewpoint", scan.viewpoint.tolist())
    return SceneOptions.model_validate({"units": units_of(scan)} | given)
