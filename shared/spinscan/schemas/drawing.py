"""Overlays: a job's result, drawn over its input."""

from typing import Literal

from pydantic import BaseModel, Field, JsonValue

from spinscan.schemas.fields import Strict
from spinscan.schemas.findings import Finding, Findings, with_status
from spinscan.schemas.names import Name

Form = Literal["png", "glb", "ply", "nrrd"]
COLOURS = ("#f5a623", "#3fa9f5", "#19c08b", "#f2639b", "#a184ff", "#f0603a", "#1cc8d8", "#a9c93a")
"""The objects of a result take these in turn, in every overlay and on the page."""


def colour_of(number: int) -> tuple[int, int, int]:
    red, green, blue = bytes.fromhex(COLOURS[(number - 1) % len(COLOURS)][1:])
    return red, green, blue


def label_of(name: str, confidence: float, doubtful: bool) -> str:
    return f"{name}{'?' * doubtful} {confidence:.2f}"


class Selection(Strict):
    only: int | None = Field(
        default=None,
        ge=1,
        description="Draw only this object, and of a range scan only its surroundings. Objects count from 1: "
        "the matches, then the candidates; with `identify: false`, the regions.",
    )

    def takes(self, number: int) -> bool:
        return self.only in (None, number)

    def objects(self, result: Findings) -> list[tuple[int, Finding, bool]]:
        """Those that are to be drawn, each with its number and whether it is doubtful."""
        numbered = enumerate(with_status(result), 1)
        return [(n, found, status != "match") for n, (status, found) in numbered if self.takes(n)]


class PictureOptions(Selection):
    image: Name | None = Field(default=None, description="Of a `coregister` job: draw only this image.")
    corrected: bool = Field(
        default=True,
        description="False draws a `coregister` job without its offsets, and a `horizon` job at its prior.",
    )


class CloudOptions(Selection):
    points: int = Field(
        default=1_000_000,
        ge=1000,
        le=5_000_000,
        description="Thin the scan to at most this many points, sparing those near the objects.",
    )


class DrawOptions(PictureOptions, CloudOptions):
    pass


OPTIONS: dict[Form, type[Selection]] = {
    "png": PictureOptions,
    "glb": CloudOptions,
    "ply": CloudOptions,
    "nrrd": Selection,
}


class DrawRequest(BaseModel):
    """What the gateway asks of a worker, which puts the overlay in the store at `key`."""

    form: Form
    options: DrawOptions
    request: dict[str, JsonValue]
    result: dict[str, JsonValue]
    key: str = ""


class Drawn(BaseModel):
    pass
