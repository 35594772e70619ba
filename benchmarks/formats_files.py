"""Large files of each format, and the libraries that read them, for `formats.py`.

Each peer is told the file's layout, and has to return what spinscan does: float64 points (n, 3).
"""

import io
import struct
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import imagecodecs
import laspy
import lzf
import numpy as np
import open3d
import polars
import pye57
import pyminiply
import pypcd4
import stl_reader
import tifffile
import tinyobjloader
import trimesh
from PIL import Image
from pyarrow import csv

from spinscan.formats.depth import unproject
from spinscan.formats.write import las_bytes

K = np.array([[1000, 0, 700], [0, 1000, 700], [0, 0, 1]])
COLUMNS = 2000


class Format(NamedTuple):
    write: Callable[[Path, Any], object]
    peers: dict[str, Callable[[Path], Any]]


def terrain(count: int) -> Any:
    rng = np.random.default_rng(0)
    rows, columns = np.divmod(np.arange(count), COLUMNS)
    points = np.c_[columns / 20, rows / 20, 3 + np.sin(columns / 90) + np.cos(rows / 70)]
    return (points + rng.normal(0, 0.01, points.shape)).round(3)


def _triangles(points: Any) -> Any:
    grid = np.arange(len(points), dtype=np.int32).reshape(-1, COLUMNS)
    a, b, c, d = grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]
    return np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3)


def _text(rows: Any, separator: str = " ", first: str | None = None, **options: Any) -> bytes:
    frame, stream = polars.DataFrame(rows), io.BytesIO()
    if first:
        frame = frame.select(polars.lit(first), polars.all())
    frame.write_csv(stream, include_header=False, separator=separator, float_precision=3, **options)
    return stream.getvalue()


def _ply(count: int, encoding: str = "binary_little_endian", kind: str = "float", more: str = "") -> bytes:
    properties = "".join(f"property {kind} {axis}\n" for axis in "xyz")
    return f"ply\nformat {encoding} 1.0\nelement vertex {count}\n{properties}{more}end_header\n".encode()


def _pcd(count: int, encoding: str, width: int = 3) -> bytes:
    fields = " ".join(["x", "y", "z", "intensity"][:width])
    return (
        f"VERSION 0.7\nFIELDS {fields}\nSIZE{' 4' * width}\nTYPE{' F' * width}\nCOUNT{' 1' * width}\n"
        f"WIDTH {count}\nHEIGHT 1\nVIEWPOINT 0 0 0 1 0 0 0\nPOINTS {count}\nDATA {encoding}\n"
    ).encode()


def _floats(points: Any, spare_bytes: int = 0) -> bytes:
    return np.pad(points.astype("<f4").view(np.uint8), ((0, 0), (0, spare_bytes))).tobytes()


def _packed_pcd(points: Any) -> bytes:
    packed = lzf.compress(columns := points.astype("<f4").T.tobytes(), 2 * len(columns))
    return _pcd(len(points), "binary_compressed") + struct.pack("<II", len(packed), len(columns)) + packed


def _mesh_ply(points: Any) -> bytes:
    faces = np.pad(_triangles(points).view(np.uint8), ((0, 0), (1, 0)), constant_values=3)
    more = f"element face {len(faces)}\nproperty list uchar int vertex_indices\n"
    return _ply(len(points), more=more) + _floats(points) + faces.tobytes()


def _off(points: Any) -> bytes:
    faces = _triangles(points)
    return f"OFF\n{len(points)} {len(faces)} 0\n".encode() + _text(points) + _text(faces, first="3")


