"""Takes back the jobs of workers that died, and clears their files. Any number of reapers may run at once."""

import logging
import threading

from redis import RedisError

from spinscan.jobs.board import Board
from spinscan.jobs.record import JobRecord
from spinscan.store.store import Store

_log = logging.getLogger(__name__)


def reap_until(stop: threading.Event, board: Board, store: Store) -> None:
    # A job must be unleased in two sweeps running. That gives a live worker the time to claim a
    # ticket that it has just taken, or to renew a lease that ran out while Redis was away.
    suspects: list[JobRecord] = []
    while not stop.wait(board.lease_seconds / 4):
        try:
            unleased = board.unleased()
            for job in unleased:
                if job in suspects:
                    _log.warning("Job %s lost its worker", job.id)
                    board.recover(job)
            suspects = unleased
            # Listed first: a run's folder is made only after its job is claimed.
            if runs := store.runs_on_disk():
                for run in runs - {job.run for job in board.unfinished()}:
                    store.clear_run(run)
        except RedisError:
            suspects = []
