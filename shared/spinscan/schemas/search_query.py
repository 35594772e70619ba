"""A search's options, flattened into the query string of the one-call route."""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, Any

from pydantic import Field, ValidationInfo, field_validator

from spinscan.schemas.camera import Camera
from spinscan.schemas.fields import Strict
from spinscan.schemas.layout import CloudLayout
from spinscan.schemas.names import FileName
from spinscan.schemas.requests import (
    DepthScale,
    MinConfidence,
    ModelNames,
    RecognizeRequest,
    Scene,
    SceneOptions,
    Series,
    Units,
)
from spinscan.schemas.search import DEFAULT_MIN_CONFIDENCE


def parse_viewpoint(text: str) -> tuple[float, float, float]:
    x, y, z = parse_numbers(text, "x,y,z", {3})
    return x, y, z


def parse_columns(text: str) -> tuple[int, int, int]:
    columns = CloudLayout.model_validate({"columns": parse_numbers(text, "x,y,z", {3})}).columns
    assert columns is not None
    return columns


def parse_spacing(text: str) -> tuple[float, float, float]:
    if min(spacing := parse_viewpoint(text)) <= 0:
        raise ValueError("each length must be above 0")
    return spacing


def parse_intrinsics(text: str) -> Camera:
    fx, fy, cx, cy, skew, *_ = [*parse_numbers(text, "fx,fy,cx,cy", {4, 5}), 0.0]
    if fx <= 0 or fy <= 0:
        raise ValueError("fx and fy must be above 0")
    return Camera(K=((fx, skew, cx), (0, fy, cy), (0, 0, 1)))


def parse_numbers(text: str, form: str, counts: set[int]) -> list[float]:
    with suppress(ValueError):
        numbers = [float(word) for word in text.split(",")]
        if len(numbers) in counts and all(map(math.isfinite, numbers)):
            return numbers
    raise ValueError(f"write it as numbers with commas between: {form}")


PARSERS: dict[str, Callable[[str], Any]] = {
    "viewpoint": parse_viewpoint,
    "intrinsics": parse_intrinsics,
    "spacing": parse_spacing,
    "columns": parse_columns,
}


class SearchQuery(Strict):
    name: FileName
    units: Units = None
    viewpoint: Annotated[str | None, Field(description="Where the sensor stood: `x,y,z`.")] = None
    intrinsics: Annotated[
        str | None,
        Field(
            description="For a depth image: `fx,fy,cx,cy`, then the skew if any.",
            examples=["525,525,319.5,239.5"],
        ),
    ] = None
    depth_scale: DepthScale = None
    spacing: Annotated[
        str | None, Field(description="For a volume: `x,y,z`, the mm between columns, rows and slices.")
    ] = None
    series: Series = None
    floats_per_point: Annotated[int | None, CloudLayout.model_fields["floats_per_point"]] = None
    columns: Annotated[str | None, Field(description="For a text cloud: `x,y,z`, counted from 1.")] = None
    models: ModelNames = None
    min_confidence: MinConfidence = DEFAULT_MIN_CONFIDENCE

    @field_validator(*PARSERS)
    @classmethod
    def _check_numbers(cls, text: str | None, info: ValidationInfo) -> str | None:
        if text is not None:
            PARSERS[str(info.field_name)](text)
        return text

    def request(self, library: str, file_id: str) -> RecognizeRequest:
        given = self.model_dump(exclude={"name", "models", "min_confidence"}, exclude_none=True)
        given |= {key: parse(given[key]) for key, parse in PARSERS.items() if key in given}
        scene = Scene(file=file_id, camera=given.pop("intrinsics", None), **given)
        return RecognizeRequest(
            library=library, models=self.models, scene=scene, min_confidence=self.min_confidence
        )


def scene_parameters(options: SceneOptions) -> dict[str, str]:
    """The query parameters that stand for `options`."""
    given = options.model_dump(exclude={"camera"}, exclude_none=True)
    if options.K:
        (fx, skew, cx), (_, fy, cy), _ = options.K
        given["intrinsics"] = (fx, fy, cx, cy, skew)
    return {
        key: ",".join(map(repr, value)) if isinstance(value, tuple) else str(value)
        for key, value in given.items()
    }
