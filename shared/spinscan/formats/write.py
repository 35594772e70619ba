"""Clouds, meshes and depth images as the bytes of a file, with nothing rounded."""

import io

import numpy as np
from PIL import Image

from spinscan.formats.types import DepthImage, Mesh, PointCloud


def ply_bytes(surface: PointCloud | Mesh) -> bytes:
    """Binary PLY. The format has no place for a unit or a viewpoint."""
    names = ["x", "y", "z"]
    rows = surface.vertices if isinstance(surface, Mesh) else surface.points
    if isinstance(surface, PointCloud) and surface.normals is not None:
        names += ["nx", "ny", "nz"]
        rows = np.hstack([rows, surface.normals])
    header = ["ply", "format binary_little_endian 1.0", f"element vertex {len(rows)}"]
    header += [f"property double {name}" for name in names]
    body = [np.asarray(rows, "<f8").tobytes()]
    if isinstance(surface, Mesh):
        faces = np.empty(len(surface.triangles), [("size", "u1"), ("corners", "<i4", 3)])
        faces["size"], faces["corners"] = 3, surface.triangles
        header += [f"element face {len(faces)}", "property list uchar int vertex_indices"]
        body.append(faces.tobytes())
    return b"".join(["\n".join([*header, "end_header\n"]).encode(), *body])


def png_bytes(image: DepthImage) -> bytes:
    stream = io.BytesIO()
    Image.fromarray(image.pixels).save(stream, "PNG", compress_level=1)
    return stream.getvalue()
