"""OBJ meshes, and clouds where there are no faces. Materials and other files are never opened.

Written here because trimesh counts negative indices from the end of the file, not from the face.
"""

import re

import numpy as np

from spinscan.formats.files import Data
from spinscan.formats.polygons import as_indices, triangulate
from spinscan.formats.text import open_end_notes, utf8_lines
from spinscan.formats.types import Mesh, PointCloud
from spinscan.formats.words import blocks_of_lines, leading_vectors


def read_obj(data: Data) -> PointCloud | Mesh:
    data = utf8_lines(data)
    if data.find(b"\\") >= 0:
        data = re.sub(rb"(?m)^([ \t]*[vf]n?[ \t])((?:.*\\\r?\n)+)", _joined, data)
    vectors = {b"v": [np.empty((0, 3))], b"vn": [np.empty((0, 3))]}
    corners, sizes = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
    for lines in blocks_of_lines(data):
        chosen = {keyword: lines.starting_with(keyword) for keyword in (b"v", b"vn", b"f")}
        lines.require((lines.counts > 3) | ~(chosen[b"v"] | chosen[b"vn"] | chosen[b"f"]))
        sizes.append(lines.counts[chosen[b"f"]] - 1)
        indices = as_indices(lines.numbers(chosen[b"f"], b"f"))
        if indices.min(initial=0) < 0:
            vertices_before = sum(map(len, vectors[b"v"])) + np.cumsum(chosen[b"v"])[chosen[b"f"]]
            indices += (indices < 0) * np.repeat(vertices_before + 1, sizes[-1])
        corners.append(indices - 1)
        for keyword, parts in vectors.items():
            numbers = lines.numbers(chosen[keyword], keyword)
            parts.append(leading_vectors(numbers, lines.counts[chosen[keyword]] - 1))

    points, normals = map(np.concatenate, vectors.values())
    notes = open_end_notes(data)
    if any(map(len, sizes)):
        return Mesh(points, triangulate(points, np.concatenate(corners), np.concatenate(sizes)), notes=notes)
    # OBJ states no counts, so a mesh cut before its faces looks just like a cloud.
    notes += ("The OBJ file has no faces, so it was read as a point cloud.",)
    return PointCloud(points, normals if len(normals) == len(points) else None, notes=notes)


def _joined(continued: re.Match[bytes]) -> bytes:
    return continued[1] + re.sub(rb"\\\r?\n", b" ", continued[2])
