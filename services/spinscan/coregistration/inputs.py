"""From requests, which name files, to what the pipelines take."""

from collections.abc import Callable, Iterator

from spinscan.coregistration.colour.training import Example
from spinscan.coregistration.horizon.pipeline import orient
from spinscan.coregistration.multisensor.optical import Photo
from spinscan.formats.images import read_image
from spinscan.formats.types import Calibration, Dem, Image
from spinscan.jobs.task import OnStage
from spinscan.schemas.camera import Camera
from spinscan.schemas.colour import ColourSource
from spinscan.schemas.coregister import Sensors
from spinscan.schemas.horizon import HorizonRequest, HorizonResult
from spinscan.schemas.problems import InputError
from spinscan.store.cameras import calibration_of
from spinscan.store.files import Fetch


def _image(file_id: str, fetch: Fetch) -> Image:
    path, name = fetch(file_id)
    return read_image(path, name=name)


def picture_of(file_id: str, camera: Camera, fetch: Fetch) -> tuple[Image, Calibration]:
    image, calibration = _image(file_id, fetch), calibration_of(camera, fetch)
    rows, columns = image.pixels.shape[:2]
    if calibration.size and calibration.size != (columns, rows):
        raise InputError(
            "camera-mismatch",
            f"{fetch(file_id).name} is {columns} x {rows} pixels, but its camera was calibrated at "
            f"{calibration.size[0]} x {calibration.size[1]}. Send the image at that size, or give its own K.",
        )
    return image, calibration


def examples_of(source: ColourSource, fetch: Fetch) -> Iterator[Example]:
    for image in source.images:
        yield Example(
            _image(image.file, fetch), _image(image.mask, fetch) if image.mask else None, image.boxes
        )


def photos_of(sensors: Sensors, fetch: Fetch) -> list[Photo]:
    return [
        Photo(each.name, each.kind, *picture_of(each.file, each.camera, fetch)) for each in sensors.images
    ]


def orient_photo(
    request: HorizonRequest, dem: Dem, fetch: Fetch, ready: Callable[[], OnStage]
) -> HorizonResult:
    """`ready` is called once the files are known to be good, and gives the reporter of stages."""
    photo, camera = picture_of(request.photo.file, request.photo.camera, fetch)
    result = orient(
        photo,
        camera,
        dem,
        request.position,
        prior=request.orientation,
        pixels=request.pixels,
        on_stage=ready(),
    )
    result.notes += [note for note in camera.notes if note not in result.notes]
    return result
