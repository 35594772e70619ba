"""What the readers return."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from spinscan.schemas.units import Unit


@dataclass(frozen=True)
class PointCloud:
    """Finite points (n, 3) in the file's own frame.

    `normals` are as the file has them, so they may be zero, NaN or inward. `viewpoint` is where the
    sensor stood, if that is known. `notes` say what was dropped or assumed; `dropped` counts by reason.
    `ground` marks the points that the file classes as ground, if any. `crs` is the frame, as WKT.
    A cloud of several scans has `stations` (m, 3), and each point's `station` says which is its viewpoint.
    """

    points: NDArray[np.float64]
    normals: NDArray[np.float64] | None = None
    viewpoint: NDArray[np.float64] | None = None
    units: Unit | None = None
    notes: tuple[str, ...] = ()
    dropped: Mapping[str, int] = field(default_factory=dict)
    ground: NDArray[np.bool_] | None = None
    crs: str | None = None
    stations: NDArray[np.float64] | None = None
    station: NDArray[np.unsignedinteger] | None = None


@dataclass(frozen=True)
class Mesh:
    """Finite vertices (n, 3) and the triangles (m, 3) that index them, wound either way."""

    vertices: NDArray[np.float64]
    triangles: NDArray[np.int64]
    units: Unit | None = None
    notes: tuple[str, ...] = ()
    dropped: Mapping[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Joint:
    """`origin` is T_parent_child (4, 4) at value 0. `axis` is a unit vector in the child's frame.

    Values are radians, or lengths for a prismatic joint. A joint that turns freely has the limits -pi, pi.
    """

    name: str
    kind: Literal["revolute", "prismatic"]
    parent: str
    child: str
    origin: NDArray[np.float64]
    axis: NDArray[np.float64]
    lower: float
    upper: float


@dataclass(frozen=True)
class Articulated:
    """Rigid links, each in its own frame and perhaps empty, and the joints between them, parents first."""

    links: dict[str, Mesh]
    joints: tuple[Joint, ...]
    root: str
    units: Unit | None = "m"
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class DepthImage:
    """Raw pixel values (rows, columns). They become points only with a camera and a scale."""

    pixels: NDArray[np.uint16 | np.float32]


@dataclass(frozen=True)
class Volume:
    """Densities as the file scales them, indexed [k, j, i]; NaN where nothing was scanned.

    `T_world_voxel` (4, 4) takes (i, j, k, 1) to LPS millimetres. It may shear or mirror.
    """

    values: NDArray[np.float32]
    T_world_voxel: NDArray[np.float64]
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Image:
    """(rows, columns) or (rows, columns, 3) in RGB, in the file's own number type."""

    pixels: NDArray[np.uint8 | np.uint16 | np.float32]
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Calibration:
    """A camera in OpenCV's convention: `K` (3, 3), `distortion` k1 k2 p1 p2 k3 k4 k5 k6, `T_camera_scene`.

    `size` is the (columns, rows) that it was calibrated at, if that is known. `millimetres_per_value` is
    a BOP file's scale for its depth images.
    """

    K: NDArray[np.float64]
    distortion: NDArray[np.float64] = field(default_factory=lambda: np.zeros(8))
    T_camera_scene: NDArray[np.float64] = field(default_factory=lambda: np.eye(4))
    size: tuple[int, int] | None = None
    millimetres_per_value: float | None = None
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Dem:
    """Heights in metres (rows, columns), NaN where there are none.

    `T_map_pixel` (3, 3) takes a pixel's centre (column, row, 1) to east and north in `crs`, in `units`.
    `metres_per_unit` is on the ground, so it allows for a projection that stretches, such as Web Mercator.
    """

    heights: NDArray[np.float32]
    T_map_pixel: NDArray[np.float64]
    metres_per_unit: float = 1.0
    crs: str | None = None
    notes: tuple[str, ...] = ()
    units: Unit = "m"


Content = PointCloud | Mesh | DepthImage
Model = PointCloud | Mesh | Articulated
