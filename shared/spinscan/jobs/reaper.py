"""Takes back the jobs of workers that died. Any number of reapers may run at once."""

import logging
import threading

from redis import RedisError

from spinscan.jobs.board import Board
from spinscan.jobs.record import JobRecord

_log = logging.getLogger(__name__)


def reap_until(stop: threading.Event, board: Board) -> None:
    # A job must be unleased in two sweeps running. That gives a live worker the time to claim a
    # ticket that it has just taken, or to renew a lease that ran out while Redis was away.
    suspects: list[JobRecord] = []
    while not stop.wait(board.lease_seconds / 4):
        try:
            unleased = board.unleased()
            for job in unleased:
                if job in suspects:
                    _log.warning("The job lost its worker", extra={"job": job.parent or job.id})
                    board.recover(job)
            suspects = unleased
        except RedisError:
            suspects = []
