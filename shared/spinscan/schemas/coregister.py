"""What a coregistration takes and returns."""

from typing import Literal

from pydantic import BaseModel, Field, field_validator

from spinscan.schemas.camera import Camera
from spinscan.schemas.fields import Rigid, Strict, Vector
from spinscan.schemas.names import FileId, Name
from spinscan.schemas.requests import RecognizeRequest
from spinscan.schemas.search import Located, Symmetry
from spinscan.schemas.units import Unit

ImageKind = Literal["color", "thermal"]


class SensorImage(Strict):
    name: Name = Field(description="Its key in `offsets`.", examples=["colour"])
    kind: ImageKind
    file: FileId
    camera: Camera


class Start(Strict):
    """A rough pose: within some 45 degrees, or back to front, and a quarter of the model's diameter."""

    model: Name = Field(examples=["bracket"])
    T_scene_model: Rigid


class Sensors(Strict):
    """What a coregistration takes beside the range scan."""

    images: list[SensorImage] = Field(default=[], max_length=8)
    starts: list[Start] | None = Field(
        default=None,
        max_length=1000,
        description="Refine only these. Default: search the scan.",
        examples=[None],
    )
    sun: Vector | None = Field(
        default=None, description="The direction to the sun, in the scene's frame.", examples=[None]
    )

    @field_validator("images")
    @classmethod
    def _check_names(cls, images: list[SensorImage]) -> list[SensorImage]:
        if len({image.name for image in images}) < len(images):
            raise ValueError("give each image a name of its own")
        return images


class CoregisterRequest(Sensors, RecognizeRequest):
    pass


class SensorFit(BaseModel):
    """The paper's two terms of the match error, for one sensor."""

    residual: float | None = Field(
        description="RMS error of the features that were found: in `units` for range, in pixels for an "
        "image. Null if none was."
    )
    omission: float = Field(description="Share of the predicted, unhidden features that were not found.")
    features: int = Field(description="How many were predicted: range returns, or points along edges.")


class LooseDirection(BaseModel):
    """A motion that the data hardly hold."""

    kind: Literal["shift", "turn"]
    direction: tuple[float, float, float] = Field(description="The shift's direction or the turn's axis.")
    deviation: float = Field(description="One standard deviation, in `units` or in degrees.")


class CoregisterEvidence(BaseModel):
    """The figures behind a confidence."""

    range: SensorFit
    images: dict[str, SensorFit] = Field(description="For each image that shows the object.")
    hidden_share: float = Field(description="Share of the model's face that something nearer hides.")
    margin: float | None = Field(description="Lead, in log odds, over the runner-up; null if there is none.")
    runner_up: str | None = Field(description="The model of the best other pose that claims the same points.")
    loose: list[LooseDirection] = Field(
        description="Motions uncertain by over 2 degrees, or 2% of the model's diameter."
    )


class CoregisterMatch(Located):
    """One object, as all the sensors see it."""

    evidence: CoregisterEvidence
    symmetry: Symmetry | None = Field(default=None, description="Null for a model with no symmetry.")
    start: int | None = Field(default=None, description="The index of the start that led to it.")


class CoregisterResult(BaseModel):
    """Everything found, surest first, and how to correct each image's alignment."""

    units: Unit | None = Field(description="The scene's unit; null if neither scene nor models state one.")
    matches: list[CoregisterMatch] = Field(description="Results at or above `min_confidence`: act on these.")
    candidates: list[CoregisterMatch] = Field(description="Doubtful results.")
    offsets: dict[str, tuple[float, float]] = Field(
        description="The pixels to add to a projected point to land on each image. An image whose "
        "offset could not be fixed is left out, with a note."
    )
    notes: list[str] = Field(description="What was assumed or dropped.")
