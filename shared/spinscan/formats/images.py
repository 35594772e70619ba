"""Colour and thermal pictures, and masks: PNG, JPEG and TIFF."""

import struct
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spinscan.formats.errors import check_limit, decoding, malformed, truncated
from spinscan.formats.files import FilePath, head_of, reading
from spinscan.formats.npy import array_kind, map_array
from spinscan.formats.types import Image
from spinscan.schemas.problems import InputError

_ORIENTATION = 0x112
_PNG_BEST_RATIO = 8 * 1032  # pixels to a byte: one bit each, deflated


@dataclass(frozen=True)
class Stored:
    """Pixels in the file's order, with any alpha channel last. `orientation` is EXIF's code."""

    pixels: NDArray[Any]
    orientation: int = 1


def read_image(path: FilePath, *, name: str | None = None) -> Image:
    """The picture as a viewer or OpenCV shows it: upright. `name` stands in for the path's own."""
    with reading(path, name) as plain:
        stored = decode_image(plain)
    pixels, notes = stored.pixels, []
    if pixels.ndim == 3 and pixels.shape[2] in (2, 4):
        clear = pixels[..., -1] == 0
        pixels = pixels[..., 0] if pixels.shape[2] == 2 else pixels[..., :3]
        # Editors leave old colours under what was erased. Some cameras never fill the channel in.
        if clear.any() and not clear.all():
            pixels[clear] = 0
            notes.append("Transparent pixels were read as black.")
    if pixels.dtype not in (np.uint8, np.uint16):
        pixels = pixels.astype(np.float32)
        if not (finite := np.isfinite(pixels)).all():
            pixels[~finite] = np.median(pixels[finite]) if finite.any() else 0
            notes.append(f"{np.count_nonzero(~finite):,} NaN or infinite pixels were given the median value.")
    if stored.orientation in range(2, 9):
        pixels = _upright(pixels, stored.orientation)
        notes.append(
            "The image was turned upright, as its EXIF tag asks. Its camera must be for it as shown."
        )
    return Image(np.ascontiguousarray(pixels), tuple(notes))


def decode_image(path: Path) -> Stored:
    """By content, since pictures are often saved under another format's extension."""
    head = head_of(path, 2**16)
    if head.startswith(b"\x89PNG"):
        return _decode_png(path.read_bytes())
    if head.startswith(b"\xff\xd8"):
        return _decode_jpeg(path)
    if head.startswith((b"II", b"MM")):
        return _decode_tiff(path)
    if head.startswith(b"\x93NUMPY") and array_kind(head) == "image":
        array = map_array(path)
        check_limit("pixels", array.shape[0] * array.shape[1])
        return Stored(array.squeeze().astype(array.dtype.newbyteorder("=")))
    raise malformed("the file is not a PNG, JPEG or TIFF image")


def _decode_png(data: bytes) -> Stored:
    import imagecodecs  # Pillow cuts 16-bit colour to 8 bits

    if data.rfind(b"IEND") < 24:
        raise truncated("the PNG image has no end marker")
    columns, rows = struct.unpack_from(">II", data, 16)
    check_limit("pixels", rows * columns)
    if rows * columns > _PNG_BEST_RATIO * len(data):
        raise truncated(f"it declares {columns:,} x {rows:,} pixels, and holds fewer")
    with decoding("the PNG image"):
        pixels = imagecodecs.png_decode(data)
    _, has_exif, exif = data[: data.find(b"IDAT")].partition(b"eXIf")
    return Stored(pixels, _orientation(exif) if has_exif else 1)


def _decode_jpeg(path: Path) -> Stored:
    from PIL.JpegImagePlugin import JpegImageFile  # `Image.open` has a size limit of its own

    with decoding("the JPEG image"), warnings.catch_warnings(action="ignore"), JpegImageFile(path) as image:
        check_limit("pixels", image.width * image.height)
        try:
            pixels = np.array(image if image.mode in ("L", "RGB") else image.convert("RGB"))
        except OSError as error:
            if "truncated" in str(error):
                raise truncated("the JPEG image ends early") from None
            raise
        return Stored(pixels, _orientation(image.info.get("exif", b"")))


def _decode_tiff(path: Path) -> Stored:
    from tifffile import COMPRESSION, PHOTOMETRIC

    from spinscan.formats.tiff import page_pixels, slice_count, tiff_pages

    with tiff_pages(path) as pages:
        if slice_count(pages) > 1:
            raise InputError("not-an-image", f"it is a stack of {slice_count(pages)} pictures. Send one.")
        page = pages[0]
        pixels, colours = page_pixels(page), page.photometric
        if pixels.dtype == bool and colours != PHOTOMETRIC.PALETTE:
            pixels = pixels * np.uint8(255)
        if colours == PHOTOMETRIC.PALETTE:
            table = page.colormap.T
            pixels = (table >> 8 if table.max() > 255 else table).astype(np.uint8).take(pixels, axis=0)
        elif colours == PHOTOMETRIC.MINISWHITE:
            pixels = -pixels if pixels.dtype.kind == "f" else ~pixels
        is_rgb = colours == PHOTOMETRIC.YCBCR and page.compression == COMPRESSION.JPEG  # once decoded
        if not (colours <= PHOTOMETRIC.PALETTE or is_rgb) or page.samplesperpixel > 4:
            raise InputError("not-an-image", "the TIFF is neither grey nor RGB. Convert it to one of those.")
        if page.samplesperpixel in (2, 4) and not any(page.extrasamples):
            pixels = pixels[..., :3] if page.samplesperpixel == 4 else pixels[..., 0]  # a band, not alpha
        return Stored(pixels, page.tags.valueof(_ORIENTATION, 1))


def _orientation(exif: bytes) -> int:
    from PIL.Image import Exif

    tags = Exif()
    try:
        with warnings.catch_warnings(action="ignore"):
            tags.load(exif)
            return int(tags.get(_ORIENTATION, 1))
    except (SyntaxError, ValueError, TypeError, struct.error):
        return 1  # viewers ignore a damaged tag too


def _upright(pixels: NDArray[Any], orientation: int) -> NDArray[Any]:
    if orientation > 4:
        pixels = pixels.swapaxes(0, 1)
    return np.flip(pixels, [(), (1,), (0, 1), (0,)][(orientation - 1) % 4])
