"""A typed client for a spinscan server."""

from spinscan.client.client import Client
from spinscan.client.errors import JobCanceled, ProblemError, SpinscanError, Unreachable

__all__ = ["Client", "JobCanceled", "ProblemError", "SpinscanError", "Unreachable"]
