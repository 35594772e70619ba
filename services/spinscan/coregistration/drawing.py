"""From a finished `coregister` or `horizon` job to its overlay."""

from PIL.Image import Image

from spinscan.coregistration.horizon.overlay import draw_skyline
from spinscan.coregistration.inputs import photos_of, picture_of
from spinscan.coregistration.multisensor.overlay import draw_on_photo
from spinscan.coregistration.viewable import viewable
from spinscan.formats.dem import read_dem
from spinscan.geometry.overlay import labelled, sheet
from spinscan.jobs.task import Context
from spinscan.schemas.coregister import CoregisterRequest, CoregisterResult
from spinscan.schemas.drawing import DrawRequest
from spinscan.schemas.horizon import HorizonRequest, HorizonResult
from spinscan.store.posed import posed_models


def draw(order: DrawRequest, context: Context) -> Image:
    return (_skyline if "photo" in order.request else _images)(order, context)


def _skyline(order: DrawRequest, context: Context) -> Image:
    request, fetch = HorizonRequest.model_validate(order.request), context.store.files.fetch
    found = HorizonResult.model_validate(order.result).orientation
    photo, camera = picture_of(request.photo.file, request.photo.camera, fetch)
    if orientation := (order.options.corrected and found) or request.orientation:
        path, name = fetch(request.dem.file)
        picture = draw_skyline(photo, camera, read_dem(path, name=name), request.position, orientation)
    else:
        picture = viewable(photo)
    if found and order.options.corrected:
        return picture
    caption = "No orientation was found. " * (not found) + (
        "Drawn at the prior." if orientation else "No prior."
    )
    return labelled(picture, [((0, 20), caption)])


def _images(order: DrawRequest, context: Context) -> Image:
    request, fetch = CoregisterRequest.model_validate(order.request), context.store.files.fetch
    result, options = CoregisterResult.model_validate(order.result), order.options
    request.images = [image for image in request.images if options.image in (None, image.name)]
    models = posed_models(result, options, context.models, fetch)
    offsets, photos = result.offsets if options.corrected else {}, photos_of(request, fetch)
    pictures = [draw_on_photo(photo, models, offsets.get(photo.name, (0, 0))) for photo in photos]
    if len(pictures) > 1:
        for picture, photo in zip(pictures, photos, strict=True):
            labelled(picture, [((0, 20), photo.name)])
    return sheet(pictures)
