"""What a caller sends."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, field_validator

from spinscan.schemas.names import FileId, Name
from spinscan.schemas.search import DEFAULT_MIN_CONFIDENCE
from spinscan.schemas.units import Unit

Vector = tuple[float, float, float]
Units = Annotated[Unit | None, Field(description="The unit of the file's coordinates.", examples=["m"])]
DepthScale = Annotated[
    float | None, Field(gt=0, description="For a depth image: `units` per pixel value.", examples=[0.001])
]
MinConfidence = Annotated[
    float, Field(ge=0, le=1, description="Results below this are `candidates`, not `matches`.")
]
ModelNames = Annotated[
    list[Name] | None,
    Field(
        min_length=1, description="Look only for these. Default: the whole library.", examples=[["bracket"]]
    ),
]


class Strict(BaseModel):
    """A misspelt field is an error, not a default."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Camera(Strict):
    K: tuple[Vector, Vector, Vector] = Field(
        description="Intrinsics, as rows, in OpenCV's convention.",
        examples=[[[525.0, 0.0, 319.5], [0.0, 525.0, 239.5], [0.0, 0.0, 1.0]]],
    )

    @field_validator("K")
    @classmethod
    def _check_layout(cls, K: tuple[Vector, Vector, Vector]) -> tuple[Vector, Vector, Vector]:
        if K[0][0] <= 0 or K[1][1] <= 0 or K[1][0] != 0 or K[2] != (0, 0, 1):
            raise ValueError(
                "K must be [[fx, 0, cx], [0, fy, cy], [0, 0, 1]] with fx, fy > 0. Is it transposed?"
            )
        return K


class SceneOptions(Strict):
    """How to read a scan."""

    units: Units = None
    viewpoint: Vector | None = Field(default=None, description="Where the sensor stood, in the file's frame.")
    camera: Camera | None = Field(default=None, description="For a depth image.")
    depth_scale: DepthScale = None

    @property
    def K(self) -> tuple[Vector, Vector, Vector] | None:
        return self.camera.K if self.camera else None


class Scene(SceneOptions):
    file: FileId


class ModelSource(Strict):
    file: FileId
    units: Units = None


class RegisterRequest(ModelSource):
    library: Name
    model: Name


class RecognizeRequest(Strict):
    library: Name = Field(examples=["parts"])
    models: ModelNames = None
    scene: Scene
    min_confidence: MinConfidence = DEFAULT_MIN_CONFIDENCE


class DetectRequest(RecognizeRequest):
    identify: bool = Field(default=True, description="False stops at the `regions`.")


class InspectRequest(Strict):
    scene: Scene
