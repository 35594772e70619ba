"""A request made ready: the scan as its sensor saw it, the models in its unit, and the starts as poses."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spinscan.coregistration.multisensor.cues import COARSEST_PIXEL
from spinscan.coregistration.multisensor.hypothesis import Target
from spinscan.coregistration.multisensor.starts import StartPose
from spinscan.formats.types import PointCloud
from spinscan.geometry.kernel import Doubles, Floats, kernel
from spinscan.geometry.range_image import RangeImage, build_range_image, hidden_share
from spinscan.geometry.transforms import rigid
from spinscan.geometry.vectors import dot, put, row, sub
from spinscan.schemas.coregister import Start
from spinscan.schemas.problems import InputError
from spinscan.schemas.units import Unit
from spinscan.surface.library import LibraryModel
from spinscan.surface.scale import centre, check_units, in_unit, measure, scene_unit
from spinscan.surface.scene import MOST_HIDDEN_IF_STATED
from spinscan.surface.stack import Stack

_AROUND_START = 1.5
"""In diameters. With starts, the rest of the scan is left alone."""


class Setting(NamedTuple):
    """The scan's points are about `origin`. `image` is None if there is nothing to search."""

    image: RangeImage | None
    origin: Doubles
    targets: list[Target]
    starts: list[StartPose]
    units: Unit | None
    notes: list[str]


def _start_pose(index: int, start: Start, target: Target, origin: Doubles) -> StartPose:
    given = np.array(start.T_scene_model)
    left, _, right = np.linalg.svd(given[:3, :3])
    pose = target.stack.frame.to_stack @ np.linalg.inv(
        rigid(left @ right, (given[:3, 3] - origin) / target.step)
    )
    return StartPose(index, target, pose, np.linalg.inv(pose)[:3, 3] * target.step)


@kernel
def _within_cones(points: Floats, sensor: Doubles, cones: Doubles, kept: Floats) -> int:
    count = 0
    for i in range(len(points)):
        ray = sub(row(points, i), row(sensor, 0))
        for k in range(len(cones)):
            along = dot(ray, row(cones, k))
            if along * abs(along) > cones[k, 3] * dot(ray, ray):
                put(kept, count, row(points, i))
                count += 1
                break
    return count


def _around(points: Floats, sensor: Doubles, starts: Sequence[StartPose]) -> Floats:
    rays = np.reshape([start.centre - sensor for start in starts], (-1, 3))
    distances = np.linalg.norm(rays, axis=1) + 1e-300
    sines = _AROUND_START * np.array([start.target.diameter for start in starts]) / distances
    cones, kept = (
        np.column_stack([rays / distances[:, None], np.where(sines < 1, 1 - sines**2, -1)]),
        np.empty_like(points),
    )
    return kept[: _within_cones(points, sensor[None], cones, kept)]


def prepare(scene: PointCloud, models: Sequence[LibraryModel], starts: Sequence[Start] | None) -> Setting:
    notes, names = list(scene.notes), {model.name for model in models}
    if unknown := sorted({start.model for start in starts or ()} - names):
        raise InputError(
            "unknown-model", f"A start names {unknown[0]!r}, which is not among the models searched."
        )
    models = [
        model for model in models if starts is None or any(start.model == model.name for start in starts)
    ]
    points, origin = centre(scene)
    units = scene_unit(scene.units, models, notes)
    notes += [
        f"Skipped {m.name}: only `recognize` and `detect` take articulated models."
        for m in models
        if not isinstance(m.stack, Stack)
    ]
    rigid_models = [model for model in models if isinstance(model.stack, Stack)]
    sized = in_unit(rigid_models, units)
    if scene.units is None or any(model.units is None for model in rigid_models):
        check_units(*measure(points), sized)
    targets = {m.name: Target(m.name, m.stack, step) for m, step in sized if isinstance(m.stack, Stack)}
    poses = [
        _start_pose(k, start, targets[start.model], origin)
        for k, start in enumerate(starts or ())
        if start.model in targets
    ]

    if scene.viewpoint is None:
        notes.append("No viewpoint was given, so the range sensor is taken to be at the scene's origin.")
    sensor = -origin if scene.viewpoint is None else scene.viewpoint - origin
    points = points if starts is None else _around(points, sensor, poses)
    if not targets or len(points) < 30:
        if targets:
            notes.append("The scan has no points near the starts. Are they in the scene's frame and unit?")
        return Setting(None, origin, [], [], units, notes)
    image = build_range_image(points, sensor)
    if (
        hidden := hidden_share(image, 2 * min(target.step for target in targets.values()))
    ) > MOST_HIDDEN_IF_STATED:
        raise InputError(
            "not-one-view",
            f"From the viewpoint, {hidden:.0%} of the scan's points lie behind others. Coregistration "
            "needs one view: send the `viewpoint` that it was taken from, or use `recognize`.",
        )
    finest = image.pixel * float(image.ranges.min())
    notes += [
        f"{target.name} is {target.diameter:.3g} across, too small for rays at least {finest:.3g} apart. "
        "Check the units, or scan closer."
        for target in targets.values()
        if finest > COARSEST_PIXEL * target.diameter
    ]
    return Setting(image, origin, list(targets.values()), poses, units, notes)
