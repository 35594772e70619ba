"""Units of length."""

from typing import Literal

Unit = Literal["m", "cm", "mm", "um", "in", "ft", "us-ft"]

METRES: dict[Unit, float] = {
    "m": 1.0,
    "cm": 0.01,
    "mm": 0.001,
    "um": 1e-6,
    "in": 0.0254,
    "ft": 0.3048,
    "us-ft": 1200 / 3937,
}
