"""A whole server for the length of a `with` block."""

import signal
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from spinscan.cli.supervisor import READY
from spinscan.jobs.processes import python_command, spawn, stop
from spinscan.schemas.problems import InputError


@contextmanager
def server_process(data_dir: Path, env: Mapping[str, str] | None = None) -> Iterator[tuple[str, int]]:
    """Run `spinscan serve` on a free port, with its own Redis. Yields its URL and process id once ready."""
    command = python_command("spinscan.cli", "serve", "--port", "0", "--data-dir", str(data_dir))
    # On a shared Redis, this server's workers would take jobs whose files are in another's store.
    env = {"SPINSCAN_REDIS_URL": "", **(env or {})}
    with spawn(command, env=env, stdout=subprocess.PIPE, on_orphaned=signal.SIGTERM) as process:
        try:
            line = process.stdout.readline().decode(errors="replace") if process.stdout else ""
            if not line.startswith(READY):
                raise InputError("start-failed", "The server did not start. The lines above say why.")
            yield line.removeprefix(READY).split()[0], process.pid
        finally:
            stop([process], patience=30)


@contextmanager
def running_server(data_dir: Path, env: Mapping[str, str] | None = None) -> Iterator[str]:
    """`server_process`, for callers that need only the URL."""
    with server_process(data_dir, env) as (url, _):
        yield url
