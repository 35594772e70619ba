"""The pipelines called in-process, with no server."""

from spinscan.local.recognition import load_model, search

__all__ = ["load_model", "search"]
