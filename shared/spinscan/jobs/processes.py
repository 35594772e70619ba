"""Starting processes that do not outlive their parent."""

import ctypes
import os
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence

RETIRE_CHILD = signal.SIGUSR1
_PR_SET_PDEATHSIG = 1
_prctl = ctypes.CDLL(None).prctl if sys.platform == "linux" else None


def python_command(module: str, *arguments: str) -> list[str]:
    # -P keeps a user's own `redis.py` or `types.py` in the working directory off the path.
    return [sys.executable, "-P", "-m", module, *arguments]


def spawn(
    command: Sequence[str],
    *,
    env: Mapping[str, str] | None = None,
    pass_fds: Sequence[int] = (),
    stdout: int | None = None,
    on_orphaned: signal.Signals = signal.SIGKILL,
) -> subprocess.Popen[bytes]:
    """Start `command` out of reach of the terminal's Ctrl-C, so that its parent decides when it ends.

    On Linux it is sent `on_orphaned` when the calling thread ends, even by SIGKILL.
    """

    def follow_parent() -> None:
        if _prctl:
            _prctl(_PR_SET_PDEATHSIG, int(on_orphaned))

    return subprocess.Popen(
        command,
        env={**os.environ, **(env or {})},
        pass_fds=pass_fds,
        stdin=subprocess.DEVNULL,
        stdout=stdout,
        start_new_session=True,
        preexec_fn=follow_parent,
    )


def stop(processes: Sequence[subprocess.Popen[bytes]], patience: float, signum: int = signal.SIGINT) -> None:
    """Ask the processes to end, and kill any that takes more than `patience` seconds."""
    for process in processes:
        process.send_signal(signum)
    for process in processes:
        try:
            process.wait(patience)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


def describe_exit(code: int) -> str:
    return (
        f"was ended by signal {-code} ({signal.strsignal(-code)})"
        if code < 0
        else f"exited with status {code}"
    )
