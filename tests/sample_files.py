"""Small files of each format, written without spinscan's own code."""

import io
import json
import os
import struct
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

import laspy
import lzf
import numpy as np
import pye57
import tifffile
from laspy.vlrs.known import GeoKeyDirectoryVlr, GeoKeyEntryStruct
from PIL import Image

TETRAHEDRON = (
    np.array([[0.5, 0, 0], [2, 0, 0], [0, 3, 0], [0, 0, 4]]),
    [[0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 3]],
)
FUZZ_ROUNDS = int(os.environ.get("SPINSCAN_FUZZ_ROUNDS", 60))
PLY_ENCODINGS = ["ascii", "binary_little_endian", "binary_big_endian"]
PCD_ENCODINGS = ["ascii", "binary", "binary_compressed"]


def text_rows(rows, prefix=""):
    return "".join(prefix + " ".join(map(repr, np.asarray(row).tolist())) + "\n" for row in rows)


def ply(points, faces=(), encoding="binary_little_endian", newline="\n"):
    header = ["ply", f"format {encoding} 1.0", "comment caf\xe9", f"element vertex {len(points)}"]
    header += ["property double x", "property uchar grey", "property double y", "property double z"]
    header += [f"element face {len(faces)}", "property list uchar int vertex_indices", "end_header", ""]
    rows = [(x, 10, y, z) for x, y, z in np.asarray(points).tolist()]
    if encoding == "ascii":
        body = (
            (text_rows(rows) + text_rows([len(face), *face] for face in faces))
            .replace("\n", newline)
            .encode()
        )
    else:
        order = "<" if "little" in encoding else ">"
        body = b"".join(struct.pack(f"{order}dBdd", *row) for row in rows)
        body += b"".join(struct.pack(f"{order}B{len(face)}i", len(face), *face) for face in faces)
    return newline.join(header).encode("latin-1") + body


def pcd(points, encoding="binary", viewpoint="0 0 0 1 0 0 0", newline="\n"):
    """With a padding field of three values between x and y."""
    header = ["# .PCD v0.7", "VERSION 0.7", "FIELDS x _ Y z", "SIZE 8 1 8 8", "TYPE F U F F", "COUNT 1 3 1 1"]
    header += [f"WIDTH {len(points)}", "HEIGHT 1", f"VIEWPOINT {viewpoint}", f"POINTS {len(points)}"]
    points = np.asarray(points, "<f8")
    rows = [(x, 1, 2, 3, y, z) for x, y, z in points.tolist()]
    if encoding == "ascii":
        body = text_rows(rows).replace("\n", newline).encode()
    elif encoding == "binary":
        body = b"".join(struct.pack("<d3Bdd", *row) for row in rows)
    else:
        columns = points[:, 0].tobytes() + b"\1\2\3" * len(points) + points[:, 1:].T.tobytes()
        packed = lzf.compress(columns, 2 * len(columns) + 16)
        body = struct.pack("<II", len(packed), len(columns)) + packed
    return newline.join([*header, f"DATA {encoding}", ""]).encode() + body


def binary_stl(points, faces):
    facets = (struct.pack("<12fH", 0, 0, 0, *points[face].ravel(), 0) for face in faces)
    return b"solid but binary".ljust(80) + struct.pack("<I", len(faces)) + b"".join(facets)


def text_stl(points, faces):
    loops = (text_rows(points[face], "vertex ") for face in faces)
    facets = "".join(f"facet normal 0 0 0\nouter loop\n{loop}endloop\nendfacet\n" for loop in loops)
    return f"solid pi\xe8ce\n{facets}endsolid pi\xe8ce\n".encode("latin-1")


def obj(points, faces):
    return (text_rows(points, "v ") + text_rows((np.add(face, 1) for face in faces), "f ")).encode()


def written(write):
    stream = io.BytesIO()
    write(stream)
    return stream.getvalue()


def png(pixels):
    return written(lambda out: Image.fromarray(pixels).save(out, "PNG"))


def npy(array):
    return written(lambda out: np.save(out, array))


