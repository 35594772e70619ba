"""What `inspect` says of a file."""

from typing import Literal

from pydantic import BaseModel, Field

from spinscan.schemas.units import Unit

_Vector = tuple[float, float, float]


class Inspection(BaseModel):
    """What a file holds. Counts and bounds take in all that is finite."""

    kind: Literal["cloud", "mesh", "depth_image", "articulated", "volume", "image", "dem", "calibration"]
    points: int | None = Field(
        default=None, description="Of a cloud; of a depth image, the pixels with a reading."
    )
    triangles: int | None = Field(
        default=None, description="Of a mesh or an articulated model, with polygons split."
    )
    shape: list[int] | None = Field(
        default=None,
        description="Of an image, an elevation model or a calibration: rows, columns, and 3 for colour. "
        "Of a volume: slices, rows, columns.",
    )
    bounds: tuple[_Vector, _Vector] | None = Field(
        default=None,
        description="[min, max]. Of a volume: its voxels' centres, in LPS. Of an articulated model: with "
        "every joint at rest. Null if nothing places the content, as for a depth image with no camera.",
    )
    units: Unit | None = None
    crs: str | None = Field(default=None, description="The coordinate system as WKT, if the file names one.")
    spacing: _Vector | None = Field(
        default=None, description="Of a volume: from column to column, row to row and slice to slice, in mm."
    )
    values: tuple[float, float] | None = Field(
        default=None, description="Of a volume or an image: the least and the greatest value."
    )
    joints: list[str] | None = Field(default=None, description="Of an articulated model: those that move.")
    dropped: dict[str, int] = Field(
        default={}, description="What a search leaves out, by reason.", examples=[{"non_finite": 6115}]
    )
    notes: list[str] = []
