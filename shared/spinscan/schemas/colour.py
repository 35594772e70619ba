"""Colour training: pictures of one model, from which the library learns its colours."""

from typing import Annotated, Self

from pydantic import BaseModel, Field, model_validator

from spinscan.schemas.fields import Strict
from spinscan.schemas.names import FileId, Name

_Length = Annotated[float, Field(gt=0)]
PixelBox = tuple[float, float, _Length, _Length]
"""Left, top, width and height, in pixels, as in COCO and BOP."""


class LabelledImage(Strict):
    """With neither `mask` nor `boxes`, the whole image is background."""

    file: FileId
    mask: FileId | None = Field(
        default=None, description="An image of the same size, non-zero on the object."
    )
    boxes: list[PixelBox] = Field(
        default=[],
        description="[left, top, width, height] of each instance.",
        examples=[[[376, 226, 60, 91]]],
    )

    @model_validator(mode="after")
    def _check_one_label(self) -> Self:
        if self.mask and self.boxes:
            raise ValueError("give an image a mask or boxes, not both")
        return self


class ColourSource(Strict):
    images: list[LabelledImage] = Field(min_length=1, max_length=1000)


class ColourRequest(ColourSource):
    library: Name
    model: Name


class ColourResult(BaseModel):
    """How well the table tells the training pixels apart."""

    images: int
    object_share: float = Field(description="Of the labelled pixels, the share taken for the object.")
    background_share: float = Field(description="Of the other pixels, the share taken for the object.")
    notes: list[str] = []
