"""What the server holds: files, and libraries of models."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from spinscan.schemas.fields import Vector
from spinscan.schemas.names import FileId
from spinscan.schemas.units import Unit


class FileInfo(BaseModel):
    id: FileId
    name: str = Field(description="The name of the first upload with this `id`.", examples=["scan.ply"])
    size: int = Field(description="In bytes.", examples=[2572661])
    created_at: datetime


class ModelInfo(BaseModel):
    name: str = Field(examples=["bracket"])
    file: FileId
    units: Unit | None = Field(description="Null: the model is in the unit of each scene.", examples=["mm"])
    diameter: float = Field(description="In the file's coordinates.", examples=[142.5])
    notes: list[str] = Field(description="What was assumed or dropped.", examples=[[]])
    created_at: datetime


class LibraryInfo(BaseModel):
    name: str = Field(examples=["parts"])
    models: list[ModelInfo]


class Inspection(BaseModel):
    """What a file holds. Counts and bounds take in all that is finite."""

    kind: Literal["cloud", "mesh", "depth_image"]
    points: int | None = Field(
        default=None, description="Of a cloud; of a depth image, the pixels with a reading."
    )
    triangles: int | None = Field(default=None, description="Of a mesh, with polygons split.")
    shape: list[int] | None = Field(default=None, description="Of a depth image: rows, columns.")
    bounds: tuple[Vector, Vector] | None = Field(
        description="[min, max]. Null for an empty cloud, and for a depth image with no camera."
    )
    units: Unit | None
    crs: str | None = Field(default=None, description="The coordinate system as WKT, if the file names one.")
    dropped: dict[str, int] = Field(
        description="What a search leaves out, by reason.", examples=[{"non_finite": 6115}]
    )
    notes: list[str]


class Health(BaseModel):
    status: Literal["ok"] = "ok"


class Readiness(BaseModel):
    workers: dict[str, int] = Field(
        description="Connected workers of each kind.",
        examples=[{"ingest": 1, "detection": 1, "recognition": 1}],
    )
