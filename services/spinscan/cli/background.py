"""A whole server for the length of a `with` block."""

import signal
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from spinscan.cli.supervisor import READY
from spinscan.jobs.processes import python_command, spawn, stop
from spinscan.schemas.problems import InputError

_OF_ANOTHER_SERVER = ("SPINSCAN_REDIS_URL", "SPINSCAN_STORE_URL", "SPINSCAN_HOST", "SPINSCAN_API_KEYS")


@contextmanager
def server_process(data_dir: Path, env: Mapping[str, str] | None = None) -> Iterator[tuple[str, int]]:
    """Run `spinscan serve` on a free port, with its own Redis. Yields its URL and process id once ready."""
    command = python_command("spinscan.cli", "serve", "--port", "0", "--data-dir", str(data_dir))
    env = dict.fromkeys(_OF_ANOTHER_SERVER, "") | dict(env or {})
    with spawn(command, env=env, stdout=subprocess.PIPE, on_orphaned=signal.SIGINT) as process:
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
