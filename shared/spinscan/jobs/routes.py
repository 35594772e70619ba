"""Which queues a job passes through."""

from spinscan.schemas.jobs import TaskType
from spinscan.schemas.kinds import WorkerKind

QUEUES: dict[TaskType, tuple[WorkerKind, ...]] = {
    "register": ("ingest", "recognition", "ctsift"),
    "search": ("ingest", "recognition", "detection", "ctsift"),
    "inspect": ("ingest",),
    "import": ("ingest",),
    "recognize": ("recognition",),
    "identify": ("recognition",),
    "demo": ("recognition",),
    "draw": ("recognition", "coregistration", "ctsift"),
    "detect": ("detection",),
    "ct": ("ctsift",),
    "coregister": ("coregistration",),
    "horizon": ("coregistration",),
    "colours": ("coregistration",),
}
"""A job starts in the first, and may be handed on to one of the others. `draw` may start in any."""
