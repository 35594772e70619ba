"""A worker's handle on the process that runs its tasks."""

import subprocess
from multiprocessing import Pipe

import psutil

from spinscan.jobs.messages import Ended, Order, Report
from spinscan.jobs.processes import describe_exit, python_command, spawn
from spinscan.schemas.kinds import WorkerKind
from spinscan.schemas.settings import Settings


class ChildDied(Exception):
    pass


class Child:
    """Lives from job to job, so that kernels and caches stay warm. Killing it stops any kernel."""

    def __init__(self, kind: WorkerKind, settings: Settings) -> None:
        self._pipe, far_end = Pipe()
        # BLAS would start a spinning thread for each core, beside those of the kernels.
        env = {"SPINSCAN_DATA_DIR": str(settings.data_dir), "OPENBLAS_NUM_THREADS": "1"}
        with far_end:
            command = python_command("spinscan.jobs.runner", f"spinscan.{kind}.tasks", str(far_end.fileno()))
            self._process: subprocess.Popen[bytes] = spawn(command, env=env, pass_fds=[far_end.fileno()])
        self._gauge = psutil.Process(self._process.pid)

    @property
    def memory(self) -> int:
        """Its own resident bytes. Mapped files do not count: the kernel can drop them."""
        try:
            held = self._gauge.memory_info()
        except psutil.Error:
            return 0
        return int(held.rss - getattr(held, "shared", 0))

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
