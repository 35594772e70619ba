"""The objects of a result, as meshes to draw."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from spinscan.formats.read import read_model
from spinscan.formats.types import Articulated, Mesh, Model, PointCloud
from spinscan.geometry.kinematics import posed_mesh
from spinscan.geometry.meshes import scaled
from spinscan.geometry.overlay import Posed
from spinscan.geometry.sampling import tile_cloud
from spinscan.schemas.catalog import ModelInfo
from spinscan.schemas.drawing import Selection
from spinscan.schemas.findings import Finding, Findings, joints_of
from spinscan.schemas.units import METRES
from spinscan.store.files import Fetch


def posed_models(
    result: Findings, selection: Selection, entries: Sequence[ModelInfo], fetch: Fetch
) -> list[Posed]:
    """`entries` are the models as the job saw them. The meshes are in the scene's unit."""
    by_name = {entry.name: entry for entry in entries}

    @cache
    def shape(name: str) -> Mesh | Articulated:
        path, file_name = fetch(by_name[name].file)
        return _solid(read_model(path, name=file_name))

    def mesh_of(found: Finding) -> Mesh:
        model, units = shape(found.model), by_name[found.model].units
        factor = METRES[units] / METRES[result.units] if units and result.units else 1
        if isinstance(model, Articulated):
            sliding = {joint.name for joint in model.joints if joint.kind == "prismatic"}
            joints = {n: v / factor if v and n in sliding else v for n, v in joints_of(found).items()}
            model = posed_mesh(model, joints)
        return scaled(model, factor)

    return [
        Posed(number, found.model, mesh_of(found), np.array(found.T_scene_model), found.confidence, doubtful)
        for number, found, doubtful in selection.objects(result)
    ]


def _solid(model: Model) -> Mesh | Articulated:
    if not isinstance(model, PointCloud):
        return model
    centre = model.points.mean(axis=0)
    radius = np.linalg.norm(model.points - centre, axis=1).max()
    tiles = tile_cloud((model.points - centre) / radius, model.normals)
    return Mesh(tiles.vertices * radius + centre, tiles.triangles)
