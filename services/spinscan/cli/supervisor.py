"""`spinscan serve`: starts Redis, the gateway and the workers, restarts any that die, and stops them."""

import fcntl
import http.client
import os
import signal
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import IO
from urllib.parse import quote

from spinscan.cli import redis_server
from spinscan.cli.listener import listen
from spinscan.jobs.processes import describe_exit, python_command, spawn, stop
from spinscan.schemas.kinds import WORKER_KINDS
from spinscan.schemas.problems import InputError
from spinscan.schemas.settings import Settings
from spinscan.store.store import Store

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
            print(f"{death}; starting it again.", file=sys.stderr)
            self._start()


def serve(settings: Settings) -> None:
    """Runs until SIGINT, SIGTERM or SIGHUP."""
    stop_signals: list[int] = []
    for signum in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signum != signal.SIGHUP or signal.getsignal(signum) != signal.SIG_IGN:  # honour nohup
            signal.signal(signum, lambda number, _: stop_signals.append(number))

    with ExitStack() as cleanup:
        # The port is held here, so requests queue while a dead gateway is replaced.
        listener = cleanup.enter_context(listen(settings.port))
        port = listener.getsockname()[1]
        Store(settings.store_dir)
        redis: list[_Service] = []
        redis_url = settings.redis_url or _start_redis(settings.redis_dir, redis, cleanup)

        env = {"SPINSCAN_REDIS_URL": redis_url, "SPINSCAN_DATA_DIR": str(settings.data_dir)}
        own: list[_Service] = []
        cleanup.callback(_stop_all, own)
        gateway = python_command("spinscan.cli", "gateway", "--listener", str(listener.fileno()))
        own.append(_Service("The gateway", gateway, env, [listener.fileno()]))
        for kind in WORKER_KINDS:
            own.append(_Service(f"The {kind} worker", python_command("spinscan.cli", "worker", kind), env))

        if _await_ready(port, redis + own, stop_signals):
            print(f"{READY} http://127.0.0.1:{port} (docs at /docs, data in {settings.data_dir})", flush=True)
        while not stop_signals:
            for service in redis + own:
                service.revive()
            time.sleep(0.1)


def _start_redis(folder: Path, services: list[_Service], cleanup: ExitStack) -> str:
    folder.mkdir(mode=0o700, exist_ok=True)
    lock = cleanup.enter_context((folder / "lock").open("w"))
    _take(lock, folder.parent)
    # Not in the data directory: a socket's path may have only about 100 bytes.
    private = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="spinscan-", dir=_runtime_dir()))
    socket_path = Path(private) / "redis.sock"
    cleanup.callback(_stop_all, services)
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


def _await_ready(port: int, services: Sequence[_Service], stop_signals: Sequence[int]) -> bool:
    warn_at = time.monotonic() + _SLOW_START_S
    while not stop_signals:
        for service in services:
            if death := service.death():
                raise InputError("start-failed", f"{death} while starting.")
        with suppress(OSError), closing(http.client.HTTPConnection("127.0.0.1", port, timeout=1)) as probe:
            probe.request("GET", "/readyz")
            reply = probe.getresponse()
            if reply.status == 200:
                return True
            if time.monotonic() > warn_at:
                print(f"Not ready yet: {reply.read().decode()}", file=sys.stderr)
                warn_at += _SLOW_START_S
        time.sleep(0.05)
    return False


def _stop_all(services: Sequence[_Service]) -> None:
    stop([service.process for service in services], _PATIENCE_S)
