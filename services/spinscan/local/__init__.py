"""The pipelines called in-process, with no server."""

from spinscan.local.detection import detect
from spinscan.local.recognition import load_model, search

__all__ = ["detect", "load_model", "search"]
