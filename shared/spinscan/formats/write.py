"""Clouds, meshes and depth images as the bytes of a file. Only LAZ rounds anything."""

import io
import zipfile

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from spinscan.formats.types import Articulated, DepthImage, Mesh, PointCloud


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


def las_bytes(
    points: NDArray[np.float64], crs: str | None = None, *, ground: NDArray[np.bool_] | None = None
) -> bytes:
    """LAZ 1.4, in steps of 0.001. `crs` is WKT, or a code such as "EPSG:32632"."""
    import laspy  # these two are slow to import, and few of the client's users need them
    from pyproj import CRS

    header = laspy.LasHeader(point_format=6, version="1.4")
    header.scales = np.full(3, 0.001)
    header.offsets = np.round(
        [(column.min() + column.max()) / 2 if len(column) else 0 for column in points.T]
    )
    if crs:
        header.add_crs(CRS(crs))
    las = laspy.LasData(header)
    las.x, las.y, las.z = points.T
    if ground is not None:
        las.classification = np.where(ground, 2, 1)
    stream = io.BytesIO()
    las.write(stream, do_compress=True)
    return stream.getvalue()


def urdf_zip_bytes(model: Articulated) -> bytes:
    """A URDF with a PLY for each link. It is read as metres, so state any other unit with the model."""
    import yourdfpy  # takes a second to import

    files: dict[str, bytes] = {}
    robot = yourdfpy.Robot("model")
    for number, (name, mesh) in enumerate(model.links.items()):
        robot.links.append(link := yourdfpy.Link(name))
        if len(mesh.triangles):
            files[path := f"meshes/{number}.ply"] = ply_bytes(mesh)
            link.visuals.append(yourdfpy.Visual(geometry=yourdfpy.Geometry(mesh=yourdfpy.Mesh(path))))
    for j in model.joints:
        limit = yourdfpy.Limit(effort=0, velocity=0, lower=j.lower, upper=j.upper)
        robot.joints.append(yourdfpy.Joint(j.name, j.kind, j.parent, j.child, j.origin, j.axis, limit=limit))
    urdf = yourdfpy.URDF(robot, build_scene_graph=False, filename_handler=yourdfpy.filename_handler_null)
    files["model.urdf"] = urdf.write_xml_string()
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for path, data in files.items():
            # With no date, the same model is the same upload.
            archive.writestr(zipfile.ZipInfo(path), data, zipfile.ZIP_DEFLATED)
    return stream.getvalue()
