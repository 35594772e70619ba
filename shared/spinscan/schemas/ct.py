"""What a CT search returns."""

from typing import Literal

from pydantic import BaseModel, Field

from spinscan.schemas.search import Located


class CtEvidence(BaseModel):
    """The figures behind a confidence."""

    l1: float = Field(
        description="Verification metric of Flitton et al.: the mean absolute difference in density over "
        "the reference's material, as a share of its mean density above air."
    )
    agreement: float = Field(description="How well edges and walls coincide, from 0 to 1.")
    density_ratio: float = Field(description="The scene's contrast here over the reference's.")
    missing_share: float = Field(description="Share of the item's material where the scan has too little.")
    scanned_share: float = Field(description="Share of the item that lies within the scanned field.")
    inliers: int = Field(description="Matched key points that agree with the pose.")
    resolution: float = Field(description="The Gaussian blur, in mm, at which the two were compared.")


class CtMatch(Located):
    """One item in the volume."""

    T_scene_model: list[list[float]] = Field(
        description="Rigid 4 x 4 matrix, as rows, from the reference's LPS millimetres to the scene's."
    )
    evidence: CtEvidence


class CtResult(BaseModel):
    """Everything found in one volume, surest first."""

    units: Literal["mm"] = "mm"
    matches: list[CtMatch] = Field(description="Results at or above `min_confidence`: act on these.")
    candidates: list[CtMatch] = Field(description="Doubtful results.")
    notes: list[str] = Field(description="What was assumed or dropped.")
