"""Holding a request until its job ends, on one Redis subscription for all requests."""

import asyncio
from contextlib import suppress
from typing import Any

from redis import RedisError
from redis.asyncio import Redis

from spinscan.jobs.board import ENDED_CHANNEL, public_record, record_key
from spinscan.jobs.record import JobRecord

_RESUBSCRIBE_AFTER_S = 0.2


class Waiter:
    def __init__(self, redis_url: str) -> None:
        self._redis_url, self._redis = redis_url, Redis.from_url(redis_url)
        self._asked: list[tuple[str, asyncio.Future[Any]]] = []
        self._reader: asyncio.Task[None] | None = None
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
                job = await self._read(job_id)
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

    async def _read(self, job_id: str) -> JobRecord:
        answer = asyncio.get_running_loop().create_future()
        self._asked.append((record_key(job_id), answer))
        if not self._reader or self._reader.done():
            self._reader = asyncio.create_task(self._read_asked())
        return public_record(job_id, await answer)

    async def _read_asked(self) -> None:
        """Polls that come together share one trip to Redis."""
        while asked := self._asked:
            self._asked = []
            try:
                texts: list[Any] = await self._redis.mget([key for key, _ in asked])
            except Exception as error:
                texts = [error] * len(asked)
            for (_, answer), text in zip(asked, texts, strict=True):
                if not answer.cancelled():
                    (answer.set_exception if isinstance(text, Exception) else answer.set_result)(text)

    def _wake(self, job_id: str | None) -> None:
        for woken, wanted in self._waiting.items():
            if job_id in (None, wanted):
                woken.set()
