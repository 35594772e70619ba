"""Which of a library's models a job can look for."""

from collections.abc import Sequence
from typing import Literal

from spinscan.schemas.catalog import ModelInfo
from spinscan.schemas.problems import InputError
from spinscan.schemas.requests import LibraryRequest

_Scan = Literal["range scan", "CT volume"]
_MENDS: dict[_Scan, str] = {
    "range scan": "Register a mesh or a cloud of the object, or search a CT volume.",
    "CT volume": "Register a CT scan of the item, or its closed mesh with a `density`.",
}
_NAMED_IN_FULL = 5


def suited(
    models: Sequence[ModelInfo], request: LibraryRequest, scan: _Scan
) -> tuple[list[ModelInfo], list[str]]:
    """The models that suit, and a note of the rest. Raises if none does, or if one asked for does not."""

    def suits(model: ModelInfo) -> bool:
        return model.is_ct_reference if scan == "CT volume" else model.kind == "surface"

    unfit = [repr(model.name) for model in models if not suits(model)]
    if not unfit:
        return list(models), []
    names = ", ".join(unfit[:_NAMED_IN_FULL]) + (
        f" and {len(unfit) - _NAMED_IN_FULL} more" * (len(unfit) > _NAMED_IN_FULL)
    )
    if request.models or len(unfit) == len(models):
        raise InputError("unsuitable-models", f"{names} cannot be sought in a {scan}. {_MENDS[scan]}")
    return list(filter(suits, models)), [f"Skipped {names}, which cannot be sought in a {scan}."]
