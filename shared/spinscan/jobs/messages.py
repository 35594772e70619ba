"""What a worker and its child say to each other."""

from pydantic import BaseModel, JsonValue

from spinscan.schemas.catalog import ModelInfo
from spinscan.schemas.jobs import Progress, TaskType
from spinscan.schemas.kinds import WorkerKind
from spinscan.schemas.problems import Problem


class Order(BaseModel):
    job: str
    type: TaskType
    request: dict[str, JsonValue]
    models: list[ModelInfo]
    run: str


class PartsCall(BaseModel):
    """Asks which parts have ended, after starting another or waiting for one to end. `Ended` answers it."""

    start: dict[str, JsonValue] | None = None
    wait: bool = False


class PartEnded(BaseModel):
    number: int
    result: dict[str, JsonValue] | None
    error: Problem | None


class Ended(BaseModel):
    parts: list[PartEnded]


class Report(BaseModel):
    """A new stage, a call about parts, or else how the task ended."""

    progress: Progress | None = None
    parts: PartsCall | None = None
    result: dict[str, JsonValue] | None = None
    hand_on: WorkerKind | None = None
    error: Problem | None = None
    timings: dict[str, float] = {}
