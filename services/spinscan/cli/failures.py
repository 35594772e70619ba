"""An error as one line and an exit code."""

import traceback

from pydantic import ValidationError

from spinscan.cli.exit_codes import BAD_INPUT, SERVER_FAULT
from spinscan.client import ProblemError, SpinscanError
from spinscan.schemas.problems import InputError, describe_faults


def explain(error: Exception) -> tuple[str, int]:
    match error:
        case ProblemError():
            return f"Error: {error}", BAD_INPUT if error.problem.status < 500 else SERVER_FAULT
        case SpinscanError() | InputError(code="start-failed"):
            return f"Error: {error}", SERVER_FAULT
        case ValidationError():
            return f"Error: invalid {error.title}: {describe_faults(error.errors())}", BAD_INPUT
        case InputError() | ValueError() | OSError():
            return f"Error: {error}", BAD_INPUT
    # Python's own exit code for a crash is 1, which would read as "no match".
    return "".join(traceback.format_exception(error)), SERVER_FAULT