def _stl(points: Any) -> bytes:
    """With as many corners as there are points."""
    corners = points[_triangles(points)[: len(points) // 3]].reshape(-1, 9)
    return bytes(80) + struct.pack("<I", len(corners)) + _floats(np.pad(corners, ((0, 0), (3, 0))), 2)


def _text_stl(points: Any) -> bytes:
    vertices = _text(points[_triangles(points)[: len(points) // 3]].reshape(-1, 3), first="vertex")
    lines = iter(vertices.splitlines(keepends=True))
    facet = b"facet normal 0 0 1\nouter loop\n%b%b%bendloop\nendfacet\n"
    return b"solid a\n%bendsolid a\n" % b"".join(facet % three for three in zip(*[lines] * 3, strict=True))


def _depth(points: Any) -> Any:
    return (1000 * points[:, 2]).astype(np.uint16).reshape(-1, COLUMNS)


def _write_e57(path: Path, points: Any) -> None:
    with pye57.E57(str(path), "w") as file:
        file.write_scan_raw({f"cartesian{axis}": c.copy() for axis, c in zip("XYZ", points.T, strict=True)})


def _read_e57(path: Path) -> Any:
    with pye57.E57(str(path)) as file:
        return np.stack(list(file.read_scan(0, ignore_missing_fields=True).values()), axis=1)


def _saved(make: Callable[[Any], bytes]) -> Callable[[Path, Any], object]:
    return lambda path, points: path.write_bytes(make(points))


def _table_peers(skip: int = 0, separator: str = " ", mark: str = ".") -> dict[str, Callable[[Path], Any]]:
    def with_polars(path: Path) -> Any:
        options: Any = {"separator": separator, "skip_lines": skip, "decimal_comma": mark == ","}
        return polars.read_csv(path, has_header=False, columns=[0, 1, 2], **options).to_numpy(order="c")

    def with_arrow(path: Path) -> Any:
        table = csv.read_csv(
            path,
            csv.ReadOptions(skip_rows=skip, autogenerate_column_names=True),
            csv.ParseOptions(delimiter=separator),
            csv.ConvertOptions(include_columns=["f0", "f1", "f2"], decimal_point=mark),
        )
        return np.stack([column.to_numpy() for column in table.columns], axis=1)

    return {"polars": with_polars, "pyarrow": with_arrow}


def _open3d_mesh(path: Path) -> Any:
    return np.array(open3d.io.read_triangle_mesh(str(path)).vertices)


def _tinyobj(path: Path) -> Any:
    reader = tinyobjloader.ObjReader()
    reader.ParseFromFile(str(path))
    return np.reshape(reader.GetAttrib().vertices, (-1, 3))  # numpy_vertices is wrong under NumPy 2


_STL_READER = {"stl-reader": lambda path: stl_reader.read(str(path))[0].astype(float)}
_MINIPLY = {"pyminiply": lambda path: pyminiply.read(str(path), False, False, False)[0].astype(float)}
_TRIMESH = {"trimesh": lambda path: np.asarray(trimesh.load(path, process=False).vertices)}
_TRIMESH_MESH = {"trimesh": lambda path: np.asarray(trimesh.load_mesh(path, process=False).vertices)}
_PYPCD = {"pypcd4": lambda path: pypcd4.PointCloud.from_path(path).numpy(("x", "y", "z")).astype(float)}
_LASPY = {"laspy": lambda path: np.ascontiguousarray(laspy.read(path).xyz)}
_RGB = "".join(f"property uchar {colour}\n" for colour in ("red", "green", "blue"))

FORMATS = {
    "binary.ply": Format(_saved(lambda p: _ply(len(p)) + _floats(p)), _MINIPLY | _TRIMESH),
    "colour.ply": Format(_saved(lambda p: _ply(len(p), more=_RGB) + _floats(p, 3)), _MINIPLY | _TRIMESH),
    "double.ply": Format(_saved(lambda p: _ply(len(p), kind="double") + p.tobytes()), _TRIMESH),
    # pyminiply is no peer here: it rounds the digits to float32.
    "text.ply": Format(_saved(lambda p: _ply(len(p), "ascii") + _text(p)), _table_peers(7)),
    "binary.pcd": Format(_saved(lambda p: _pcd(len(p), "binary") + _floats(p)), _PYPCD),
    "intensity.pcd": Format(_saved(lambda p: _pcd(len(p), "binary", 4) + _floats(p, 4)), _PYPCD),
    "compressed.pcd": Format(_saved(_packed_pcd), _PYPCD),
    "text.pcd": Format(_saved(lambda p: _pcd(len(p), "ascii") + _text(p)), _table_peers(10)),
    "a.las": Format(lambda path, p: laspy.read(io.BytesIO(las_bytes(p))).write(path), _LASPY),
    "a.laz": Format(_saved(las_bytes), _LASPY),
    "a.e57": Format(_write_e57, {"pye57": _read_e57}),
    "a.xyz": Format(_saved(_text), _table_peers()),
    "a.pts": Format(_saved(lambda p: b"%d\n" % len(p) + _text(np.c_[p, p])), _table_peers(1)),
    "commas.csv": Format(
        _saved(lambda p: b"X;Y;Z\r\n" + _text(p, ";", decimal_comma=True, line_terminator="\r\n")),
        _table_peers(1, ";", ","),
    ),
    "aligned.txt": Format(
        _saved(lambda p: _text(p).replace(b" ", b"   ")), {"numpy": lambda path: np.loadtxt(path)}
    ),
    "a.bin": Format(
        _saved(lambda p: _floats(p, 4)),
        {"numpy": lambda path: np.fromfile(path, "<f4").reshape(-1, 4)[:, :3].astype(float)},
    ),
    "a.npy": Format(np.save, {"numpy": np.load}),
    "depth.png": Format(
        lambda path, p: Image.fromarray(_depth(p)).save(path, compress_level=1),
        {
            "Pillow": lambda path: unproject(np.asarray(Image.open(path)), K, 0.001).points,
            "imagecodecs": lambda path: unproject(imagecodecs.imread(path), K, 0.001).points,
        },
    ),
    "depth.tif": Format(
        lambda path, p: tifffile.imwrite(path, _depth(p)),
        {"tifffile": lambda path: unproject(tifffile.imread(path), K, 0.001).points},
    ),
    "mesh.ply": Format(_saved(_mesh_ply), _MINIPLY | _TRIMESH),
    "binary.stl": Format(_saved(_stl), _TRIMESH | _STL_READER),
    "text.stl": Format(_saved(_text_stl), _TRIMESH),
    "a.obj": Format(
        _saved(lambda p: _text(p, first="v") + _text(_triangles(p) + 1, first="f")), {"tinyobj": _tinyobj}
    ),
    "a.off": Format(_saved(_off), {"Open3D": _open3d_mesh}),
    "a.glb": Format(
        lambda path, p: trimesh.Trimesh(p, _triangles(p), process=False).export(path), _TRIMESH_MESH
    ),
}
