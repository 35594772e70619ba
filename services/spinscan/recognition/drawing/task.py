"""From a finished search to its overlay."""

from collections.abc import Iterable

import numpy as np
from PIL.Image import Image

from spinscan.formats.files import suffix_of
from spinscan.formats.kinds import LAS_SUFFIXES
from spinscan.formats.survey import open_survey, survey_of
from spinscan.geometry.kernel import Doubles
from spinscan.geometry.overlay import Posed
from spinscan.geometry.standpoint import above, draw_cloud, standpoint_of
from spinscan.jobs.task import Context
from spinscan.recognition.drawing.scene_files import glb_bytes, ply_bytes
from spinscan.recognition.drawing.thinning import surroundings, thin
from spinscan.schemas.coregister import CoregisterResult
from spinscan.schemas.drawing import DrawRequest, Selection
from spinscan.schemas.problems import InputError
from spinscan.schemas.requests import Scene
from spinscan.schemas.search import Region, SearchResult
from spinscan.simulate.shapes import box
from spinscan.store.cameras import with_camera_read
from spinscan.store.files import Fetch
from spinscan.store.posed import posed_models
from spinscan.store.scenes import read_scene, scene_cloud

_PICTURE_POINTS = 4_000_000


def draw(order: DrawRequest, context: Context) -> bytes | Image:
    options, fetch = order.options, context.store.files.fetch
    result = (CoregisterResult if "offsets" in order.result else SearchResult).model_validate(order.result)
    regions = result.regions if isinstance(result, SearchResult) else None
    if order.request.get("identify") is False:
        models = _boxes(regions or [], options)
    else:
        models = posed_models(result, options, context.models, fetch)
    chunks, viewpoint = _open_scan(Scene.model_validate(order.request["scene"]), fetch)
    count = _PICTURE_POINTS if order.form == "png" else options.points
    if options.only:
        scan = surroundings(chunks, models[0], count)
    else:
        scan = thin(chunks, [] if order.form == "png" else models, count)
    if not scan.total:
        raise InputError("no-result", "The scan has no points there to draw.")
    standpoint = standpoint_of(scan.points, viewpoint, is_survey=regions is not None)
    if order.form == "glb":
        return glb_bytes(scan, standpoint, models, result.units, triangles=options.points)
    if order.form == "ply":
        return ply_bytes(scan, standpoint, models)
    is_map = regions is not None and not options.only
    return draw_cloud(scan.points, above(scan.points) if is_map else standpoint, models)


def _open_scan(scene: Scene, fetch: Fetch) -> tuple[Iterable[Doubles], Doubles | None]:
    """Its points, a chunk at a time, and its viewpoint."""
    file = fetch(scene.file)
    if suffix_of(file.name) in LAS_SUFFIXES:
        survey = open_survey(file.path, name=file.name, units=scene.units)
        viewpoint = np.array(scene.viewpoint) if scene.viewpoint else None
    else:
        scene = with_camera_read(scene, fetch)
        cloud = scene_cloud(read_scene(file, scene), scene)
        survey, viewpoint = survey_of(cloud), cloud.viewpoint
    return (chunk.points for chunk in survey.chunks()), viewpoint


def _boxes(regions: list[Region], selection: Selection) -> list[Posed]:
    return [
        Posed(number, region.model, box(*region.bounds), np.eye(4), region.atd_gof_normalised, doubtful=True)
        for number, region in enumerate(regions, 1)
        if selection.takes(number)
    ]
