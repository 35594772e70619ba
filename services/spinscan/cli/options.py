"""The arguments and options that commands share. Like `main`, this imports nothing heavy at first."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from spinscan.schemas.units import Unit

if TYPE_CHECKING:
    from spinscan.cli.remote import Commands

Library = Annotated[str, Argument(help="The library's name.")]
Scan = Annotated[
    Path, Argument(exists=True, help="A cloud, mesh, depth image or CT volume, or a folder of slices.")
]
Url = Annotated[str | None, Option(help="The server. Default: SPINSCAN_URL, else http://127.0.0.1:8000.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Units = Annotated[Unit | None, Option(help="The unit of the file's coordinates.")]
Viewpoint = Annotated[str | None, Option(metavar="X,Y,Z", help="Where the sensor stood.")]
Intrinsics = Annotated[
    str | None,
    Option(metavar="FX,FY,CX,CY|FILE", help="For a depth image: numbers, or a calibration FILE[#FRAME]."),
]
DepthScale = Annotated[float | None, Option(help="For a depth image: units per pixel value.")]
Spacing = Annotated[
    str | None, Option(metavar="X,Y,Z", help="For a volume: mm between columns, rows, slices.")
]
Series = Annotated[int | None, Option(help="For DICOM: the number of the series.")]
FloatsPerPoint = Annotated[int | None, Option(help="For a .bin: float32 values in each point.")]
Columns = Annotated[
    str | None, Option(metavar="X,Y,Z", help="For a text cloud: its columns, counted from 1.")
]
Models = Annotated[list[str] | None, Option(help="Look only for this model. May be repeated.")]
MinConfidence = Annotated[float | None, Option(help="The least confidence of a match.")]
Csv = Annotated[Path | None, Option(dir_okay=False, help="Also write the result here, as CSV.")]
Overlays = Annotated[
    list[Path] | None,
    Option(
        dir_okay=False,
        help="Also draw the result here: .png; of a range scan, .ply or .glb; of CT, .nrrd. May be repeated.",
    ),
]


def remote(url: str | None, as_json: bool = False) -> "Commands":
    from spinscan.cli.remote import Commands

    return Commands(url, as_json)


def camera_of(text: str) -> dict[str, Any]:
    """From `fx,fy,cx,cy`, or a calibration file with perhaps `#frame` after it."""
    from spinscan.schemas.search_query import parse_intrinsics

    file, _, frame = text.rpartition("#")
    if Path(text).is_file():
        return {"file": text}
    if Path(file).is_file():
        return {"file": file, "frame": frame}
    if "," not in text:
        raise ValueError(f"There is no calibration file {text}. Name one, or write fx,fy,cx,cy.")
    return {"K": parse_intrinsics(text).K}


def _labelled(text: str) -> dict[str, Any]:
    from spinscan.schemas.search_query import parse_numbers

    if Path(text).is_file() or "=" not in text:
        return {"file": text}
    file, *labels = text.split("=")
    if Path(labels[0]).is_file() or "," not in labels[0]:
        return {"file": file, "mask": "=".join(labels)}
    return {"file": file, "boxes": [parse_numbers(label, "left,top,width,height", {4}) for label in labels]}


def _shot(kind: str, text: str) -> dict[str, Any]:
    file, _, camera = text.rpartition("=")
    if not file:
        raise ValueError(f"The image {text} needs its camera. Write IMAGE=fx,fy,cx,cy or IMAGE=CALIBRATION.")
    return {"name": Path(file).name, "kind": kind, "file": file, "camera": camera_of(camera)}


def _starts(file: Path) -> list[dict[str, Any]]:
    from pydantic import TypeAdapter, ValidationError

    try:
        return TypeAdapter(list[dict[str, Any]]).validate_json(file.read_text("utf-8-sig"))
    except ValidationError:
        raise ValueError(f'{file} must be a JSON list of {{"model": ..., "T_scene_model": ...}}.') from None


def keywords(**given: Any) -> Any:
    """The client's keywords, from the options as they were typed."""
    from spinscan.schemas.search_query import PARSERS, parse_numbers

    parsers = PARSERS | {
        "camera": camera_of,
        "sun": PARSERS["viewpoint"],
        "position": lambda text: parse_numbers(text, "east,north,height", {3}),
        "orientation": lambda text: parse_numbers(text, "yaw,pitch,roll", {3}),
        "pixels": lambda texts: [parse_numbers(text, "column,row", {2}) for text in texts],
        "images": lambda shots: [_shot(*shot) for shot in shots],
        "starts": _starts,
        "labelled": lambda texts: list(map(_labelled, texts)),
        "crop": lambda text: ((box := parse_numbers(text, "x0,y0,z0,x1,y1,z1", {6}))[:3], box[3:]),
    }
    return {
        key: parsers[key](value) if key in parsers else value
        for key, value in given.items()
        if value is not None
    }
