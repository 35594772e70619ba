"""Holding a request until its job ends, on one Redis subscription for all requests."""

import asyncio
from contextlib import suppress

from redis import RedisError
from redis.asyncio import Redis
from starlette.concurrency import run_in_threadpool

from spinscan.jobs.board import ENDED_CHANNEL, Board
from spinscan.jobs.record import JobRecord

_RESUBSCRIBE_AFTER_S = 0.2


class Waiter:
    def __init__(self, board: Board, redis_url: str) -> None:
        self._board, self._redis_url = board, redis_url
        self._waiting: dict[asyncio.Event, str] = {}
        self._closed = False

    async def listen(self) -> None:
        """Wake the waiting requests as jobs end. Runs until cancelled."""
        while True:
            with suppress(RedisError, OSError):
                async with (
                    Redis.from_url(self._redis_url, socket_timeout=None) as redis,
                    redis.pubsub() as news,
                ):
                    await news.subscribe(ENDED_CHANNEL)
                    async for message in news.listen():
                        # Any job may have ended while there was no subscription.
                        self._wake(message["data"].decode() if message["type"] == "message" else None)
            await asyncio.sleep(_RESUBSCRIBE_AFTER_S)

    async def wait(self, job_id: str, seconds: float) -> JobRecord:
        """The job once it has ended, or as it is after `seconds`."""
        woken = asyncio.Event()
        self._waiting[woken] = job_id
        deadline = asyncio.get_running_loop().time() + seconds
        try:
            while True:
                woken.clear()
                job = await run_in_threadpool(self._board.get, job_id)
                if job.ended or self._closed or asyncio.get_running_loop().time() >= deadline:
                    return job
                with suppress(TimeoutError):
                    async with asyncio.timeout_at(deadline):
                        await woken.wait()
        finally:
            del self._waiting[woken]

    def close(self) -> None:
        """Answer all who wait, so that the server can stop."""
        self._closed = True
        self._wake(None)

    def _wake(self, job_id: str | None) -> None:
        for woken, wanted in self._waiting.items():
            if job_id in (None, wanted):
                woken.set()
