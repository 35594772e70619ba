"""The coregistration worker's jobs: from the store to the pipelines, and back."""

from spinscan.jobs.task import Task

WARM_UPS = ()
TASKS: dict[str, Task] = {}
