"""The `horizon` job: a camera's orientation from the skyline in its photograph."""

from collections.abc import Iterable
from typing import Self

from pydantic import BaseModel, Field

from spinscan.schemas.camera import Camera
from spinscan.schemas.fields import Strict, Vector
from spinscan.schemas.names import FileId

MAX_PIXELS = 100_000


class Orientation(Strict):
    """In degrees, applied in this order."""

    yaw: float = Field(description="Clockwise from the DEM's grid north.", examples=[297.1])
    pitch: float = Field(ge=-90, le=90, description="Up from level.", examples=[-9.7])
    roll: float = Field(description="Clockwise, as seen from behind the camera.", examples=[-0.9])

    @classmethod
    def of(cls, angles: Iterable[float]) -> Self:
        yaw, pitch, roll = angles
        return cls(yaw=yaw, pitch=pitch, roll=roll)

    @property
    def angles(self) -> Vector:
        return self.yaw, self.pitch, self.roll


class Photo(Strict):
    file: FileId
    camera: Camera


class DemSource(Strict):
    file: FileId = Field(description="The `id` of an uploaded GeoTIFF.")


class HorizonRequest(Strict):
    photo: Photo
    dem: DemSource
    position: Vector = Field(
        description="The camera's east and north in the DEM's coordinates, and its height in metres above "
        "the DEM's datum.",
        examples=[[650318.2, 142440.2, 2929.0]],
    )
    orientation: Orientation | None = Field(
        default=None, description="A rough prior, good to about 15 degrees. Default: search all round."
    )
    pixels: list[tuple[float, float]] = Field(
        default=[], max_length=MAX_PIXELS, description="(column, row) at which to give the terrain's range."
    )


class TerrainPoint(BaseModel):
    pixel: tuple[float, float]
    range: float | None = Field(description="Metres from the camera; null if the ray meets no known terrain.")
    position: Vector | None = Field(description="East, north and height, as the request's `position`.")


class HorizonEvidence(BaseModel):
    """Of the best fit, whether or not it was accepted."""

    matched_share: float = Field(description="Of the known skyline in view, the share on an edge under sky.")
    matched_span: float = Field(description="The length of that part, in degrees.")
    residual: float = Field(description="Its root-mean-square distance from those edges, in degrees.")
    uncertainty: float = Field(description="The standard error about the loosest axis, in degrees.")
    rival_ratio: float = Field(description="The score of the best other orientation, over this one's.")
    parallax: float = Field(description="The error in degrees that 100 m of error in `position` may cause.")


class HorizonResult(BaseModel):
    orientation: Orientation | None = Field(description="Null unless a caller may act on it.")
    confidence: float = Field(ge=0, le=1)
    reason: str | None = Field(default=None, description="Why there is no orientation.")
    evidence: HorizonEvidence | None = None
    ranges: list[TerrainPoint] = Field(
        default=[], description="One for each of the request's `pixels`; none without an orientation."
    )
    notes: list[str] = Field(default=[], description="What was assumed.")
