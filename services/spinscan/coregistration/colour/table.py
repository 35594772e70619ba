"""The lookup table: for each colour, 255 times the chance that it is the object's, at even prior odds."""

import numpy as np
from numpy.typing import NDArray

from spinscan.formats.types import Image
from spinscan.schemas.problems import InputError

Table = NDArray[np.uint8]
LEVELS = 64
SHAPE = (LEVELS, LEVELS, LEVELS)
"""Indexed [red, green, blue]."""


def cells_of(image: Image) -> NDArray[np.int32]:
    """Each pixel's place in the flattened table. Integers fill their type's range, and floats run to 1."""
    pixels = image.pixels
    if pixels.ndim != 3:
        raise InputError("not-colour", "Colour detection needs an RGB image, and this one has one channel.")
    white = 1 if pixels.dtype.kind == "f" else np.iinfo(pixels.dtype.name).max + 1
    levels = np.nan_to_num(pixels * np.float32(LEVELS / white)).clip(0, LEVELS - 1).astype(np.int32)
    return np.asarray((levels[..., 0] * LEVELS + levels[..., 1]) * LEVELS + levels[..., 2])
