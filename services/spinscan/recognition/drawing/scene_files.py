"""A thinned scan and its posed models as one file, for other programs and for the page."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from spinscan.formats.types import Mesh
from spinscan.geometry.kernel import Doubles, Flags
from spinscan.geometry.neighbours import point_spacing
from spinscan.geometry.normals import voxelise
from spinscan.geometry.overlay import Posed
from spinscan.geometry.sampling import cloud_from_mesh
from spinscan.geometry.standpoint import Standpoint
from spinscan.recognition.drawing.thinning import Thinned, lightened
from spinscan.schemas.drawing import colour_of
from spinscan.schemas.units import Unit

_FEWEST_TRIANGLES, _MODEL_POINTS = 500, (2000, 60_000)
_PLY_FIELDS = [
    *((axis, "double", "<f8") for axis in "xyz"),
    *((channel, "uchar", "u1") for channel in ("red", "green", "blue")),
    *((f"scalar_{name}", "float", "<f4") for name in ("object", "confidence")),
]


def _greys(scan: Thinned, standpoint: Standpoint) -> NDArray[np.uint8]:
    """Shading, without which a cloud is a flat blot."""
    light = np.array([-0.45, -0.6, -0.66]) @ standpoint.camera()[:3, :3]

    def brightness(points: Doubles) -> Doubles:
        if len(points) < 50:
            return np.full(len(points), 0.6)
        local = (points - np.median(points[::10], axis=0)).astype(np.float32)
        size = max(2 * point_spacing(local), 1e-5 * float(np.abs(local).max()), 1e-30)
        voxels, labels = voxelise(local / np.float32(size))
        lit = np.where(voxels.normals.any(axis=1), np.abs(voxels.normals @ light), 0.5)
        return np.asarray(lit[labels], np.float64)

    return (60 + 160 * np.concatenate([brightness(scan.near), brightness(scan.far)])).astype(np.uint8)


def ply_bytes(scan: Thinned, standpoint: Standpoint, models: Sequence[Posed]) -> bytes:
    """One coloured cloud, in the scan's frame. CloudCompare would hide the scan if the file had faces."""
    greys, count = (
        _greys(scan, standpoint),
        int(np.clip(len(scan.points) // (2 * len(models) or 1), *_MODEL_POINTS)),
    )
    parts: list[list[Any]] = [[*scan.points.T, greys, greys, greys, 0, 0]]
    for model in models:
        sparser = 8 if model.doubtful else 1
        points = cloud_from_mesh(Mesh(model.vertices, model.mesh.triangles), count // sparser).points
        parts.append([*points.T, *colour_of(model.number), model.number, model.confidence])
    layout = [(name, kind) for name, _, kind in _PLY_FIELDS]
    rows = [np.rec.fromarrays(np.broadcast_arrays(*part), dtype=layout) for part in parts]
    header = ["ply", "format binary_little_endian 1.0", f"element vertex {sum(map(len, rows))}"]
    header += [f"property {kind} {name}" for name, kind, _ in _PLY_FIELDS]
    return b"".join(["\n".join([*header, "end_header\n"]).encode(), *(part.tobytes() for part in rows)])


def _origin(points: Doubles) -> Doubles:
    """Zero, unless the scan lies too far from it for single precision."""
    low, high = np.quantile(points[:: 1 + len(points) // 20_000], [0.01, 0.99], axis=0)
    step = 10 ** np.ceil(np.log10(30 * ((high - low).max() or 1)))
    origin: Doubles = np.round((low + high) / 2 / step) * step + 0.0
    return origin


def _on_models(points: Doubles, models: Sequence[Posed]) -> Flags:
    on, tree = np.zeros(len(points), bool), KDTree(points, balanced_tree=False)
    for mesh in (Mesh(model.vertices, model.mesh.triangles) for model in models):
        surface = cloud_from_mesh(mesh, 8000).points
        low, high = surface.min(axis=0), surface.max(axis=0)
        size = float(np.linalg.norm(high - low))
        near = np.array(tree.query_ball_point((low + high) / 2, 0.52 * size), int)
        on[near] |= np.isfinite(KDTree(surface).query(points[near], distance_upper_bound=0.02 * size)[0])
    return on


def glb_bytes(
    scan: Thinned, standpoint: Standpoint, models: Sequence[Posed], units: Unit | None, triangles: int
) -> bytes:
    """The scan's points and a mesh for each model, which share `triangles`.

    The points on a model come last, so that a viewer can keep them from covering it.
    """
    import trimesh  # slow to import, and no search needs it

    origin, on = _origin(scan.points), _on_models(scan.points, models)
    order = np.argsort(on, kind="stable")
    view = {"eye": standpoint.eye - origin, "target": standpoint.target - origin, "up": standpoint.up}
    scene = trimesh.Scene(
        metadata={
            "origin": origin.tolist(),
            "scan_units": units,
            "scan_points": scan.total,
            "points_on_models": int(on.sum()),
        }
        | {name: vector.tolist() for name, vector in view.items()}
    )
    colours = np.repeat(_greys(scan, standpoint)[order, None], 3, axis=1)
    scene.add_geometry(trimesh.PointCloud(scan.points[order] - origin, colours), "scan", "scan")
    for model in models:
        share = max(triangles // len(models), _FEWEST_TRIANGLES)
        mesh = lightened(Mesh(model.vertices - origin, model.mesh.triangles), share)
        material = trimesh.visual.material.PBRMaterial(
            baseColorFactor=[*colour_of(model.number), 90 if model.doubtful else 255],
            alphaMode="BLEND" if model.doubtful else "OPAQUE",
            metallicFactor=0,
            doubleSided=True,
        )
        solid = trimesh.Trimesh(
            mesh.vertices,
            mesh.triangles,
            visual=trimesh.visual.TextureVisuals(material=material),
            metadata={"object": model.number},
            process=False,
        )
        name = f"{model.number}: {model.label}"
        scene.add_geometry(solid, name, name)
    return bytes(scene.export(file_type="glb"))
