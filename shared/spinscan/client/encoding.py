"""What is in memory, as files that the server reads back exactly."""

import io
from pathlib import Path
from typing import BinaryIO
from zipfile import ZipFile

import numpy as np

from spinscan.formats.types import Dem, Image, Volume


def nrrd_bytes(volume: Volume) -> bytes:
    *axes, origin = ("({!r},{!r},{!r})".format(*column) for column in volume.T_world_voxel[:3].T.tolist())
    slices, rows, columns = volume.values.shape
    header = (
        f"NRRD0004\ntype: float\ndimension: 3\nspace: left-posterior-superior\n"
        f"sizes: {columns} {rows} {slices}\n"
        f"space directions: {' '.join(axes)}\nspace origin: {origin}\nendian: little\nencoding: raw\n\n"
    )
    return header.encode() + volume.values.astype("<f4", copy=False).tobytes()


def tiff_bytes(image: Image) -> bytes:
    import tifffile  # slow to import

    stream = io.BytesIO()
    pixels = image.pixels.astype(np.uint8) if image.pixels.dtype == bool else image.pixels
    tifffile.imwrite(stream, pixels, photometric="rgb" if pixels.ndim == 3 else "minisblack")
    return stream.getvalue()


def geotiff_bytes(dem: Dem) -> bytes:
    import tifffile

    if dem.crs or dem.metres_per_unit != 1:
        raise ValueError("A Dem can be sent only in plain metres, with no `crs`. Send its GeoTIFF file.")
    placement = np.diag([0.0, 0, 0, 1])
    placement[:2, [0, 1, 3]] = dem.T_map_pixel[:2]
    # Projected; a pixel is a point; the unit is the metre.
    keys = (1, 1, 0, 3, 1024, 0, 1, 1, 1025, 0, 1, 2, 3076, 0, 1, 9001)
    stream = io.BytesIO()
    tags = [(34264, "d", 16, placement.ravel().tolist(), True), (34735, "H", len(keys), keys, True)]
    tifffile.imwrite(stream, dem.heights, extratags=tags)
    return stream.getvalue()


def zip_folder(folder: Path, stream: BinaryIO) -> None:
    """A series of DICOM or TIFF slices, or a URDF with its meshes."""
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    if not paths:
        raise ValueError(f"The folder {folder} holds no file.")
    with ZipFile(stream, "w", strict_timestamps=False) as archive:
        for path in paths:
            archive.write(path, path.relative_to(folder).as_posix().encode(errors="replace").decode())
