"""One pool of threads for all kernels."""

import functools
import os
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")


@functools.cache
def thread_count() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, int(os.environ.get("SPINSCAN_THREADS") or cores))


_limit: Callable[[], int] = thread_count


def limit_threads(limit: Callable[[], int]) -> None:
    """`limit` says how many threads a map may start now, since other processes may be using the cores."""
    global _limit
    _limit = limit


@functools.cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Keyed by process id, since a fork inherits the pool but not its threads."""
    return ThreadPoolExecutor(thread_count() - 1, thread_name_prefix="spinscan")


def parallel_map(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`map` on all threads. The caller takes work too, so calls may nest."""
    work = list(items)
    threads = min(thread_count(), _limit()) if len(work) > 1 else 1
    if threads < 2:
        return [function(item) for item in work]
    results: dict[int, Result] = {}
    waiting = enumerate(work)

    def drain() -> None:
        for index, item in waiting:
            results[index] = function(item)

    helpers: list[Future[None]] = [_pool(os.getpid()).submit(drain) for _ in work[1:threads]]
    try:
        drain()
    finally:
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    return [results[index] for index in range(len(work))]


def chunks(count: int, size: int) -> list[slice]:
    """At least one slice. The cuts ignore the number of threads, so results do too."""
    return [slice(start, min(start + size, count)) for start in range(0, max(count, 1), size)]


@functools.cache
def _native_pools() -> Any:
    return ThreadpoolController()


def single_threaded_blas() -> AbstractContextManager[Any]:
    """BLAS threads would spin on the cores that the kernels need."""
    limit: AbstractContextManager[Any] = _native_pools().limit(limits=1, user_api="blas")
    return limit
