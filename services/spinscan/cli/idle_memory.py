"""Keeps an idle `serve` small, by ending the children of the workers that were used longest ago."""

import time
from collections.abc import Sequence
from contextlib import suppress

import psutil

from spinscan.jobs.processes import RETIRE_CHILD

_IDLE_AFTER_S = 3  # a child has given back what it can by then
_LOOK_EVERY_S = 1
_BUSY_CPU_S = 0.05


class IdleMemory:
    def __init__(self, most_bytes: int) -> None:
        self._most_bytes = most_bytes
        self._looked = 0.0
        self._children: dict[psutil.Process, tuple[float, float]] = {}  # CPU time, and when it last grew

    def tend(self, workers: Sequence[int]) -> None:
        if time.monotonic() - self._looked > _LOOK_EVERY_S:
            self._looked = time.monotonic()
            with suppress(psutil.Error):  # any process may end at any time
                self._tend(workers)

    def _tend(self, workers: Sequence[int]) -> None:
        now, before = self._looked, self._children
        processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
        children = [child for child in processes if child.ppid() in workers]
        self._children = {}
        for child in children:
            used = sum(child.cpu_times()[:2])
            was, since = before.get(child, (-1, now))
            self._children[child] = (used, now if used - was > _BUSY_CPU_S else since)
        if any(now - since < _IDLE_AFTER_S for _, since in self._children.values()):
            return
        excess = sum(process.memory_info().rss for process in processes) - self._most_bytes
        for child in sorted(children, key=lambda child: self._children[child][1]):
            if excess > 0:
                excess -= child.memory_info().rss
                psutil.Process(child.ppid()).send_signal(RETIRE_CHILD)
