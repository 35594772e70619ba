"""DICOM and DICOS, through pydicom. Each slice is placed and scaled by its own tags.

Only the tags listed here are parsed, and no message quotes a tag, a member's name or pydicom: any of them
may identify a patient or a passenger.
"""

import io
import logging
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import IO, Any

import numpy as np
import pydicom
from numpy.typing import NDArray
from pydicom.pixels import get_decoder, iter_pixels

from spinscan.formats.archive import Archive
from spinscan.formats.errors import check_limit, decoding, truncated
from spinscan.formats.gather import THREADS
from spinscan.formats.types import Volume
from spinscan.formats.volumes.grid import Spacing
from spinscan.formats.volumes.raster import check_shape, store
from spinscan.formats.volumes.series import Slice, choose_series
from spinscan.formats.volumes.slice_grid import SliceGrid
from spinscan.schemas.problems import InputError

Opener = Callable[[], IO[bytes]]

_TAGS = [
    *("ImageType", "SeriesInstanceUID", "SeriesNumber", "SOPInstanceUID", "InstanceNumber"),
    *("ImagePositionPatient", "ImageOrientationPatient", "PixelSpacing", "SpacingBetweenSlices"),
    *("SharedFunctionalGroupsSequence", "PerFrameFunctionalGroupsSequence", "NumberOfFrames"),
    *("Rows", "Columns", "SamplesPerPixel", "PhotometricInterpretation", "PlanarConfiguration"),
    *("BitsAllocated", "BitsStored", "HighBit", "PixelRepresentation"),
    *("RescaleSlope", "RescaleIntercept", "PixelPaddingValue", "PixelPaddingRangeLimit"),
]
_PIXEL_TAGS = ["PixelData", "FloatPixelData", "DoubleFloatPixelData"]


def dicom_members(archive: Archive) -> list[Opener]:
    def is_dicom(path: str) -> bool:
        with archive.open(path) as stream:
            head = stream.read(132)
        # Old files have no preamble, and start with a tag of group 2 or 8.
        is_bare = head[:2] in (b"\2\0", b"\x08\0") and path.lower().rpartition(".")[2] not in ("raw", "img")
        return head[128:] in (b"DICM", b"DICS") or (is_bare and head[3:4] == b"\0")

    with decoding("the zip", quote=False):
        return [partial(archive.open, path) for path in archive.paths() if is_dicom(path)]


def read_dicom(files: Sequence[Opener], spacing: Spacing, series: int | str | None) -> Volume:
    with _silenced(), decoding("the DICOM data", quote=False):
        found = [_slices_of(number, opener) for number, opener in enumerate(files)]
        slices, notes = choose_series([one for slices in found for one in slices], series)
        if skipped := sum(not slices for slices in found):
            notes += (f"Skipped {skipped:,} DICOM files that are no slices, such as localisers.",)
        shape = check_shape([*slices[0].shape[::-1], len(slices)])
        grid = SliceGrid(slices, spacing)
        values = np.empty(shape, np.float32)
        targets: dict[int, dict[int, tuple[Slice, NDArray[np.float32]]]] = {}
        for one, plane in zip(slices, values, strict=True):
            targets.setdefault(one.file, {})[one.frame] = one, plane
        with ThreadPoolExecutor(THREADS) as pool:
            decode = np.errstate(all="ignore")(_decode)
            list(pool.map(decode, (files[number] for number in targets), targets.values()))
        volume = grid.filled(values)
    return replace(volume, notes=notes + volume.notes)


@contextmanager
def _silenced() -> Iterator[None]:
    logger = logging.getLogger("pydicom")
    level = logger.level
    logger.setLevel(logging.CRITICAL + 1)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logger.setLevel(level)


def _parse(stream: IO[bytes], *, pixels: bool) -> Any:
    dataset = pydicom.dcmread(
        stream, force=True, stop_before_pixels=not pixels, specific_tags=_TAGS + _PIXEL_TAGS
    )
    if "TransferSyntaxUID" not in dataset.file_meta:
        is_implicit = dataset.original_encoding[0]
        syntax = pydicom.uid.ImplicitVRLittleEndian if is_implicit else pydicom.uid.ExplicitVRLittleEndian
        dataset.file_meta.TransferSyntaxUID = syntax
    return dataset


