"""What the client raises."""

from spinscan.schemas.problems import Problem


class SpinscanError(Exception):
    """The base of the others."""


class Unreachable(SpinscanError):
    """No spinscan server answered."""


class ProblemError(SpinscanError):
    """The server refused a request, or a job failed."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.problem = problem

    def __str__(self) -> str:
        return self.problem.detail


class JobCanceled(SpinscanError):
    """The job that was waited for was canceled."""
