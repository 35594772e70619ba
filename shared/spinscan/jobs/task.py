"""What a worker's task is given and returns. Tasks know nothing of HTTP or Redis."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from spinscan.schemas.kinds import WorkerKind
from spinscan.store.store import Store

OnStage = Callable[[str, float], None]


@dataclass(frozen=True)
class Context:
    store: Store
    on_stage: OnStage


@dataclass(frozen=True)
class HandOn:
    """Another kind of worker is to finish the job, under the same id."""

    kind: WorkerKind


Task = Callable[[Mapping[str, Any], Context], BaseModel | HandOn]
