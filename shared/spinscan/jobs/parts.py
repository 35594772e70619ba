"""A worker's side of a job that fans out: queues its parts, and brings back how they ended."""

from spinscan.jobs.board import Board
from spinscan.jobs.messages import Ended, PartEnded, PartsCall


class PartsLost(Exception):
    pass


class PartsOfRun:
    def __init__(self, board: Board, job_id: str, run: str) -> None:
        self._board, self._job_id, self._run = board, job_id, run
        self._numbers: dict[str, int] = {}
        self.started = 0
        self.call: PartsCall | None = None

    def take(self, call: PartsCall) -> None:
        self.call = call
        if call.start:
            part = self._board.submit_part(self._job_id, self._run, "identify", call.start)
            self._numbers[part] = self.started
            self.started += 1

    def answer(self, patience: float) -> Ended | None:
        """The reply to the child's call; None if it is to go on waiting."""
        waits = bool(self.call and self.call.wait)
        if waits:
            self._board.await_part(self._job_id, patience)
        parts = self._board.parts(list(self._numbers))
        if len(parts) < len(self._numbers):
            if not self._board.advance(self._job_id, self._run):
                return None  # they went with the job, as the worker is about to see
            raise PartsLost("Redis lost one of its parts")
        ended = [part for part in parts if part.ended]
        if ended:
            self._board.forget_parts(self._job_id, self._run, [part.id for part in ended])
        elif waits:
            return None
        self.call = None
        return Ended(
            parts=[
                PartEnded(number=self._numbers.pop(part.id), result=part.result, error=part.error)
                for part in ended
            ]
        )
