"""The pieces that requests are made of."""

from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

Vector = tuple[float, float, float]
_Row = tuple[float, float, float, float]
_Matrix = tuple[_Row, _Row, _Row, _Row]
# Wide enough for rotations that were printed to two decimals or averaged, not for another unit's scale.
_RIGID_WITHIN = 0.05


class Strict(BaseModel):
    """A misspelt field is an error, not a default."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


def _check_rigid(T: _Matrix) -> _Matrix:
    if T[3] != (0, 0, 0, 1):
        raise ValueError("the last row must be [0, 0, 0, 1]. Is the matrix transposed?")
    (a, b, c, _), (d, e, f, _), (g, h, i, _), _ = T
    determinant = a * (e * i - f * h) - b * (d * i - f * g) + c * (d * h - e * g)
    products = [sum(T[m][k] * T[n][k] for k in range(3)) - (m == n) for m in range(3) for n in range(3)]
    if not (determinant > 0 and all(abs(product) < _RIGID_WITHIN for product in products)):
        raise ValueError("the upper left 3 x 3 must be a rotation, with no scale or mirror")
    return T


def _check_box(box: tuple[Vector, ...]) -> tuple[Vector, ...]:
    if any(low >= high for low, high in zip(*box, strict=True)):
        raise ValueError("write the box as [[least x, y, z], [greatest x, y, z]]")
    return box


Rigid = Annotated[
    _Matrix,
    AfterValidator(_check_rigid),
    Field(examples=[[[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0.8], [0, 0, 0, 1]]]),
]
Box = Annotated[tuple[Vector, ...], Field(min_length=2, max_length=2), AfterValidator(_check_box)]
