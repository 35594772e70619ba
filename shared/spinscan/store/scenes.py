"""A scan as the points that a search takes."""

from dataclasses import replace

import numpy as np

from spinscan.formats.read import read_file
from spinscan.formats.types import Mesh, PointCloud
from spinscan.geometry.lens import to_rays
from spinscan.geometry.sampling import cloud_from_mesh
from spinscan.schemas.requests import SceneOptions
from spinscan.store.cameras import calibration_of
from spinscan.store.files import Fetched


def read_scene(file: Fetched, options: SceneOptions) -> PointCloud | Mesh:
    return read_file(file.path, name=file.name, K=options.K, depth_scale=options.depth_scale, layout=options)


def scene_cloud(surface: PointCloud | Mesh, options: SceneOptions) -> PointCloud:
    """What the caller says of the scan's unit and viewpoint overrides the file."""
    cloud = cloud_from_mesh(surface) if isinstance(surface, Mesh) else surface
    if options.camera and options.depth_scale:
        cloud = _through_the_lens(cloud, options)
    viewpoint = cloud.viewpoint if options.viewpoint is None else np.array(options.viewpoint)
    return replace(cloud, units=options.units or cloud.units, viewpoint=viewpoint)


def _through_the_lens(cloud: PointCloud, options: SceneOptions) -> PointCloud:
    """A depth image is read as a pinhole's at the origin. Undo the distortion, and use the scene's frame."""
    assert options.camera is not None
    camera, points = calibration_of(options.camera), cloud.points
    if camera.distortion.any():
        points = to_rays(camera, (points / points[:, 2:]) @ camera.K[:2].T) * points[:, 2:]
    if np.array_equal(camera.T_camera_scene, np.eye(4)):
        return replace(cloud, points=points)
    T = np.linalg.inv(camera.T_camera_scene).astype(np.float64)
    return replace(cloud, points=points @ T[:3, :3].T + T[:3, 3], viewpoint=T[:3, 3])
