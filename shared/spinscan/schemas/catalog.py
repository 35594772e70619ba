"""What the server holds: files, and libraries of models."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from spinscan.schemas.inspection import Inspection as Inspection
from spinscan.schemas.names import FileId, Name
from spinscan.schemas.requests import ModelOptions
from spinscan.schemas.units import Unit


class FileInfo(BaseModel):
    id: FileId
    name: str = Field(description="The name of the first upload with this `id`.", examples=["scan.ply"])
    size: int = Field(description="In bytes.", examples=[2572661])
    created_at: datetime


class ModelInfo(ModelOptions):
    name: Name = Field(examples=["bracket"])
    file: FileId
    kind: Literal["surface", "volume"] = Field(
        default="surface", description="A volume, or a surface with a `density`, is a CT reference."
    )
    units: Unit | None = Field(
        default=None, description="Null: the model is in the unit of each scene.", examples=["mm"]
    )
    diameter: float = Field(gt=0, description="In the file's coordinates.", examples=[142.5])
    colours: FileId | None = Field(default=None, description="Its colour table, if one was trained.")
    notes: list[str] = Field(description="What was assumed or dropped.", examples=[[]])
    created_at: datetime

    @property
    def files(self) -> list[str]:
        return [self.file, self.colours] if self.colours else [self.file]

    @property
    def is_ct_reference(self) -> bool:
        return self.kind == "volume" or self.density is not None


class LibraryInfo(BaseModel):
    name: str = Field(examples=["parts"])
    models: list[ModelInfo]


class Health(BaseModel):
    status: Literal["ok"] = "ok"


class Readiness(BaseModel):
    workers: dict[str, int] = Field(
        description="Connected workers of each kind.",
        examples=[{"ingest": 1, "detection": 1, "recognition": 1, "coregistration": 1, "ctsift": 1}],
    )
