"""The pipelines called in-process, with no server. Each is imported when it is first used."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from spinscan.local.detection import detect
    from spinscan.local.images import coregister, horizon, train_colours
    from spinscan.local.inspection import inspect
    from spinscan.local.recognition import load_model, search
    from spinscan.local.volumes import ct, load_reference

_HOMES = {
    "coregister": "images",
    "ct": "volumes",
    "detect": "detection",
    "horizon": "images",
    "train_colours": "images",
    "inspect": "inspection",
    "load_model": "recognition",
    "load_reference": "volumes",
    "search": "recognition",
}
__all__ = [
    "coregister",
    "ct",
    "detect",
    "horizon",
    "inspect",
    "load_model",
    "load_reference",
    "search",
    "train_colours",
]


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