def _slices_of(number: int, opener: Opener) -> list[Slice]:
    with opener() as stream:
        dataset = _parse(stream, pixels=False)
    is_localiser = any(word in str(dataset.get("ImageType")) for word in ("LOCALIZER", "SCOUT"))
    if not dataset.get("Rows") or dataset.get("SamplesPerPixel", 1) != 1 or is_localiser:
        return []
    count, shape = int(dataset.get("NumberOfFrames") or 1), (dataset.Rows, dataset.Columns)
    check_limit("voxels", count * max(shape[0] * shape[1], 2**12))
    shared = (dataset.get("SharedFunctionalGroupsSequence") or [{}])[0]
    groups = dataset.get("PerFrameFunctionalGroupsSequence") or []

    def slice_of(frame: int) -> Slice:
        own = groups[frame] if frame < len(groups) else {}

        def numbers(sequence: str, keyword: str) -> Any:
            """The frame's own value, else that of all frames, else the file's."""
            for holder in (*own.get(sequence, []), *shared.get(sequence, []), dataset):
                if (value := holder.get(keyword)) not in (None, ""):
                    return np.array(value, np.float64)
            return None

        slope = numbers("PixelValueTransformationSequence", "RescaleSlope")
        intercept = numbers("PixelValueTransformationSequence", "RescaleIntercept")
        position = numbers("PlanePositionSequence", "ImagePositionPatient")
        orientation = numbers("PlaneOrientationSequence", "ImageOrientationPatient")
        return Slice(
            file=number,
            frame=frame,
            series=(str(dataset.get("SeriesInstanceUID")), int(dataset.get("SeriesNumber") or 0)),
            instance=(int(dataset.get("InstanceNumber") or 0), str(dataset.get("SOPInstanceUID"))),
            shape=shape,
            axes=np.eye(3)[:2] if orientation is None else orientation.reshape(2, 3),
            position=position,
            is_placed=position is not None and (count == 1 or "PlanePositionSequence" in own),
            pixel_spacing=numbers("PixelMeasuresSequence", "PixelSpacing"),
            slice_spacing=numbers("PixelMeasuresSequence", "SpacingBetweenSlices"),
            scale=(float(slope or 1), float(intercept or 0)),
        )

    return [slice_of(frame) for frame in range(count)]


def _decode(opener: Opener, targets: dict[int, tuple[Slice, NDArray[np.float32]]]) -> None:
    with opener() as stream:
        dataset = _parse(io.BytesIO(stream.read()), pixels=True)
    _check_pixels(dataset)
    padding, left = _padding(dataset), len(targets)
    for frame, stored in enumerate(iter_pixels(dataset, raw=True)):
        if frame in targets:
            one, plane = targets[frame]
            store(plane, stored, *one.scale)
            if padding:
                plane[(stored >= min(padding)) & (stored <= max(padding))] = np.nan
            left -= 1
    if left:
        raise truncated("a DICOM file has fewer frames than it declares")


def _check_pixels(dataset: Any) -> None:
    syntax = dataset.file_meta.TransferSyntaxUID
    try:
        is_known = get_decoder(syntax).is_available
    except NotImplementedError:
        is_known = False
    if not is_known:
        raise InputError(
            "unsupported-compression",
            "the DICOM pixels are compressed in a way that cannot be read. Export them uncompressed.",
        )
    held = sum(len(dataset.get(tag) or b"") for tag in _PIXEL_TAGS)
    bits = dataset.Rows * dataset.Columns * dataset.BitsAllocated * int(dataset.get("NumberOfFrames") or 1)
    if not held or (not syntax.is_encapsulated and 8 * held < bits):
        raise truncated("a DICOM file has fewer pixels than it declares")


def _padding(dataset: Any) -> list[int]:
    """The ends of the range of stored values that mean no data. Writers often get their sign wrong."""
    ends = [dataset.get(tag) for tag in ("PixelPaddingValue", "PixelPaddingRangeLimit")]
    shift = 2**15 if dataset.get("PixelRepresentation") else 0
    return [(end + shift) % 2**16 - shift for end in ends if isinstance(end, int)]
