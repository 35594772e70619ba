"""A camera, as numbers or as a calibration file."""

from typing import Self

from pydantic import ConfigDict, Field, JsonValue, field_validator, model_validator

from spinscan.schemas.fields import Rigid, Strict, Vector
from spinscan.schemas.names import FileId

Intrinsics = tuple[Vector, Vector, Vector]
_EXAMPLE_K: JsonValue = [[525.0, 0.0, 319.5], [0.0, 525.0, 239.5], [0.0, 0.0, 1.0]]


class Camera(Strict):
    """Give `K`, with `distortion` if there is any, or else `file`."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"K": _EXAMPLE_K}]})

    K: Intrinsics | None = Field(default=None, description="Intrinsics, as rows, in OpenCV's convention.")
    distortion: list[float] | None = Field(
        default=None, description="OpenCV's k1, k2, p1, p2, then perhaps k3, then perhaps k4, k5, k6."
    )
    T_camera_scene: Rigid | None = Field(
        default=None,
        description="From the scene's frame to the camera's (x right, y down, z ahead), in the scene's unit. "
        "Default: the file's, else the scene's own frame.",
    )
    file: FileId | None = Field(default=None, description="An OpenCV YAML, ROS camera_info or BOP JSON file.")
    frame: str | int | None = Field(default=None, description="Which entry, if `file` holds several.")

    @property
    def is_plain(self) -> bool:
        """Whether `K` says it all."""
        return not (self.file or self.T_camera_scene or any(self.distortion or []))

    @field_validator("K")
    @classmethod
    def _check_layout(cls, K: Intrinsics | None) -> Intrinsics | None:
        if K and (K[0][0] <= 0 or K[1][1] <= 0 or K[1][0] != 0 or K[2] != (0, 0, 1)):
            raise ValueError(
                "K must be [[fx, 0, cx], [0, fy, cy], [0, 0, 1]] with fx, fy > 0. Is it transposed?"
            )
        return K

    @field_validator("distortion")
    @classmethod
    def _check_terms(cls, terms: list[float] | None) -> list[float] | None:
        if terms and (len(terms) not in (4, 5, 8, 12, 14) or any(terms[8:])):
            raise ValueError("give 4, 5 or 8 terms in OpenCV's order; thin-prism and tilt terms must be 0")
        return terms

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        if (self.K is None) == (self.file is None):
            raise ValueError("give either `K` or a calibration `file`")
        if self.file is not None and self.distortion is not None:
            raise ValueError("`distortion` goes with `K`; a calibration file has its own")
        if self.file is None and self.frame is not None:
            raise ValueError("`frame` goes with a calibration `file`")
        return self
