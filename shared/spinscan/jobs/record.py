"""A job as Redis holds it."""

import uuid
from datetime import UTC, datetime
from typing import Any, Self, get_args

from pydantic import Field, JsonValue

from spinscan.jobs.routes import QUEUES
from spinscan.schemas.catalog import ModelInfo
from spinscan.schemas.jobs import JOB, BaseJob, Job, JobType, Progress, Status, TaskType
from spinscan.schemas.kinds import WorkerKind
from spinscan.schemas.problems import InputError, Problem

WAITING = Progress(stage="waiting for a worker", fraction=0)


def unknown_job(job_id: str) -> InputError:
    return InputError(
        "unknown-job",
        f"There is no job {job_id[:80]!r}, or it has expired. GET /v1/jobs lists those there are.",
    )


class JobRecord(BaseJob):
    type: TaskType
    request: dict[str, JsonValue]
    result: dict[str, JsonValue] | None = None
    files: list[str] = Field(default_factory=list)
    # As they were when the job was accepted. Once it has ended, only those that it found.
    models: list[ModelInfo] = Field(default_factory=list)
    queue: WorkerKind
    queued_at: datetime
    # Names the one run that may change the job, so a worker given up for dead changes nothing.
    run: str | None = None
    crashes: int = 0
    # A part lives only as long as the run of its parent that started it.
    parent: str | None = None
    parts: list[str] = Field(default_factory=list)

    @classmethod
    def new(cls, task: TaskType, request: dict[str, JsonValue]) -> Self:
        now = datetime.now(UTC)
        return cls(
            id=uuid.uuid4().hex,
            type=task,
            status="queued",
            progress=WAITING,
            error=None,
            timings={},
            created_at=now,
            request=request,
            queue=QUEUES[task][0],
            queued_at=now,
        )

    @property
    def needs(self) -> list[str]:
        """The files that must stay until the job ends."""
        return self.files + [file for model in self.models for file in model.files]

    def seconds_waited(self) -> float:
        return max((datetime.now(UTC) - self.queued_at).total_seconds(), 0)

    @property
    def is_public(self) -> bool:
        return self.type in get_args(JobType)

    def public(self) -> Job:
        if not self.is_public:
            raise unknown_job(self.id)
        return JOB.validate_python(self, from_attributes=True)

    def wait_in(self, queue: WorkerKind) -> None:
        self.status, self.queue, self.run, self.progress = "queued", queue, None, WAITING
        self.queued_at = datetime.now(UTC)

    def end(self, status: Status, error: Problem | None = None) -> None:
        self.status, self.error, self.run = status, error, None
        self.timings["total"] = round((datetime.now(UTC) - self.created_at).total_seconds(), 6)
        result: dict[str, Any] = self.result or {}
        found = {entry["model"] for key in ("matches", "candidates") for entry in result.get(key, [])}
        self.models = [model for model in self.models if model.name in found]
        if status == "succeeded":
            self.progress = Progress(stage="done", fraction=1)

    def crash(self, cause: str) -> None:
        """One crash may be bad luck. A second is put down to the job."""
        self.crashes += 1
        if self.crashes < 2:
            self.wait_in(self.queue)
        else:
            detail = (
                f"The job was cut off twice; the last time, {cause}. If memory ran out, send a smaller file."
            )
            self.end("failed", Problem.of("worker-crashed", detail))
