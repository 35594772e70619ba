"""Choosing a volume's reader."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from spinscan.formats.archive import Archive
from spinscan.formats.files import FilePath, name_of, reading, suffix_of
from spinscan.formats.kinds import TIFF_SUFFIXES, kind_of
from spinscan.formats.types import Volume
from spinscan.formats.volumes.grid import Spacing
from spinscan.formats.volumes.headed import HEADED_READERS
from spinscan.formats.volumes.raster import Source
from spinscan.formats.volumes.stacks import read_array, read_tiff_slices, read_tiff_stack
from spinscan.schemas.problems import InputError

_AIR = (-1100, -900)
_HIGHEST_PADDING = -1400


def read_volume(
    path: FilePath,
    *,
    name: str | None = None,
    spacing: Sequence[float] | None = None,
    series: int | str | None = None,
) -> Volume:
    """`spacing` is in mm from column to column, row to row and slice to slice, and overrides the file's.

    `series` picks one of several in a DICOM zip. `name` stands in for the path's own.
    """
    name = name_of(path, name)
    if kind_of(path, name) != "volume":
        raise InputError(
            "not-a-volume",
            f"{name}: this is not a CT volume. Send a zip of DICOM or TIFF slices, multi-frame DICOM or "
            "DICOS, NIfTI, NRRD, MHA, a TIFF stack, or a .npy array with three axes.",
        )
    steps = None if spacing is None else np.array(spacing, np.float64)
    if steps is not None and not (steps.shape == (3,) and np.isfinite(steps).all() and steps.min() > 0):
        raise InputError("bad-spacing", "`spacing` must be three lengths above 0: x, y and z, in mm.")
    with reading(path, name) as plain:
        return _without_padding(_read(plain, suffix_of(name), steps, series))


def _read(path: Path, suffix: str, spacing: Spacing, series: int | str | None) -> Volume:
    if suffix == ".npy":
        return read_array(path, spacing)
    if suffix in TIFF_SUFFIXES:
        return read_tiff_stack(path, spacing)
    with path.open("rb") as stream:
        if suffix in HEADED_READERS:
            return HEADED_READERS[suffix](Source(stream, path.stat().st_size), spacing)
        if suffix == ".zip":
            return _read_zip(Archive(stream), spacing, series)
    from spinscan.formats.volumes.dicom import read_dicom

    return read_dicom([lambda: path.open("rb")], spacing, series)


def _read_zip(archive: Archive, spacing: Spacing, series: int | str | None) -> Volume:
    from spinscan.formats.volumes.dicom import dicom_members, read_dicom

    if members := dicom_members(archive):
        return read_dicom(members, spacing, series)
    headers = [path for path in archive.paths() if suffix_of(path) in HEADED_READERS]
    if len(headers) > 1:
        raise InputError("several-volumes", f"the zip holds {len(headers)} volumes. Send one.")
    if headers:
        with Source.member(archive, headers[0]) as source:
            return HEADED_READERS[suffix_of(headers[0])](source, spacing)
    if slices := archive.paths(*TIFF_SUFFIXES):
        return read_tiff_slices(archive, slices, spacing)
    raise InputError(
        "not-a-volume",
        "the zip holds no DICOM or TIFF slices, NIfTI, NRRD or MetaImage volume, or URDF. "
        "Send any other file unzipped, or gzipped.",
    )


def _without_padding(volume: Volume) -> Volume:
    """Scanners fill the corners outside their field with a value far below air, and converters lose the
    tag that says so."""
    middle = volume.values[len(volume.values) // 2]
    corners = middle[[0, 0, -1, -1], [0, -1, 0, -1]]
    padding = corners[0]
    if not (padding < _HIGHEST_PADDING and (corners == padding).all()):
        return volume
    scanned = middle[middle > padding]
    if not len(scanned) or not _AIR[0] < np.percentile(scanned, 2) < _AIR[1]:
        return volume
    for plane in volume.values:
        plane[plane == padding] = np.nan
    note = f"Voxels of {padding:g}, which fills the corners and is far below air, were taken as not scanned."
    return replace(volume, notes=(*volume.notes, note))
