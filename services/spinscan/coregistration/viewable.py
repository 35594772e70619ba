"""Any image, in 8-bit colour."""

import numpy as np
import PIL.Image

from spinscan.formats.types import Image


def viewable(image: Image) -> PIL.Image.Image:
    """One with more bits, such as a thermal image, is stretched to the full range of greys."""
    pixels = np.nan_to_num(image.pixels)
    if pixels.dtype != np.uint8:
        pixels = np.interp(pixels, np.quantile(pixels[::4, ::4], (0.002, 0.998)), (0, 255)).astype(np.uint8)
    return PIL.Image.fromarray(pixels).convert("RGB")
