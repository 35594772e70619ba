"""TIFF, through tifffile: the ground that images, depth images, stacks and elevation models share."""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import tifffile
from numpy.typing import NDArray

from spinscan.formats.errors import check_limit, decoding, malformed, truncated

_MOST_PIXELS_OF_THUMBNAIL = 512 * 512


class _Faults(logging.Filter):
    """tifffile logs a broken chain of pages and carries on. Its messages may also quote private tags."""

    found = False

    def filter(self, record: logging.LogRecord) -> bool:
        message = record.getMessage()
        self.found |= record.levelno >= logging.ERROR and ("page" in message or "circular" in message)
        return False


@contextmanager
def tiff_pages(source: Path | IO[bytes]) -> Iterator[list[Any]]:
    """The full-size pictures: no overviews, thumbnails or masks."""
    faults, logger = _Faults(), logging.getLogger("tifffile")
    logger.addFilter(faults)
    try:
        # OME metadata may name other files.
        with decoding("the TIFF image", quote=False), tifffile.TiffFile(source, is_ome=False) as file:
            # Counting the pages finds a chain that loops, which walking it would follow for ever.
            every = file.pages[: len(file.pages)]
            pages = [page for page in every if not (page.is_reduced or page.is_mask)]
            if faults.found or not pages:
                raise truncated("the TIFF's list of pages breaks off")
            if len(pages) == 2 and pages[1].size < min(pages[0].size, _MOST_PIXELS_OF_THUMBNAIL):
                del pages[1]
            yield pages
    finally:
        logger.removeFilter(faults)


def page_pixels(page: Any) -> NDArray[Any]:
    """(rows, columns) or (rows, columns, channels)."""
    check_limit("pixels", page.imagelength * page.imagewidth)
    check_limit("unpacked_bytes", page.nbytes)
    if len(page.dataoffsets) < math.prod(page.chunked):  # tifffile would fill the rest with zeros
        raise truncated("the TIFF has fewer strips or tiles than its size needs")
    ends = (start + size for start, size in zip(page.dataoffsets, page.databytecounts, strict=True))
    if max(ends) > page.parent.filehandle.size:
        raise truncated("the TIFF's pixels run past its end")
    pixels: NDArray[Any] = page.asarray()
    if pixels.dtype.kind not in "biuf" or not pixels.size or page.axes not in ("YX", "YXS", "SYX"):
        raise malformed("the TIFF does not hold a flat picture of plain numbers")
    return pixels.transpose(1, 2, 0) if page.axes == "SYX" else pixels


def slice_count(pages: list[Any]) -> int:
    """ImageJ gives a stack of over 4 GB one page, and the number of slices in its description."""
    return max(len(pages), int((pages[0].parent.imagej_metadata or {}).get("images", 1)))
