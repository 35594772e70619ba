"""What a worker's task is given and returns. Tasks know nothing of HTTP or Redis."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from pydantic import BaseModel

from spinscan.schemas.catalog import ModelInfo
from spinscan.schemas.kinds import WorkerKind
from spinscan.schemas.settings import Settings
from spinscan.store.store import Store

OnStage = Callable[[str, float], None]
PartResults = Mapping[int, Mapping[str, Any]]


class Parts(Protocol):
    """The parts of a job, which other workers run. They are numbered from 0 as they start.

    Each call returns the results of those that have ended since the last, and raises if one failed.
    """

    def start(self, request: BaseModel) -> PartResults: ...

    def wait(self) -> PartResults:
        """Returns once at least one has ended."""


@dataclass(frozen=True)
class Context:
    """`models` are those to search for, as they were when the job was accepted.

    The temporary directory, and what is put in the store under `folder`, go however the task ends.
    """

    settings: Settings
    store: Store
    models: list[ModelInfo]
    on_stage: OnStage
    folder: str
    parts: Parts


@dataclass(frozen=True)
class HandOn:
    """Another kind of worker is to finish the job, under the same id."""

    kind: WorkerKind


Task = Callable[[Mapping[str, Any], Context], BaseModel | HandOn]
