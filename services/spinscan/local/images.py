"""The jobs that take images, taking what the client takes."""

from collections.abc import Mapping, Sequence
from typing import Unpack

from numpy.typing import ArrayLike

from spinscan.client.images import (
    ImageSource,
    LabelledPicture,
    SensorPicture,
    StartSource,
    colour_source,
    horizon_request,
    sensors_of,
)
from spinscan.client.options import CameraSource, SceneKeywords
from spinscan.client.sources import FilePath, Source
from spinscan.coregistration import pipeline
from spinscan.coregistration.colour.table import Table
from spinscan.coregistration.colour.training import train
from spinscan.coregistration.inputs import examples_of, orient_photo, photos_of
from spinscan.formats.dem import read_dem
from spinscan.formats.types import Dem
from spinscan.local.files import local_files
from spinscan.local.recognition import read_cloud
from spinscan.schemas.colour import ColourResult
from spinscan.schemas.coregister import CoregisterResult
from spinscan.schemas.horizon import HorizonResult, Orientation
from spinscan.schemas.search import DEFAULT_MIN_CONFIDENCE
from spinscan.surface.library import LibraryModel


def coregister(
    scan: Source,
    models: Sequence[LibraryModel],
    images: Sequence[SensorPicture] = (),
    *,
    starts: Sequence[StartSource] | None = None,
    sun: ArrayLike | None = None,
    tables: Mapping[str, Table] | None = None,
    min_confidence: float = DEFAULT_MIN_CONFIDENCE,
    **scene: Unpack[SceneKeywords],
) -> CoregisterResult:
    """Find `models` in a range scan and its images. `tables` are from `train_colours`, by model."""
    with local_files() as files:
        sensors = sensors_of(images, starts, sun, files.add)
        photos = photos_of(sensors, files.fetch)
    return pipeline.coregister(
        read_cloud(scan, scene),
        models,
        photos,
        starts=sensors.starts,
        sun=sensors.sun,
        tables=tables,
        min_confidence=min_confidence,
    )


def horizon(
    photo: ImageSource,
    camera: CameraSource,
    dem: FilePath | Dem,
    position: ArrayLike,
    *,
    orientation: Orientation | ArrayLike | None = None,
    pixels: ArrayLike = (),
) -> HorizonResult:
    """A camera's orientation, from the skyline in its photograph."""
    with local_files() as files:
        request = horizon_request(photo, camera, "", position, orientation, pixels, files.add)
        terrain = dem if isinstance(dem, Dem) else read_dem(dem)
        return orient_photo(request, terrain, files.fetch, lambda: lambda stage, done: None)


def train_colours(images: Sequence[LabelledPicture]) -> tuple[Table, ColourResult]:
    """A model's colour table, for `coregister`."""
    with local_files() as files:
        return train(examples_of(colour_source(images, files.add), files.fetch))
