"""OBJ meshes, and clouds where there are no faces. Materials and other files are never opened.

Written here because trimesh counts negative indices from the end of the file, not from the face.
"""

import re
from array import array

import numpy as np

from spinscan.formats.errors import malformed
from spinscan.formats.polygons import triangulate
from spinscan.formats.text import open_end_notes
from spinscan.formats.types import Mesh, PointCloud


def read_obj(data: bytes) -> PointCloud | Mesh:
    text = re.sub(r"\\\r?\n", " ", data.decode("utf-8-sig", "replace")).replace(",", ".")
    vectors: dict[str, list[tuple[float, float, float]]] = {"v": [], "vn": []}
    corners = array("q")
    sizes: list[int] = []
    for number, line in enumerate(text.splitlines(), 1):
        try:
            match line.partition("#")[0].split():
                case ["v" | "vn" as kind, x, y, z, *_]:
                    vectors[kind].append((float(x), float(y), float(z)))
                case ["f", *words] if len(words) >= 3:
                    indices = (int(word.partition("/")[0]) for word in words)
                    corners.extend(i + len(vectors["v"]) if i < 0 else i - 1 for i in indices)
                    sizes.append(len(words))
                case ["v" | "vn" | "f", *_]:
                    raise ValueError
        except (ValueError, OverflowError):
            raise malformed(f"line {number:,} of the OBJ text is cut short or wrong: {line[:80]!r}") from None

    points, normals = (np.array(vectors[kind], np.float64).reshape(-1, 3) for kind in ("v", "vn"))
    notes = open_end_notes(data)
    if sizes:
        return Mesh(points, triangulate(points, np.array(corners, np.int64), np.array(sizes)), notes=notes)
    # OBJ states no counts, so a mesh cut before its faces looks just like a cloud.
    notes += ("The OBJ file has no faces, so it was read as a point cloud.",)
    return PointCloud(points, normals if len(normals) == len(points) else None, notes=notes)
