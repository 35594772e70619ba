"""A worker's handle on the process that runs its tasks."""

import subprocess
from multiprocessing import Pipe
from pathlib import Path

from spinscan.jobs.messages import Ended, Order, Report
from spinscan.jobs.processes import describe_exit, python_command, spawn


class ChildDied(Exception):
    pass


class Child:
    """Lives from job to job, so that kernels and caches stay warm. Killing it stops any kernel."""

    def __init__(self, tasks_module: str, store_dir: Path) -> None:
        self._pipe, far_end = Pipe()
        with far_end:
            command = python_command(
                "spinscan.jobs.runner", tasks_module, str(store_dir), str(far_end.fileno())
            )
            self._process: subprocess.Popen[bytes] = spawn(command, pass_fds=[far_end.fileno()])

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def send(self, message: Order | Ended) -> None:
        try:
            self._pipe.send_bytes(message.model_dump_json().encode())
        except OSError:
            raise self._died() from None

    def receive(self, timeout: float) -> Report | None:
        try:
            return Report.model_validate_json(self._pipe.recv_bytes()) if self._pipe.poll(timeout) else None
        except (EOFError, OSError):
            raise self._died() from None

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()
        self._pipe.close()

    def _died(self) -> ChildDied:
        self.kill()
        return ChildDied(f"its process {describe_exit(self._process.returncode)}")
