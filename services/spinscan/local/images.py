"""The jobs that take images, taking what the client takes."""

from collections.abc import Sequence

from numpy.typing import ArrayLike

from spinscan.client.images import ImageSource, LabelledPicture, colour_source, horizon_request
from spinscan.client.options import CameraSource
from spinscan.client.sources import FilePath
from spinscan.coregistration.colour.table import Table
from spinscan.coregistration.colour.training import train
from spinscan.coregistration.inputs import examples_of, orient_photo
from spinscan.formats.dem import read_dem
from spinscan.formats.types import Dem
from spinscan.local.files import local_files
from spinscan.schemas.colour import ColourResult
from spinscan.schemas.horizon import HorizonResult, Orientation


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
