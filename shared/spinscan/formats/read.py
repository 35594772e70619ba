"""Any supported file in; a cloud or a mesh out."""

from collections.abc import Callable
from dataclasses import replace
from os import PathLike
from pathlib import Path, PurePath

import numpy as np
from numpy.typing import ArrayLike

from spinscan.formats.archive import Archive
from spinscan.formats.clean import clean, drop_zero_pile
from spinscan.formats.depth import read_depth_png, unproject
from spinscan.formats.errors import empty, named
from spinscan.formats.files import reading
from spinscan.formats.las import read_las
from spinscan.formats.obj import read_obj
from spinscan.formats.pcd import read_pcd
from spinscan.formats.ply import read_ply
from spinscan.formats.stl import read_stl
from spinscan.formats.types import Content, DepthImage, Mesh, Model, PointCloud
from spinscan.schemas.layout import CloudLayout
from spinscan.schemas.problems import InputError
from spinscan.schemas.units import Unit

READERS: dict[str, Callable[[bytes], Content]] = {
    ".ply": read_ply,
    ".pcd": read_pcd,
    ".las": read_las,
    ".laz": read_las,
    ".stl": read_stl,
    ".obj": read_obj,
    ".png": read_depth_png,
}


def reader_for(name: str) -> Callable[[bytes], Content]:
    suffix = PurePath(name).suffix.lower()
    if suffix == ".zip":
        raise InputError(
            "not-a-scene",
            f"{name}: a zip is read only as a model, a URDF with its meshes. Send the scan unzipped.",
        )
    if suffix not in READERS:
        raise InputError(
            "unknown-format",
            f"{name}: the format follows from the name's extension, which must be one of "
            f"{', '.join(READERS)}, or .zip for a URDF model. Rename or convert the file.",
        )
    return READERS[suffix]


def load(path: str | PathLike[str], *, name: str | None = None, layout: CloudLayout | None = None) -> Content:
    """What the file holds, less anything non-finite. `name` stands in for the path's own."""
    name = name or Path(path).name
    reader = reader_for(name)
    data = Path(path).read_bytes()
    with named(name):
        if not data:
            raise InputError("empty-file", "the file is empty. Copy or export it again.")
        # Signalling NaNs and wild indices are dealt with below; numpy need not warn of them.
        with np.errstate(invalid="ignore", over="ignore"):
            return clean(reader(data))


def to_surface(
    content: Content,
    *,
    units: Unit | None = None,
    K: ArrayLike | None = None,
    depth_scale: float | None = None,
) -> PointCloud | Mesh:
    """The surface that `content` describes, with `units` in place of its own if given."""
    if isinstance(content, DepthImage):
        if K is None or depth_scale is None:
            raise InputError(
                "camera-needed",
                "A depth image needs the camera's intrinsics and a depth scale "
                "(0.001 for pixel values in millimetres and a scene in metres).",
            )
        return unproject(content.pixels, K, depth_scale, units)
    surface = content if isinstance(content, Mesh) else drop_zero_pile(content)
    return replace(surface, units=units or surface.units)


def read_file(
    path: str | PathLike[str],
    *,
    name: str | None = None,
    units: Unit | None = None,
    K: ArrayLike | None = None,
    depth_scale: float | None = None,
    layout: CloudLayout | None = None,
) -> PointCloud | Mesh:
    """Read a scan or a model. A depth image needs `K` (3 x 3) and `depth_scale` (`units` per pixel value)."""
    surface = to_surface(load(path, name=name, layout=layout), units=units, K=K, depth_scale=depth_scale)
    if not len(surface.triangles if isinstance(surface, Mesh) else surface.points):
        with named(name or Path(path).name):
            raise empty()
    return surface


def read_model(path: str | PathLike[str], *, name: str | None = None) -> Model:
    name = name or Path(path).name
    if PurePath(name).suffix.lower() == ".zip":
        from spinscan.formats.urdf import read_urdf_zip  # takes a second to import

        with reading(path, name) as plain, plain.open("rb") as stream:
            return read_urdf_zip(Archive(stream))
    if reader_for(name) is read_depth_png:
        raise InputError("not-a-model", f"{name}: an image cannot be a model. Send a mesh or a point cloud.")
    return read_file(path, name=name)
