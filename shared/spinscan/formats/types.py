"""What the readers return."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from spinscan.schemas.units import Unit


@dataclass(frozen=True)
class PointCloud:
    """Finite points (n, 3) in the file's own frame.

    `normals` are as the file has them, so they may be zero, NaN or inward. `viewpoint` is where the
    sensor stood, if that is known. `notes` say what was dropped or assumed; `dropped` counts by reason.
    """

    points: NDArray[np.float64]
    normals: NDArray[np.float64] | None = None
    viewpoint: NDArray[np.float64] | None = None
    units: Unit | None = None
    notes: tuple[str, ...] = ()
    dropped: Mapping[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Mesh:
    """Finite vertices (n, 3) and the triangles (m, 3) that index them, wound either way."""

    vertices: NDArray[np.float64]
    triangles: NDArray[np.int64]
    units: Unit | None = None
    notes: tuple[str, ...] = ()
    dropped: Mapping[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class DepthImage:
    """Raw pixel values (rows, columns). They become points only with a camera and a scale."""

    pixels: NDArray[np.uint16]


Content = PointCloud | Mesh | DepthImage
