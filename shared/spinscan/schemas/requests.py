"""What a caller sends."""

from typing import Annotated

from pydantic import Field, PositiveFloat

from spinscan.schemas.camera import Camera, Intrinsics
from spinscan.schemas.fields import Box, Strict, Vector
from spinscan.schemas.layout import CloudLayout
from spinscan.schemas.names import FileId, Name
from spinscan.schemas.search import DEFAULT_MIN_CONFIDENCE
from spinscan.schemas.units import Unit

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
Spacing = Annotated[
    tuple[PositiveFloat, PositiveFloat, PositiveFloat] | None,
    Field(
        description="For a volume whose file has none: millimetres between columns, rows and slices.",
        examples=[None],
    ),
]
Series = Annotated[
    int | None,
    Field(description="The number of the DICOM series, if a zip holds several.", examples=[None]),
]


class SceneOptions(Strict, CloudLayout):
    """How to read a scan."""

    units: Units = None
    viewpoint: Vector | None = Field(default=None, description="Where the sensor stood, in the file's frame.")
    camera: Camera | None = Field(default=None, description="For a depth image.")
    depth_scale: DepthScale = None
    spacing: Spacing = None
    series: Series = None

    @property
    def K(self) -> Intrinsics | None:
        return self.camera.K if self.camera else None


class Scene(SceneOptions):
    file: FileId


class ModelOptions(Strict):
    """How to read a model."""

    def __hash__(self) -> int:
        return hash(self.model_dump_json())

    def options(self) -> "ModelOptions":
        """Without what a subclass adds."""
        return ModelOptions(**{name: getattr(self, name) for name in ModelOptions.model_fields})

    units: Units = None
    spacing: Spacing = None
    series: Series = None
    crop: Box | None = Field(
        default=None,
        description="For a volume: keep only this box, [least, greatest], in its LPS millimetres.",
        examples=[None],
    )
    density: float | None = Field(
        default=None,
        gt=-1000,
        description="Makes a closed mesh a CT reference: what fills it, in Hounsfield units (air is -1000).",
        examples=[None],
    )


class ModelSource(ModelOptions):
    file: FileId


class RegisterRequest(ModelSource):
    library: Name
    model: Name


class ImportRequest(Strict):
    library: Name
    file: FileId


class LibraryRequest(Strict):
    """A job that looks for a library's models, as they are when it is accepted."""

    library: Name = Field(examples=["parts"])
    models: ModelNames = None


class RecognizeRequest(LibraryRequest):
    scene: Scene
    min_confidence: MinConfidence = DEFAULT_MIN_CONFIDENCE


class DetectRequest(RecognizeRequest):
    identify: bool = Field(default=True, description="False stops at the `regions`.")


class CtRequest(RecognizeRequest):
    """The scene is a CT volume."""


class InspectRequest(Strict):
    scene: Scene
