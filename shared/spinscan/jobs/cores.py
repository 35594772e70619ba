"""Sharing one machine's cores among the workers that `serve` runs.

A job computes only while it holds a seat, and there are no more seats than cores. Those who are seated
split the cores evenly. Seats are file locks, so a process that is killed gives up its own.
"""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from spinscan.schemas.kinds import WORKER_KINDS

SEATS_VARIABLE = "SPINSCAN_SEATS_DIR"
WAITING_FOR_CORE = "waiting for a core"


class Seats:
    def __init__(self, folder: Path, cores: int) -> None:
        self._cores = cores
        self._door, *self._seats = (
            os.open(folder / f"seat-{number}", os.O_RDWR | os.O_CREAT)
            for number in range(min(cores, len(WORKER_KINDS)) + 1)
        )
        self._held: int | None = None

    def take(self, on_wait: Callable[[], None] = lambda: None) -> None:
        if not _taken(self._door) and self._sit():
            return
        on_wait()
        # Whoever holds the door is next, so a worker with a long queue cannot keep its seat for ever.
        os.lockf(self._door, os.F_LOCK, 0)
        while not self._sit():
            time.sleep(0.005)
        os.lockf(self._door, os.F_ULOCK, 0)

    def leave(self) -> None:
        if self._held is not None:
            os.lockf(self._held, os.F_ULOCK, 0)
        self._held = None

    @contextmanager
    def given_up(self) -> Iterator[None]:
        self.leave()
        yield
        self.take()

    def threads(self) -> int:
        return max(1, self._cores // (1 + sum(map(_taken, self._seats))))

    def _sit(self) -> bool:
        for seat in self._seats:
            with suppress(BlockingIOError, PermissionError):
                os.lockf(seat, os.F_TLOCK, 0)
                self._held = seat
                return True
        return False


def _taken(lock: int) -> bool:
    """By another process."""
    try:
        os.lockf(lock, os.F_TEST, 0)
    except (BlockingIOError, PermissionError):
        return True
    return False
