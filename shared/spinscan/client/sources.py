"""Paths and arrays, as uploads."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from spinscan.client.encoding import geotiff_bytes, nrrd_bytes, tiff_bytes, zip_folder
from spinscan.formats.clean import drop_non_finite
from spinscan.formats.types import Articulated, Content, Dem, DepthImage, Image, Mesh, PointCloud, Volume
from spinscan.formats.write import las_bytes, ply_bytes, png_bytes, urdf_zip_bytes
from spinscan.schemas.units import Unit

FilePath = str | PathLike[str]
Source = FilePath | NDArray[Any] | PointCloud | Mesh
ModelSource = Source | Articulated
AnySource = ModelSource | Volume | Image | Dem


def as_content(source: NDArray[Any] | PointCloud | Mesh) -> Content:
    if isinstance(source, PointCloud | Mesh):
        return source
    array = np.asarray(source)
    if array.ndim == 2 and array.dtype.name == "uint16" and array.shape[1] != 3:
        return DepthImage(array.astype(np.uint16, copy=False))
    if array.ndim in (2, 3) and array.shape[-1] == 3:
        return PointCloud(array.reshape(-1, 3).astype(np.float64, copy=False))
    raise ValueError(
        "An array must be points, of shape (n, 3) or (rows, columns, 3), or a uint16 depth image; "
        f"this one is {array.dtype} of shape {array.shape}. Wrap voxels in a Volume."
    )


def units_of(source: AnySource) -> Unit | None:
    return source.units if isinstance(source, PointCloud | Mesh | Articulated) else None


@contextmanager
def opened(source: AnySource) -> Iterator[tuple[str, BinaryIO]]:
    """A name that gives the format, and the bytes to stream."""
    if isinstance(source, str | PathLike) and Path(source).is_dir():
        with TemporaryFile() as archive:
            zip_folder(Path(source), archive)
            archive.seek(0)
            yield "folder.zip", archive  # a series' folder is often named after its patient
    elif isinstance(source, str | PathLike):
        with Path(source).open("rb") as stream:
            # A name on disk need not be UTF-8.
            yield Path(source).name.encode(errors="replace").decode(), stream
    elif isinstance(source, Volume):
        yield "volume.nrrd", io.BytesIO(nrrd_bytes(source))
    elif isinstance(source, Dem):
        yield "dem.tif", io.BytesIO(geotiff_bytes(source))
    elif isinstance(source, Image):
        yield "image.tif", io.BytesIO(tiff_bytes(source))
    elif isinstance(source, Articulated):
        yield "model.zip", io.BytesIO(urdf_zip_bytes(source))
    elif isinstance(content := as_content(source), DepthImage):
        yield "depth.png", io.BytesIO(png_bytes(content))
    elif isinstance(content, PointCloud) and (content.crs or content.ground is not None):
        # PLY has no place for either.
        finite = drop_non_finite(content)
        yield "array.laz", io.BytesIO(las_bytes(finite.points, finite.crs, ground=finite.ground))
    else:
        yield "array.ply", io.BytesIO(ply_bytes(content))
