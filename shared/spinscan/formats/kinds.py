"""What kind of thing a file holds, from its name and at most its header."""

from typing import Literal

from spinscan.formats.archive import Archive
from spinscan.formats.errors import named
from spinscan.formats.files import FilePath, head_of, name_of, reading, suffix_of
from spinscan.formats.npy import array_kind
from spinscan.formats.surfaces import SURFACE_READERS
from spinscan.schemas.problems import InputError

FileKind = Literal["surface", "articulated", "volume", "image", "dem", "calibration"]

LAS_SUFFIXES = (".las", ".laz")
TABLE_SUFFIXES = (".xyz", ".pts", ".csv", ".tsv", ".txt", ".asc", ".xyzn", ".xyzrgb")
TIFF_SUFFIXES = (".tif", ".tiff")
DICOM_SUFFIXES = (".dcm", ".dicom", ".dcs", ".dicos", ".ima")
_SUFFIXES: dict[FileKind, tuple[str, ...]] = {
    "surface": (*SURFACE_READERS, *LAS_SUFFIXES, ".e57", *TABLE_SUFFIXES, ".bin"),
    "volume": (*DICOM_SUFFIXES, ".nii", ".nrrd", ".nhdr", ".mha", ".mhd"),
    "image": (".png", ".jpg", ".jpeg"),
    "calibration": (".yaml", ".yml", ".json"),
}


def kind_of(path: FilePath, name: str | None = None) -> FileKind:
    """A surface is a cloud or a mesh. An image may be a depth image. `name` stands in for the path's own."""
    name = name_of(path, name)
    suffix = suffix_of(name)
    for kind, suffixes in _SUFFIXES.items():
        if suffix in suffixes:
            return kind
    if suffix == ".zip":
        with reading(path, name) as plain, plain.open("rb") as stream:
            return "articulated" if Archive(stream).paths(".urdf", ".xacro") else "volume"
    if suffix in TIFF_SUFFIXES:
        from spinscan.formats.tiff import slice_count, tiff_pages

        with reading(path, name) as plain, tiff_pages(plain) as pages:
            return "dem" if pages[0].is_geotiff else "volume" if slice_count(pages) > 1 else "image"
    with named(name):
        if suffix == ".npy":
            return array_kind(head_of(path, 2**16))
        if head_of(path, 132)[128:] in (b"DICM", b"DICS"):  # these often have no extension
            return "volume"
        known = [*(s for suffixes in _SUFFIXES.values() for s in suffixes), *TIFF_SUFFIXES, ".npy", ".zip"]
        raise InputError(
            "unknown-format",
            f"the format follows from the name's extension, which must be one of {', '.join(known)}, "
            "with or without .gz. Rename or convert the file.",
        )
