"""Clearing away what is no longer needed. Any number of gateways may do it at once."""

import logging
import threading

from redis import RedisError

from spinscan.jobs.board import Board
from spinscan.jobs.retention import sweep_files
from spinscan.schemas.settings import Settings
from spinscan.store.disk import sweep_drafts
from spinscan.store.store import Store

_log = logging.getLogger(__name__)
_LONGEST_PAUSE_S = 300


def keep_house_until(stop: threading.Event, board: Board, store: Store, settings: Settings) -> None:
    pause = min(settings.upload_retention / 2, settings.result_retention / 2, _LONGEST_PAUSE_S)
    while not stop.wait(pause):
        try:
            board.forget_expired()
            clear_leftovers(board, store)
            sweep_files(board, store, settings.upload_retention)
        except RedisError:
            continue
        except Exception:
            _log.exception("Clean-up failed, and will be tried again")


def clear_leftovers(board: Board, store: Store) -> None:
    """Remove the temporary files of processes that were killed."""
    sweep_drafts(store.scratch)
    # Listed first: a run's folder is made only after its job is claimed.
    if runs := store.runs():
        for run in runs - {job.run for job in board.unfinished()}:
            store.clear_run(run)
