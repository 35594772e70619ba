"""The kinds of worker. Each has one queue, and its jobs in `spinscan.<kind>.tasks`."""

from typing import Literal, get_args

WorkerKind = Literal["ingest", "detection", "recognition", "coregistration", "ctsift"]
WORKER_KINDS: tuple[WorkerKind, ...] = get_args(WorkerKind)
