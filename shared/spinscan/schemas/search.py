"""What a search returns."""

from pydantic import BaseModel, Field

from spinscan.schemas.units import Unit

DEFAULT_MIN_CONFIDENCE = 0.8
MIN_CANDIDATE_CONFIDENCE = 0.1


class Evidence(BaseModel):
    """The figures behind a confidence."""

    visible_share: float = Field(description="Share of the model's outer surface that the scan confirms.")
    residual: float = Field(description="RMS distance from the matched points to the model, in `units`.")
    free_space_conflict: float = Field(
        description="Share of the model's unhidden face that the sensor saw through. With no viewpoint, "
        "the face is the best-scanned side."
    )
    margin: float | None = Field(description="Lead, in log odds, over the runner-up; null if there is none.")
    runner_up: str | None = Field(description="The model of the best other pose that claims the same points.")
    r_gof: float = Field(description="Recognition goodness of fit of Vasile and Marino (2005).")
    r_gof_normalised: float = Field(
        description="`r_gof` as a share of its sum over the models that fit here."
    )


class Axis(BaseModel):
    """A line in the scene's frame."""

    point: tuple[float, float, float]
    direction: tuple[float, float, float]


class Symmetry(BaseModel):
    """The turns that leave the model looking the same, and so leave its pose open."""

    order: int = Field(description="How many separate poses look the same, apart from turns about free axes.")
    free_axes: list[Axis] = Field(
        description="Axes about which any turn fits: one for a cup, three for a ball."
    )


class Located(BaseModel):
    """What every kind of match says."""

    model: str
    T_scene_model: list[list[float]] = Field(
        description="Rigid 4 x 4 matrix, as rows, from the model's coordinates (in `units`) to the scene's."
    )
    confidence: float = Field(ge=0, le=1, description="The chance that both identity and pose are right.")


class Match(Located):
    """One object in the scan."""

    evidence: Evidence
    symmetry: Symmetry | None = Field(default=None, description="Null for a model with no symmetry.")
    joints: dict[str, float | None] | None = Field(
        default=None,
        description="For an articulated model, each joint's value: radians, or `units` for a sliding joint. "
        "Null where the scan does not show the part that it moves.",
    )
    footprint: list[tuple[float, float]] = Field(
        default=[], description="The posed model's convex outline in the scene's x and y, counter-clockwise."
    )


class Region(BaseModel):
    """A place in a survey where one of the models may be."""

    bounds: tuple[tuple[float, float, float], tuple[float, float, float]] = Field(
        description="Least, greatest."
    )
    points: int = Field(description="How many points above the ground it holds.")
    model: str = Field(description="The model that cued it best. Only a match identifies an object.")
    atd_gof: float = Field(description="Detection goodness of fit of Vasile and Marino (2005).")
    atd_gof_normalised: float = Field(description="`atd_gof` as a share of the best region's.")


class SearchResult(BaseModel):
    """Everything found in one scan, surest first."""

    units: Unit | None = Field(description="The scene's unit; null if neither scene nor models state one.")
    matches: list[Match] = Field(description="Results at or above `min_confidence`: act on these.")
    candidates: list[Match] = Field(description="Doubtful results.")
    notes: list[str] = Field(description="What was assumed or dropped.")
    regions: list[Region] | None = Field(
        default=None, description="From detection only; the likeliest first."
    )
    crs: str | None = Field(
        default=None, description="The scene's coordinate system as WKT, if its file names one."
    )
