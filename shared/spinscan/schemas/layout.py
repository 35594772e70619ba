"""What a caller may have to say about a cloud whose file does not describe itself."""

from pydantic import BaseModel, Field, PositiveInt, field_validator


class CloudLayout(BaseModel):
    floats_per_point: int | None = Field(
        default=None,
        ge=3,
        le=64,
        description="For a `.bin`: float32 values in each point. Default: 4, or 5 for `.pcd.bin`.",
    )
    columns: tuple[PositiveInt, PositiveInt, PositiveInt] | None = Field(
        default=None,
        description="For a text cloud: the columns of x, y and z, counted from 1. "
        "Default: by the header's names, else the first three.",
    )

    @field_validator("columns")
    @classmethod
    def _check_distinct(cls, columns: tuple[int, int, int] | None) -> tuple[int, int, int] | None:
        if columns and len(set(columns)) < 3:
            raise ValueError("x, y and z need three different columns")
        return columns
