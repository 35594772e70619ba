"""One pool of threads for all kernels."""

import functools
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import dataclass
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


@dataclass(eq=False)
class _Map:
    function: Callable[[Any], Any]
    waiting: deque[tuple[int, Any]]
    results: list[Any]
    running: int = 0
    error: BaseException | None = None


_open: list[_Map] = []
"""The unfinished maps, oldest first."""
_changed = threading.Condition()


def _work_on(own: _Map, until_done: bool) -> None:
    """Run its items, and then those of the maps that were opened after it, which its items may wait for."""
    while True:
        with _changed:
            while True:
                if not (own.waiting or own.running):
                    return
                if chosen := next((each for each in _open[_open.index(own) :] if each.waiting), None):
                    break
                if not until_done:
                    return
                _changed.wait()
            index, item = chosen.waiting.popleft()
            chosen.running += 1
        try:
            chosen.results[index] = chosen.function(item)
        except BaseException as error:
            chosen.error = chosen.error or error
        with _changed:
            chosen.running -= 1
            if chosen.error:
                chosen.waiting.clear()
            if not (chosen.waiting or chosen.running):
                _open.remove(chosen)
                _changed.notify_all()


def parallel_map(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`map` on all threads. The caller takes work too, so calls may nest."""
    work = list(items)
    threads = min(thread_count(), _limit(), len(work)) if len(work) > 1 else 1
    if threads < 2:
        return [function(item) for item in work]
    own = _Map(function, deque(enumerate(work)), [None] * len(work))
    with _changed:
        _open.append(own)
        _changed.notify_all()
    for _ in range(threads - 1):
        _pool(os.getpid()).submit(_work_on, own, False)
    _work_on(own, True)
    # A helper that is still queued holds the map, and must not keep its arrays alive.
    results, own.results, own.function = own.results, [], id
    if own.error:
        raise own.error
    return results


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
