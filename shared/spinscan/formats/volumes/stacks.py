"""Volumes that come with no geometry: TIFF stacks and arrays. The first voxel's centre is the origin."""

import io
import itertools
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spinscan.formats.archive import Archive
from spinscan.formats.errors import decoding, malformed
from spinscan.formats.npy import map_array
from spinscan.formats.types import Volume
from spinscan.formats.volumes.grid import Spacing, place
from spinscan.formats.volumes.raster import Source, check_shape, read_raster, store
from spinscan.schemas.problems import InputError


def read_array(path: Path, spacing: Spacing) -> Volume:
    array = map_array(path)
    array = array[0] if len(array) == 1 else array
    check_shape([*array.shape[2::-1], *array.shape[3:]])
    T, _ = place(np.eye(3), None, 0, spacing)
    values = _stacked(array.reshape(array.shape[:3]), len(array))
    return Volume(values, T, ("The array's axes were taken to be z, y, x.",))


def read_tiff_stack(source: Path | io.BytesIO, spacing: Spacing) -> Volume:
    from spinscan.formats.tiff import page_pixels, slice_count, tiff_pages

    T, _ = place(np.eye(3), None, 0, spacing)
    with tiff_pages(source) as pages:
        first, count = pages[0], slice_count(pages)
        imagej, file = first.parent.imagej_metadata or {}, first.parent.filehandle
        if sum(imagej.get(axis, 1) > 1 for axis in ("slices", "channels", "frames")) > 1:
            raise InputError("not-a-volume", "the stack has several channels or times. Send one.")
        if count == len(pages):
            return Volume(_stacked(map(page_pixels, pages), count), T)
        shape = check_shape([first.imagewidth, first.imagelength, count, first.samplesperpixel])
        file.seek(first.dataoffsets[0])
        stored = Source(file, file.size)
        dtype = first.dtype.newbyteorder(first.parent.byteorder)
        return Volume(read_raster(stored, shape, dtype, may_go_on=True), T)


def read_tiff_slices(archive: Archive, paths: list[str], spacing: Spacing) -> Volume:
    """One file a slice, in the order of the numbers in their names."""
    from spinscan.formats.tiff import page_pixels, tiff_pages

    def content(path: str) -> io.BytesIO:
        with decoding("the zip", quote=False), archive.open(path) as stream:
            return io.BytesIO(stream.read())

    def planes() -> Iterator[NDArray[Any]]:
        for path in slices:
            with tiff_pages(content(path)) as pages:
                if len(pages) > 1:
                    raise InputError("several-volumes", "the zip holds several TIFF stacks. Send one.")
                yield page_pixels(pages[0])

    if len(paths) == 1:
        return read_tiff_stack(content(paths[0]), spacing)
    T, _ = place(np.eye(3), None, 0, spacing)
    slices = _numbered_run(paths)
    skipped = len(paths) - len(slices)
    notes = (f"Skipped {skipped} TIFF files whose names do not continue the slices'.",) if skipped else ()
    return Volume(_stacked(planes(), len(slices)), T, notes)


def _numbered_run(paths: list[str]) -> list[str]:
    """The files whose names differ only by their numbers."""
    families: dict[tuple[str, str], list[str]] = {}
    for path in paths:
        folder, _, name = path.rpartition("/")
        families.setdefault((folder, re.sub(r"\d+", "0", name.lower())), []).append(path)
    runs = [family for family in families.values() if len(family) > 1]
    if len(runs) != 1:
        raise InputError(
            "several-volumes",
            f"the zip holds {len(runs)} runs of numbered TIFF files. Zip one, named like slice_001.tif.",
        )
    numbers = {path: [int(number) for number in re.findall(r"\d+", path)] for path in runs[0]}
    run = sorted(numbers, key=numbers.__getitem__)
    steps = {tuple(np.subtract(numbers[b], numbers[a])) for a, b in itertools.pairwise(run)}
    if len(steps) > 1:
        raise InputError("missing-slices", "the TIFF files' numbers have a gap. Add the missing slices.")
    return run


def _stacked(planes: Iterable[NDArray[Any]], count: int) -> NDArray[np.float32]:
    values = np.empty((0, 0, 0), np.float32)
    for index, plane in enumerate(planes):
        if plane.ndim == 3 and (plane[..., :3] == plane[..., :1]).all():
            plane = plane[..., 0]  # grey, saved as colour
        if not index:
            values = np.empty(check_shape([*plane.shape[1::-1], count, *plane.shape[2:]]), np.float32)
        if plane.shape != values.shape[1:]:
            raise malformed(f"slice {index + 1} differs in size from the first")
        store(values[index], plane)
    return values
