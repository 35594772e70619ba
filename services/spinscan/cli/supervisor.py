"""`spinscan serve`: starts Redis, the gateway and the workers, restarts any that die, and stops them."""

import fcntl
import logging
import os
import signal
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO
from urllib.parse import quote

from spinscan.cli import redis_server
from spinscan.cli.health import status_of
from spinscan.cli.idle_memory import IdleMemory
from spinscan.cli.listener import address_of, listen
from spinscan.jobs.cores import SEATS_VARIABLE
from spinscan.jobs.logs import start_logging
from spinscan.jobs.processes import describe_exit, python_command, spawn, stop
from spinscan.schemas.kinds import WORKER_KINDS
from spinscan.schemas.problems import InputError
from spinscan.schemas.settings import Settings
from spinscan.store.store import Store

_log = logging.getLogger(__name__)
READY = "spinscan is ready at"
_PATIENCE_S = 5
_RESTART_EVERY_S = 1
_SLOW_START_S = 15


class _Service:
    def __init__(
        self, name: str, command: Sequence[str], env: dict[str, str], fds: Sequence[int] = ()
    ) -> None:
        self.name, self._command, self._env, self._fds = name, command, env, fds
        self._start()

    def _start(self) -> None:
        # Standard output is kept for the one line that scripts wait for.
        self.process = spawn(self._command, env=self._env, pass_fds=self._fds, stdout=sys.stderr.fileno())
        self._started = time.monotonic()

    def death(self) -> str | None:
        code = self.process.poll()
        return None if code is None else f"{self.name} {describe_exit(code)}"

    def revive(self) -> None:
        if (death := self.death()) and time.monotonic() - self._started > _RESTART_EVERY_S:
            _log.warning("%s; starting it again", death)
            self._start()


def serve(settings: Settings) -> None:
    """Runs until SIGINT, SIGHUP or SIGTERM. The last lets running jobs end first."""
    start_logging("serve", settings.log_level)
    stop_signals: list[int] = []
    for signum in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signum != signal.SIGHUP or signal.getsignal(signum) != signal.SIG_IGN:  # honour nohup
            signal.signal(signum, lambda number, _: stop_signals.append(number))

    with ExitStack() as cleanup:
        # The port is held here, so requests queue while a dead gateway is replaced.
        listener = cleanup.enter_context(listen(settings))
        address = address_of(listener)
        Store(settings)
        # Not in the data directory: a socket's path may have only about 100 bytes.
        private = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="spinscan-", dir=_runtime_dir()))
        others: list[_Service] = []
        cleanup.callback(_stop_in_turn, others)
        redis_url = settings.redis_url or _start_redis(settings.redis_dir, Path(private), others, cleanup)

        env = {
            "SPINSCAN_REDIS_URL": redis_url,
            "SPINSCAN_DATA_DIR": str(settings.data_dir),
            SEATS_VARIABLE: private,
        }
        gateway = python_command("spinscan.cli", "gateway", "--listener", str(listener.fileno()))
        others.append(_Service("The gateway", gateway, env, [listener.fileno()]))
        workers: dict[str, _Service] = {}
        cleanup.callback(_stop_workers, workers)
        for kind in WORKER_KINDS:
            workers[kind] = _Service(
                f"The {kind} worker", python_command("spinscan.cli", "worker", kind), env
            )

        services, idle_memory = [*others, *workers.values()], IdleMemory(settings.idle_memory_bytes)
        if _await_ready(address, services, stop_signals):
            print(
                f"{READY} http://{address} (open it in a browser; API at /docs, data in {settings.data_dir})",
                flush=True,
            )
        while not stop_signals:
            for service in services:
                service.revive()
            idle_memory.tend([worker.process.pid for worker in workers.values()])
            time.sleep(0.1)
        if stop_signals == [signal.SIGTERM]:
            _drain(workers, settings.drain_seconds, stop_signals)


def _start_redis(folder: Path, private: Path, services: list[_Service], cleanup: ExitStack) -> str:
    folder.mkdir(mode=0o700, exist_ok=True)
    lock = cleanup.enter_context((folder / "lock").open("w"))
    _take(lock, folder.parent)
    socket_path = private / "redis.sock"
    name = f"Redis (its log is {redis_server.log_path(folder)})"
    services.append(_Service(name, redis_server.command(folder, socket_path), {}, [lock.fileno()]))
    return f"unix://{quote(str(socket_path))}"


def _runtime_dir() -> str | None:
    """The temporary directory, unless its path leaves no room for a socket's."""
    return None if len(os.fsencode(tempfile.gettempdir())) < 70 else "/tmp"


def _take(lock: IO[str], data_dir: Path) -> None:
    """Two Redis servers on one folder would ruin its log. One that was just killed gets time to go."""
    for _ in range(10):
        with suppress(BlockingIOError):
            return fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        time.sleep(0.1)
    raise InputError(
        "data-dir-in-use", f"Another spinscan is using {data_dir}. Stop it, or choose another --data-dir."
    )


def _await_ready(address: str, services: Sequence[_Service], stop_signals: Sequence[int]) -> bool:
    warn_at = time.monotonic() + _SLOW_START_S
    while not stop_signals:
        for service in services:
            if death := service.death():
                raise InputError("start-failed", f"{death} while starting.")
        with suppress(OSError):
            status, reply = status_of(address, "/readyz")
            if status == 200:
                return True
            if time.monotonic() > warn_at:
                _log.warning("Not ready yet: %s", reply)
                warn_at += _SLOW_START_S
        time.sleep(0.05)
    return False


def _drain(workers: Mapping[str, _Service], seconds: float, stop_signals: Sequence[int]) -> None:
    """Let running jobs end, unless another signal comes. A detection needs the recognition worker."""
    deadline = time.monotonic() + seconds
    for kind, worker in workers.items():
        if kind != "recognition":
            worker.process.terminate()

    def wait_for(*awaited: _Service) -> None:
        while (
            not all(worker.death() for worker in awaited)
            and len(stop_signals) < 2
            and time.monotonic() < deadline
        ):
            time.sleep(0.05)

    wait_for(workers["detection"])
    workers["recognition"].process.terminate()
    wait_for(*workers.values())


def _stop_workers(workers: Mapping[str, _Service]) -> None:
    stop([worker.process for worker in workers.values()], _PATIENCE_S)


def _stop_in_turn(services: Sequence[_Service]) -> None:
    for service in reversed(services):
        stop([service.process], _PATIENCE_S)
