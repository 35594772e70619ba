"""Readying a worker's kernels on first use, as the first stage of that job."""

from collections.abc import Callable

from spinscan.jobs.task import OnStage

_SHARE = 0.8


class FirstUse:
    def __init__(self, warm_up: Callable[[OnStage], None]) -> None:
        self._warm_up = warm_up
        self._warm = False

    def __call__(self, on_stage: OnStage) -> OnStage:
        """Returns the reporter for the rest of the job."""
        if self._warm:
            return on_stage
        self._warm_up(lambda _, done: on_stage("compiling kernels (slow only the first time)", done * _SHARE))
        self._warm = True
        return lambda stage, done: on_stage(stage, _SHARE + done * (1 - _SHARE))
