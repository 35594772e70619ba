"""Recognition, taking what the client takes."""

from collections.abc import Sequence
from os import PathLike
from typing import Unpack

from spinscan.client.options import SceneKeywords
from spinscan.client.sources import ModelSource, Source, as_content
from spinscan.formats.clean import clean
from spinscan.formats.read import load, read_model, to_surface
from spinscan.formats.types import Articulated, Model, PointCloud
from spinscan.local.files import read_options
from spinscan.recognition.pipeline import recognize
from spinscan.schemas.search import DEFAULT_MIN_CONFIDENCE, SearchResult
from spinscan.schemas.units import Unit
from spinscan.store.scenes import scene_cloud
from spinscan.surface.library import LibraryModel, build_model


def load_model(name: str, model: ModelSource, *, units: Unit | None = None) -> LibraryModel:
    """Build a model's stack. Keep the result, to search many scans with it."""
    surface: Model
    if isinstance(model, str | PathLike):
        surface = read_model(model)
    else:
        surface = model if isinstance(model, Articulated) else to_surface(clean(as_content(model)))
    return LibraryModel(name, build_model(surface), units or surface.units)


def read_cloud(scan: Source, scene: SceneKeywords) -> PointCloud:
    options = read_options(scan, scene)
    content = load(scan, layout=options) if isinstance(scan, str | PathLike) else clean(as_content(scan))
    return scene_cloud(to_surface(content, K=options.K, depth_scale=options.depth_scale), options)


def search(
    scan: Source,
    models: Sequence[LibraryModel],
    *,
    min_confidence: float = DEFAULT_MIN_CONFIDENCE,
    **scene: Unpack[SceneKeywords],
) -> SearchResult:
    """Find `models` in a scan, as the server would. Raises `InputError` for input that it would refuse."""
    cloud = read_cloud(scan, scene)
    return recognize(cloud, models, min_confidence=min_confidence).model_copy(update={"crs": cloud.crs})
