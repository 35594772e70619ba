"""Dropping what is not surface, and saying so."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spinscan.formats.errors import check_limit, malformed
from spinscan.formats.types import Content, Mesh, PointCloud

_FOR_EACH_POINT = ("points", "normals", "ground", "station")
_REASONS = {
    "non_finite": "with NaN or infinite coordinates",
    "zero": "at exactly (0, 0, 0), taken for missing returns",
    "invalid": "that the scanner marks as invalid",
    "noise": "classed as noise",
    "withheld": "marked as withheld",
}


def clean(content: Content) -> Content:
    """`content` less anything that is not finite."""
    if isinstance(content, Mesh):
        return _clean_mesh(content)
    return drop_non_finite(content) if isinstance(content, PointCloud) else content


def _finite_rows(points: NDArray[np.float64]) -> NDArray[np.bool_]:
    # Several times as fast as all(axis=1) on rows of three.
    finite = np.isfinite(points)
    return finite[:, 0] & finite[:, 1] & finite[:, 2]


def drop_non_finite(cloud: PointCloud) -> PointCloud:
    if np.isfinite(cloud.points).all():
        return cloud
    return drop(cloud, ~_finite_rows(cloud.points), "non_finite")


def drop_zero_pile(cloud: PointCloud) -> PointCloud:
    """Scanners write missing returns as (0, 0, 0) in their own frame. A single such point may be real."""
    if cloud.stations is None or cloud.station is None:
        x, y, z = (cloud.points != 0).T
    else:
        x, y, z = (cloud.points != cloud.stations.take(cloud.station, axis=0)).T
    elsewhere = x | y | z
    if len(elsewhere) - np.count_nonzero(elsewhere) < 2:
        return cloud
    return drop(cloud, ~elsewhere, "zero")


def drop(cloud: PointCloud, unwanted: NDArray[np.bool_], reason: str) -> PointCloud:
    count = int(np.count_nonzero(unwanted))
    if not count:
        return cloud
    return replace(
        select(cloud, ~unwanted),
        notes=(*cloud.notes, drop_note(reason, count, len(unwanted))),
        dropped={**cloud.dropped, reason: count},
    )


def drop_note(reason: str, count: int, total: int) -> str:
    return f"Dropped {count:,} of {total:,} points {_REASONS[reason]}."


def select(cloud: PointCloud, wanted: NDArray[np.bool_] | slice) -> PointCloud:
    """Some of the points, each with all that is known of it."""

    def rows(array: NDArray[Any] | None) -> Any:
        if array is None:
            return None
        return array[wanted] if isinstance(wanted, slice) else array.compress(wanted, axis=0)

    return replace(cloud, **{name: rows(getattr(cloud, name)) for name in _FOR_EACH_POINT})


def check_indices(indices: NDArray[np.int64], vertex_count: int) -> None:
    if indices.size and indices.view(np.uint64).max() >= vertex_count:  # a negative one is vast
        raise malformed(f"a face names a vertex that is not among the file's {vertex_count:,}")


def _clean_mesh(mesh: Mesh) -> Mesh:
    """Keep the triangles with finite corners, and only the vertices that they use."""
    check_limit("triangles", len(mesh.triangles))
    mesh = replace(mesh, triangles=np.asarray(mesh.triangles, np.int64))
    check_indices(mesh.triangles, len(mesh.vertices))
    if not np.isfinite(mesh.vertices).all():
        finite = _finite_rows(mesh.vertices)
        triangles = mesh.triangles[finite[mesh.triangles].all(axis=1)]
        if count := len(mesh.triangles) - len(triangles):
            note = f"Dropped {count:,} of {len(mesh.triangles):,} triangles with NaN or infinite corners."
            mesh = replace(
                mesh, triangles=triangles, notes=(*mesh.notes, note), dropped={"non_finite": count}
            )
    used = np.zeros(len(mesh.vertices), bool)
    used[mesh.triangles.ravel()] = True
    if used.all():
        return mesh
    return replace(mesh, vertices=mesh.vertices[used], triangles=(np.cumsum(used) - 1)[mesh.triangles])
