"""Deleting the uploads that nothing has needed for a while.

Redis holds when each file was last wanted. Whoever wants a file first notes that, then looks whether
it is marked for deletion; a sweep first marks it, then looks when it was wanted. So one of the two
always sees the other.
"""

import logging
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import cast

from redis import Redis

from spinscan.jobs.board import WANTED_FILES, Board
from spinscan.schemas.problems import InputError
from spinscan.store.store import Store

_log = logging.getLogger(__name__)
_MARKED = "spinscan:deleting"
_MARK_LASTS_S, _DELETE_FOR_S, _BATCH = 30, 5, 200
_PATIENCE_S = 8


def want_files(redis: Redis, files: Collection[str]) -> None:
    """No sweep takes the files once this returns, though one may have just done so."""
    deadline = time.monotonic() + _PATIENCE_S
    while True:
        with redis.pipeline() as pipe:
            if files:
                pipe.zadd(WANTED_FILES, dict.fromkeys(files, time.time()))
            pipe.get(_MARKED)
            marked = pipe.execute()[-1]
        if not marked or set(marked.decode().split()).isdisjoint(files):
            return
        if time.monotonic() > deadline:
            raise InputError("not-ready", "The file is being cleaned up. Send it again shortly.")
        time.sleep(0.02)


def is_sweeping(redis: Redis) -> bool:
    return bool(redis.exists(_MARKED))


def sweep_files(board: Board, store: Store, retention: float) -> None:
    redis, now = board.redis, time.time()
    cutoff = now - retention
    if present := store.files.ids():
        redis.zadd(WANTED_FILES, dict.fromkeys(present, now), nx=True)  # Redis may have been lost
    _note_needs(board, store)
    stale = iter(cast(list[bytes], redis.zrangebyscore(WANTED_FILES, "-inf", cutoff)))
    while batch := [file.decode() for file in islice(stale, _BATCH)]:
        with _marked(redis, batch) as ours:
            deadline = time.monotonic() + _DELETE_FOR_S
            if not ours or not _note_needs(board, store):
                return
            for file, wanted in zip(batch, redis.zmscore(WANTED_FILES, batch), strict=True):
                if wanted is not None and wanted <= cutoff and time.monotonic() < deadline:
                    if file in present:
                        store.files.delete(file)
                        _log.info("Deleted an upload that nothing needed", extra={"file": file})
                    redis.zrem(WANTED_FILES, file)


def _note_needs(board: Board, store: Store) -> bool:
    """Says whether all needs are known: those of an import show only when it ends."""
    # Jobs first: a registration puts its model in the library before it ends.
    jobs = board.unfinished()
    if needed := {file for job in jobs for file in job.needs} | store.libraries.files():
        board.redis.zadd(WANTED_FILES, dict.fromkeys(needed, time.time()))
    return all(job.type != "import" for job in jobs)


@contextmanager
def _marked(redis: Redis, files: list[str]) -> Iterator[bool]:
    """False if another gateway is sweeping."""
    ours = bool(redis.set(_MARKED, " ".join(files), nx=True, ex=_MARK_LASTS_S))
    try:
        yield ours
    finally:
        if ours:
            redis.delete(_MARKED)
