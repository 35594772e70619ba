"""Asking for an overlay."""

from pathlib import Path
from typing import TypedDict, cast, get_args

from spinscan.client.sources import FilePath
from spinscan.schemas.drawing import Form


class OverlayKeywords(TypedDict, total=False):
    only: int | None
    image: str | None
    corrected: bool | None
    points: int | None


def overlay_form(file: FilePath) -> Form:
    if (form := Path(file).suffix.lower()[1:]) not in get_args(Form):
        raise ValueError(
            f"Cannot write {file}: an overlay's name ends in one of .{', .'.join(get_args(Form))}."
        )
    return cast(Form, form)
