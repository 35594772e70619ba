"""An image with posed models' outlines and creases drawn over it."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from spinscan.coregistration.multisensor.optical import Photo
from spinscan.coregistration.viewable import viewable
from spinscan.geometry.lens import to_rays
from spinscan.geometry.overlay import Posed, dashed, labelled
from spinscan.geometry.rendering import render_depth, triangle_normals
from spinscan.geometry.transforms import apply
from spinscan.schemas.drawing import colour_of

_WIDTH = 1200


def draw_on_photo(photo: Photo, models: Sequence[Posed], offset: ArrayLike = (0, 0)) -> Image.Image:
    """The poses are in the scene's frame. A doubtful model has only its outline, dashed."""
    image = viewable(photo.image)
    zoom = _WIDTH / image.width
    shape = max(round(image.height * zoom), 1), _WIDTH
    picture = np.array(image.resize(shape[::-1], Image.Resampling.BICUBIC))
    # The models are drawn through a pinhole, which each pixel then looks up through the lens.
    K = np.diag([zoom, zoom, 1]) @ photo.camera.K + np.outer((_WIDTH / 4, _WIDTH / 4, 0), (0, 0, 1))
    places = (np.indices(shape)[::-1].transpose(1, 2, 0) + 0.5) / zoom - 0.5 - np.asarray(offset)
    room = shape[0] + _WIDTH // 2, _WIDTH + _WIDTH // 2
    lookup = np.nan_to_num(to_rays(photo.camera, places) @ K[1::-1].T)
    y, x = np.clip(np.rint(lookup), 0, np.subtract(room, 1)).astype(int).transpose(2, 0, 1)
    labels = []
    for model in reversed(models):  # the surest on top
        mesh = model.mesh
        vertices = apply(photo.camera.T_camera_scene, model.vertices)
        hit = render_depth(vertices, mesh.triangles, K, room)[1][y, x]
        normals = triangle_normals(vertices, mesh.triangles)
        normals = (normals / (np.linalg.norm(normals, axis=1, keepdims=True) + 1e-300))[hit]
        for axis in (0, 1):
            both = (hit >= 0) & (np.roll(hit, 1, axis) >= 0)
            outline = (hit >= 0) != (np.roll(hit, 1, axis) >= 0)
            crease = both & (np.abs((normals * np.roll(normals, 1, axis)).sum(axis=2)) < 0.75)
            outline |= np.roll(outline, -1, axis) | np.roll(outline, 1, axis)
            picture[dashed(outline) if model.doubtful else outline | crease] = colour_of(model.number)
        rows, columns = np.nonzero(hit >= 0)
        labels += [((columns.mean(), rows.min() - 14), model.label)] if len(rows) else []
    return labelled(Image.fromarray(picture), labels[::-1])
