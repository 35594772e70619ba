"""What a worker and its child say to each other."""

from pydantic import BaseModel, JsonValue

from spinscan.schemas.jobs import JobType, Progress
from spinscan.schemas.kinds import WorkerKind
from spinscan.schemas.problems import Problem


class Order(BaseModel):
    type: JobType
    request: dict[str, JsonValue]


class Report(BaseModel):
    """A new stage, or else how the task ended."""

    progress: Progress | None = None
    result: dict[str, JsonValue] | None = None
    hand_on: WorkerKind | None = None
    error: Problem | None = None
    timings: dict[str, float] = {}
