"""The commands that take images."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

from spinscan.cli import options
from spinscan.cli.exit_codes import NO_MATCH
from spinscan.cli.options import keywords, remote

app = Typer()
Picture = Annotated[Path, Argument(exists=True, dir_okay=False, help="PNG, JPEG or TIFF.")]
Shots = Annotated[
    list[str] | None, Option(metavar="IMAGE=CAMERA", help="An image of this kind. May be repeated.")
]


@app.command()
def coregister(
    library: options.Library,
    scan: Annotated[Path, Argument(exists=True, dir_okay=False, help="A depth image, or one view's cloud.")],
    color: Shots = None,
    thermal: Shots = None,
    starts: Annotated[
        Path | None,
        Option(exists=True, dir_okay=False, help="Refine only these: JSON, [{model, T_scene_model}]."),
    ] = None,
    sun: Annotated[str | None, Option(metavar="X,Y,Z", help="The direction to the sun.")] = None,
    units: options.Units = None,
    viewpoint: options.Viewpoint = None,
    intrinsics: options.Intrinsics = None,
    depth_scale: options.DepthScale = None,
    model: options.Models = None,
    min_confidence: options.MinConfidence = None,
    csv: options.Csv = None,
    overlay: options.Overlays = None,
    url: options.Url = None,
    as_json: options.Json = False,
) -> None:
    """Find a library's models in a range scan and its images, and align the images."""
    from spinscan.cli.remote import Downloads

    given = keywords(units=units, viewpoint=viewpoint, camera=intrinsics, depth_scale=depth_scale)
    given |= keywords(models=model or None, min_confidence=min_confidence, starts=starts, sun=sun)
    given |= keywords(
        images=[("color", text) for text in color or []] + [("thermal", text) for text in thermal or []]
    )
    if not remote(url, as_json).coregister(library, scan, given, Downloads(csv, None, overlay or ())):
        raise Exit(NO_MATCH)


@app.command()
def horizon(
    photo: Picture,
    dem: Annotated[Path, Argument(exists=True, dir_okay=False, help="A GeoTIFF of heights.")],
    camera: Annotated[
        str, Option(metavar="FX,FY,CX,CY|FILE", help="Numbers, or a calibration FILE[#FRAME].")
    ],
    position: Annotated[
        str, Option(metavar="EAST,NORTH,HEIGHT", help="In the DEM's coordinates, and metres.")
    ],
    orientation: Annotated[
        str | None, Option(metavar="YAW,PITCH,ROLL", help="A rough prior, in degrees.")
    ] = None,
    pixel: Annotated[
        list[str] | None, Option(metavar="COLUMN,ROW", help="Give the terrain's range here. May be repeated.")
    ] = None,
    overlay: Annotated[
        Path | None, Option(dir_okay=False, help="Also draw the skyline, as this .png.")
    ] = None,
    url: options.Url = None,
    as_json: options.Json = False,
) -> None:
    """Orient a photograph by its skyline."""
    from spinscan.cli.remote import Downloads

    given = keywords(camera=camera, position=position, orientation=orientation, pixels=pixel)
    if not remote(url, as_json).horizon(photo, dem, given, Downloads(overlays=[overlay] if overlay else ())):
        raise Exit(NO_MATCH)


@app.command()
def colours(
    library: options.Library,
    model: str,
    images: Annotated[
        list[str],
        Argument(
            help="Each is IMAGE=MASK, IMAGE=LEFT,TOP,WIDTH,HEIGHT, or IMAGE alone if it lacks the object."
        ),
    ],
    url: options.Url = None,
    as_json: options.Json = False,
) -> None:
    """Learn a model's colours from labelled images, to cue coregistration."""
    remote(url, as_json).colours(library, model, keywords(labelled=images)["labelled"])
