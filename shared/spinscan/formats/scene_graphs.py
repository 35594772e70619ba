"""Meshes placed by a scene graph, through trimesh: glTF, COLLADA, and STEP by way of glTF."""

import io
import json
import math
import re
from dataclasses import replace
from typing import Any

import numpy as np
import trimesh

from spinscan.formats.errors import check_limit, decoding, empty, malformed, truncated
from spinscan.formats.files import Data
from spinscan.formats.polygons import joined
from spinscan.formats.types import Mesh, PointCloud
from spinscan.schemas.problems import InputError
from spinscan.schemas.units import METRES

# trimesh reads these as zeros or leaves them out, and says nothing.
_GEOMETRY_EXTENSIONS = re.compile("draco|meshopt|gpu_instancing")
_TRIANGLE_FAN = 6
_STEP_REFERENCES = rb"(?i)\b(DOCUMENT_FILE|DCMFL|PRODUCT_DEFINITION_WITH_ASSOCIATED_DOCUMENTS|PDWAD)\b"


def read_gltf(data: Data) -> PointCloud | Mesh:
    """GLB, or glTF with its buffers embedded."""
    is_binary = data[:4] == b"glTF"
    if is_binary and len(data) < max(declared := int.from_bytes(data[8:12], "little"), 20):
        raise truncated(f"it declares {declared:,} bytes and has {len(data):,}")
    with decoding("the glTF data"):
        text = data[20 : 20 + int.from_bytes(data[12:16], "little")] if is_binary else data[:]
        _check_gltf(json.loads(text), len(data))
        return _flattened(_load(data, "glb" if is_binary else "gltf", skip_materials=True))


def read_collada(data: Data) -> PointCloud | Mesh:
    """In metres. As in ROS, the file's unit is applied, and its up axis is not."""
    with decoding("the COLLADA data"):
        return _flattened(_load(data, "dae"), in_metres=True)


def read_step(data: Data) -> PointCloud | Mesh:
    try:
        import cascadio
    except ImportError:
        raise InputError(
            "missing-extra",
            "reading STEP needs an extra. Run `pip install '.[step]'` in spinscan's folder on the server, "
            "or export the part as STL.",
        ) from None
    if b"ISO-10303-21" not in data[:1024]:
        raise malformed("the file does not start with a STEP header")
    if data.rfind(b"END-ISO-10303-21") < 0:
        raise truncated("the STEP text has no end marker")
    if re.search(_STEP_REFERENCES, data):  # Open CASCADE would open them
        raise InputError("missing-data", "the assembly refers to other files. Export it as one STEP file.")
    with decoding("the STEP data"):
        converted = cascadio.load(data[:].removeprefix(b"\xef\xbb\xbf"))
    if not converted:
        raise malformed("the STEP text holds no shape that can be read")
    mesh = read_gltf(converted)
    return replace(mesh, notes=("A STEP file is read in metres, whatever unit it was drawn in.",))


def _load(data: Data, kind: str, **options: bool) -> Any:
    # An empty resolver finds no other file.
    return trimesh.load_scene(io.BytesIO(data[:]), file_type=kind, resolver={}, **options)


def _check_gltf(header: Any, size: int) -> None:
    def unsupported(feature: str) -> InputError:
        return InputError("unsupported-gltf", f"it uses {feature}. Export it again without that, or as PLY.")

    for extension in filter(_GEOMETRY_EXTENSIONS.search, header.get("extensionsUsed", [])):
        raise unsupported(extension)
    if any(not buffer.get("uri", "data:").startswith("data:") for buffer in header.get("buffers", [])):
        raise InputError("missing-data", "its geometry is in another file. Export it as a single .glb.")
    accessors = header.get("accessors", [])
    if any(accessor["count"] > size for accessor in accessors):
        raise truncated("it declares more values than it has bytes")
    for primitive in (primitive for mesh in header.get("meshes", []) for primitive in mesh["primitives"]):
        positions = accessors[primitive["attributes"]["POSITION"]]
        if "sparse" in positions or positions.get("normalized") or "bufferView" not in positions:
            raise unsupported("sparse or normalised positions")
        if primitive.get("mode") == _TRIANGLE_FAN:
            raise unsupported("triangle fans")


def _flattened(scene: Any, *, in_metres: bool = False) -> PointCloud | Mesh:
    placed = [(T, scene.geometry[name]) for T, name in map(scene.graph.get, scene.graph.nodes_geometry)]
    meshes = [(T, shape) for T, shape in placed if isinstance(shape, trimesh.Trimesh)]
    parts = meshes or [(T, shape) for T, shape in placed if isinstance(shape, trimesh.PointCloud)]
    if not parts:
        raise empty()
    check_limit("triangles", sum(len(shape.faces) for _, shape in meshes))
    check_limit("points", sum(len(shape.vertices) for _, shape in parts))
    metres = trimesh.units.unit_conversion(parts[0][1].units or "meters", "meters")
    unit = next((unit for unit, length in METRES.items() if math.isclose(length, metres)), None)
    unit, scale = ("m", metres) if in_metres or not unit else (unit, 1)

    def moved(T: Any, shape: Any) -> Any:
        vertices, T = np.asarray(shape.vertices), T[:3] * scale
        return vertices if np.array_equal(T, np.eye(3, 4)) else vertices @ T[:, :3].T + T[:, 3]

    if not meshes:
        return PointCloud(np.concatenate([moved(*part) for part in parts]), units=unit)
    return replace(
        joined([Mesh(moved(T, shape), np.asarray(shape.faces)) for T, shape in meshes]), units=unit
    )
