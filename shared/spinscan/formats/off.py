"""OFF meshes, and clouds where there are no faces.

Written here because trimesh reads a file cut among its faces as a smaller mesh, and fans concave polygons.
"""

import re

import numpy as np

from spinscan.formats.errors import check_limit, malformed, surplus, truncated
from spinscan.formats.files import Data
from spinscan.formats.polygons import as_indices, ranges, triangulate
from spinscan.formats.text import open_end_notes, utf8_lines
from spinscan.formats.types import Mesh, PointCloud
from spinscan.formats.words import blocks_of_lines, leading_vectors

_GAP = rb"(?:\s|#[^\n]*+)*+"
# ModelNet joins the counts to the keyword.
_HEADER = re.compile(_GAP + rb"(?:ST)?C?N?OFF" + _GAP + rb"(\d{1,18})\s+(\d{1,18})[^\n]*\n?")


def read_off(data: Data) -> PointCloud | Mesh:
    data = utf8_lines(data)
    header = _HEADER.match(data)
    if not header:
        raise malformed("the file does not start with 'OFF' and its counts, as a text OFF file does")
    vertex_count, face_count = int(header[1]), int(header[2])
    check_limit("points", vertex_count)
    check_limit("triangles", face_count)
    vertices, corners, sizes = [np.empty((0, 3))], [np.empty(0, np.int64)], [np.empty(0, np.int64)]
    rows = 0
    for lines in blocks_of_lines(data, header.end()):
        is_row = lines.counts > 0
        is_face = is_row & (rows + np.cumsum(is_row) > vertex_count)
        is_vertex = is_row & ~is_face
        rows += int(is_row.sum())
        lines.require(~is_vertex | (lines.counts >= 3))
        vertices.append(leading_vectors(lines.numbers(is_vertex), lines.counts[is_vertex]))
        # A face is its size, its corners and perhaps a colour.
        numbers, counts = lines.numbers(is_face), lines.counts[is_face]
        starts = np.cumsum(counts) - counts
        sound = ~is_face
        sound[is_face] = (numbers[starts] >= 0) & (numbers[starts] < counts)
        lines.require(sound)
        sizes.append(as_indices(numbers[starts]))
        corners.append(as_indices(numbers[ranges(starts + 1, sizes[-1])]))
    if rows < vertex_count + face_count:
        raise truncated(f"it declares {vertex_count:,} vertices and {face_count:,} faces in {rows:,} lines")
    if rows > vertex_count + face_count:
        raise surplus()
    points, notes = np.concatenate(vertices), open_end_notes(data)
    if not face_count:
        return PointCloud(points, notes=notes)
    return Mesh(points, triangulate(points, np.concatenate(corners), np.concatenate(sizes)), notes=notes)