def zipped(files):
    """`files` maps paths to contents, or lists contents that need no particular names."""
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for path, data in files.items() if isinstance(files, dict) else enumerate(files):
            archive.writestr(zipfile.ZipInfo(str(path)), data, zipfile.ZIP_DEFLATED)
    return stream.getvalue()


def damaged(data, rng):
    """With up to three bytes replaced, removed or added to, mostly in the header."""
    patches = [b"", b"0", b"-", b"-1", b"9" * 12, b"nan", b"1e999", b" ", b"\n", b",", b'"', b"\0", b"\xff"]
    data = bytearray(data)
    for _ in range(rng.integers(1, 4)):
        place = int(len(data) * rng.random() ** 2)
        data[place : place + 1] = rng.bytes(1) if rng.random() < 0.5 else patches[rng.integers(len(patches))]
    return bytes(data)


def geotiff(heights, keys, corner=(500_000, 5_000_000), step=10, tags=()):
    directory = [1, 1, 0, len(keys), *(n for key, value in sorted(keys.items()) for n in (key, 0, 1, value))]
    geo = [(33550, "d", 3, (step, step, 0)), (33922, "d", 6, (0, 0, 0, *corner, 0))]
    extra = [*geo, (34735, "H", len(directory), directory), *((tag, "s", 0, text) for tag, text in tags)]
    return written(lambda out: tifffile.imwrite(out, heights, compression="lzw", extratags=extra))


def las(points, point_format=6, compress=False, geo_keys=None, **fields):
    header = laspy.LasHeader(point_format=point_format)
    header.scales, header.offsets = [0.001] * 3, points.min(axis=0).round()
    if geo_keys:
        header.vlrs.append(vlr := GeoKeyDirectoryVlr())
        vlr.geo_keys = [GeoKeyEntryStruct(key, 0, 1, value) for key, value in geo_keys.items()]
        vlr.geo_keys_header.number_of_keys = len(geo_keys)
    data = laspy.LasData(header)
    data.x, data.y, data.z = points.T
    for name, values in fields.items():
        data[name] = values
    data.write(stream := io.BytesIO(), do_compress=compress)
    return stream.getvalue()


def off(points, faces):
    rows = text_rows(points) + text_rows([len(face), *face] for face in faces)
    return f"OFF\n{len(points)} {len(faces)} 0\n{rows}".encode()


def glb(points, faces, **changes):
    """`changes` replace entries of the JSON part."""
    vertices, indices = np.asarray(points, "<f4").tobytes(), np.asarray(faces, "<u4").tobytes()
    header = {
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "indices": 1}]}],
        "accessors": [
            {"bufferView": 0, "componentType": 5126, "count": len(points), "type": "VEC3"},
            {"bufferView": 1, "componentType": 5125, "count": np.size(faces), "type": "SCALAR"},
        ],
        "bufferViews": [
            {"buffer": 0, "byteLength": len(vertices)},
            {"buffer": 0, "byteOffset": len(vertices), "byteLength": len(indices)},
        ],
        "buffers": [{"byteLength": len(vertices + indices)}],
    }
    text = json.dumps(header | changes).encode()
    chunks = ((b"JSON", text + b" " * (-len(text) % 4)), (b"BIN\0", vertices + indices))
    body = b"".join(struct.pack("<I4s", len(data), kind) + data for kind, data in chunks)
    return struct.pack("<4sII", b"glTF", 2, 12 + len(body)) + body


def e57(*scans):
    """Each scan is its points, then perhaps a dict of `rotation`, `translation` and `invalid`."""
    with TemporaryDirectory() as folder:
        with pye57.E57(f"{folder}/a.e57", "w") as file:
            for points, options in scans:
                fields = {f"cartesian{axis}": np.array(c) for axis, c in zip("XYZ", points.T, strict=True)}
                if "invalid" in options:
                    fields["cartesianInvalidState"] = np.array(options["invalid"], np.int8)
                pose = {key: np.array(value, float) for key, value in options.items() if key != "invalid"}
                file.write_scan_raw(fields, **pose)
        return Path(folder, "a.e57").read_bytes()
