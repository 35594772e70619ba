"""Logs: one JSON object a line, on standard error."""

import logging

from pythonjsonlogger.json import JsonFormatter


class _Formatter(JsonFormatter):
    """Adds what the process is, and the job that it is running."""

    labels: dict[str, str] = {}  # noqa: RUF012

    def process_log_record(self, log_data: dict[str, object]) -> dict[str, object]:
        log_data.pop("color_message", None)  # uvicorn's copy for terminals
        return log_data | self.labels


def start_logging(service: str, level: str) -> None:
    _Formatter.labels["service"] = service
    handler = logging.StreamHandler()
    handler.setFormatter(
        _Formatter(["levelname", "message"], rename_fields={"levelname": "level"}, timestamp="time")
    )
    # Libraries stay quiet below WARNING: a file's reader may log what the file says of a patient.
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    for name in ("spinscan", "uvicorn"):
        logging.getLogger(name).setLevel(level)


def log_as_job(job_id: str | None) -> None:
    """For a process that runs one job at a time."""
    _Formatter.labels.pop("job", None)
    if job_id:
        _Formatter.labels["job"] = job_id
