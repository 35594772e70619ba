"""A search's options, flattened into the query string of the one-call route."""

import math
from contextlib import suppress
from typing import Annotated

from pydantic import Field, ValidationInfo, field_validator

from spinscan.schemas.camera import Camera
from spinscan.schemas.fields import Strict
from spinscan.schemas.names import FileName
from spinscan.schemas.requests import (
    DepthScale,
    MinConfidence,
    ModelNames,
    RecognizeRequest,
    Scene,
    SceneOptions,
    Units,
)
from spinscan.schemas.search import DEFAULT_MIN_CONFIDENCE


def parse_viewpoint(text: str) -> tuple[float, float, float]:
    x, y, z = _numbers(text, "x,y,z", {3})
    return x, y, z


def parse_intrinsics(text: str) -> Camera:
    fx, fy, cx, cy, skew, *_ = [*_numbers(text, "fx,fy,cx,cy", {4, 5}), 0.0]
    if fx <= 0 or fy <= 0:
        raise ValueError("fx and fy must be above 0")
    return Camera(K=((fx, skew, cx), (0, fy, cy), (0, 0, 1)))


def _numbers(text: str, form: str, counts: set[int]) -> list[float]:
    with suppress(ValueError):
        numbers = [float(word) for word in text.split(",")]
        if len(numbers) in counts and all(map(math.isfinite, numbers)):
            return numbers
    raise ValueError(f"write it as numbers with commas between: {form}")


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
    models: ModelNames = None
    min_confidence: MinConfidence = DEFAULT_MIN_CONFIDENCE

    @field_validator("viewpoint", "intrinsics")
    @classmethod
    def _check_numbers(cls, text: str | None, info: ValidationInfo) -> str | None:
        if text is not None:
            (parse_viewpoint if info.field_name == "viewpoint" else parse_intrinsics)(text)
        return text

    def request(self, library: str, file_id: str) -> RecognizeRequest:
        scene = Scene(
            file=file_id,
            units=self.units,
            viewpoint=parse_viewpoint(self.viewpoint) if self.viewpoint else None,
            camera=parse_intrinsics(self.intrinsics) if self.intrinsics else None,
            depth_scale=self.depth_scale,
        )
        return RecognizeRequest(
            library=library, models=self.models, scene=scene, min_confidence=self.min_confidence
        )


def scene_parameters(options: SceneOptions) -> dict[str, str]:
    """The query parameters that stand for `options`."""
    parameters: dict[str, object] = {"units": options.units, "depth_scale": options.depth_scale}
    if options.viewpoint:
        parameters["viewpoint"] = ",".join(map(repr, options.viewpoint))
    if options.K:
        (fx, skew, cx), (_, fy, cy), _ = options.K
        parameters["intrinsics"] = ",".join(map(repr, (fx, fy, cx, cy, skew)))
    return {key: str(value) for key, value in parameters.items() if value is not None}
