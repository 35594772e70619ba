"""A job, as callers see it."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, Field, TypeAdapter

from spinscan.schemas.catalog import LibraryInfo, ModelInfo
from spinscan.schemas.colour import ColourResult
from spinscan.schemas.coregister import CoregisterResult
from spinscan.schemas.ct import CtResult
from spinscan.schemas.horizon import HorizonResult
from spinscan.schemas.inspection import Inspection
from spinscan.schemas.problems import Problem
from spinscan.schemas.search import SearchResult

JobType = Literal[
    "register", "search", "recognize", "detect", "ct", "coregister", "horizon", "colours", "inspect", "import"
]
# Callers never see these: a part of a detection, and the gateway's errands.
TaskType = JobType | Literal["identify", "draw", "demo"]
Status = Literal["queued", "running", "succeeded", "failed", "canceled"]
EXAMPLE_JOB_ID = "0b6f3c1e52d94a7f8c21e6b4d5a09f37"


class Progress(BaseModel):
    stage: str = Field(examples=["reading the scan"])
    fraction: float = Field(ge=0, le=1, description="The share of the job that is done.", examples=[0.05])


class About(BaseModel):
    """What a job was given."""

    library: str | None = Field(default=None, examples=["parts"])
    model: str | None = Field(default=None, description="The one that it adds or trains.", examples=[None])
    file: str | None = Field(default=None, description="Its scan, photo or model.", examples=["scan.ply"])
    images: list[str] = Field(default=[], description="Of a `coregister` job.")
    regions_only: bool = Field(default=False, description="A `detect` job with `identify: false`.")


class BaseJob(BaseModel):
    id: str = Field(examples=[EXAMPLE_JOB_ID])
    status: Status = Field(description="`succeeded`, `failed` and `canceled` are final.")
    progress: Progress
    error: Problem | None = Field(description="Why the job failed.", examples=[None])
    timings: dict[str, float] = Field(
        description="Seconds spent in each stage, and the `total` from submit to end.",
        examples=[{"reading the scan": 0.004}],
    )
    created_at: datetime
    about: About = About()

    @property
    def ended(self) -> bool:
        return self.status not in ("queued", "running")


class RegisterJob(BaseJob):
    """Builds a model's stack, then adds the model to its library."""

    type: Literal["register"]
    result: ModelInfo | None


class SearchJob(BaseJob):
    """The one-call form: the file decides how it is searched."""

    type: Literal["search"]
    result: CtResult | SearchResult | None


class RecognizeJob(BaseJob):
    """Finds a library's models in one scan."""

    type: Literal["recognize"]
    result: SearchResult | None


class DetectJob(BaseJob):
    """Finds a library's models in a large survey."""

    type: Literal["detect"]
    result: SearchResult | None


class CtJob(BaseJob):
    """Finds a library's references in a CT volume."""

    type: Literal["ct"]
    result: CtResult | None


class CoregisterJob(BaseJob):
    """Finds a library's models in a range scan and its images, and aligns the images."""

    type: Literal["coregister"]
    result: CoregisterResult | None


class HorizonJob(BaseJob):
    """Orients a photograph by its skyline."""

    type: Literal["horizon"]
    result: HorizonResult | None


class ColoursJob(BaseJob):
    """Learns a model's colours, and keeps them in its library."""

    type: Literal["colours"]
    result: ColourResult | None


class InspectJob(BaseJob):
    """Says what a file holds."""

    type: Literal["inspect"]
    result: Inspection | None


class ImportJob(BaseJob):
    """Adds the models of an exported library."""

    type: Literal["import"]
    result: LibraryInfo | None


Job = Annotated[
    RegisterJob
    | SearchJob
    | RecognizeJob
    | DetectJob
    | CtJob
    | CoregisterJob
    | HorizonJob
    | ColoursJob
    | InspectJob
    | ImportJob,
    Field(discriminator="type"),
]
JOB: TypeAdapter[Job] = TypeAdapter(Job)
