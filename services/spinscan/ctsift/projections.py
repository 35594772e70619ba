"""A picture of a volume from three sides, with the found items outlined."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage

from spinscan.ctsift.reference import Reference
from spinscan.ctsift.scan import Scan, prepare_scan
from spinscan.formats.types import Volume
from spinscan.geometry.kernel import Doubles, Flags
from spinscan.geometry.overlay import Label, dashed, labelled, sheet
from spinscan.geometry.transforms import apply
from spinscan.schemas.ct import CtResult
from spinscan.schemas.drawing import Selection, colour_of, label_of

_VIEWS = ((0, 1), (0, 2), (1, 2))
"""The grid's axes that run across and down each panel."""
_PIXELS = 560


class Item(NamedTuple):
    """`pose` takes the reference's grid into the scene."""

    number: int
    label: str
    doubtful: bool
    reference: Reference
    pose: Doubles


def items_of(result: CtResult, references: Mapping[str, Reference], only: int | None = None) -> list[Item]:
    return [
        Item(
            number,
            label_of(found.model, found.confidence, doubtful),
            doubtful,
            references[found.model],
            np.array(found.T_scene_model) @ references[found.model].T_model_grid,
        )
        for number, found, doubtful in Selection(only=only).objects(result)
    ]


def _radiographs(scan: Scan, scale: float) -> list[Image.Image]:
    """The mass along each axis, on a scale that shows cloth as well as steel."""
    sums = [
        np.zeros(scan.values.shape[1:]),
        *(np.zeros((len(scan.values), n)) for n in scan.values.shape[:0:-1]),
    ]
    for k, values in enumerate(scan.values):
        above_air = np.nan_to_num(values - scan.air, posinf=0, neginf=0)
        sums[0] += above_air * scan.spacing[2]
        sums[1][k], sums[2][k] = (
            above_air.sum(axis=0) * scan.spacing[1],
            above_air.sum(axis=1) * scan.spacing[0],
        )
    dense = max(float(np.quantile(np.concatenate([mass.ravel() for mass in sums]), 0.995)), 1e-20)
    panels = []
    for mass, view in zip(sums, _VIEWS, strict=True):
        grey = Image.fromarray((255 - 255 * np.exp(-2.2 * np.maximum(mass, 0) / dense)).astype(np.uint8))
        width, height = (max(round((scan.extent + scan.spacing)[axis] * scale), 1) for axis in view)
        panels.append(grey.resize((width, height), Image.Resampling.BICUBIC).convert("RGB"))
    return panels


def solid_of(reference: Reference) -> Flags:
    """The item's voxels. Blur has swollen its dense parts, so those are cut at half their height."""
    body = reference.body
    solid: Flags = (body > reference.material) & (body > 0.45 * ndimage.maximum_filter(body, 5))
    return solid


def _outline(pixels: Doubles, size: tuple[int, int], voxel: float) -> Flags:
    counts = np.histogram2d(pixels[:, 1], pixels[:, 0], size[::-1], [(0, size[1]), (0, size[0])])[0]
    shadow = ndimage.gaussian_filter(counts, 0.6 * voxel) * voxel**2 > 0.4
    outline: Flags = ndimage.binary_dilation(shadow, iterations=2) & ~shadow
    return outline


def draw_projections(scene: Volume, items: Sequence[Item]) -> Image.Image:
    """The scene along its slices' normal, its columns and its rows, all at one scale."""
    scan = prepare_scan(scene)
    scale = _PIXELS / float((scan.extent + scan.spacing).max())
    panels = _radiographs(scan, scale)
    labels: list[list[Label]] = [[] for _ in panels]
    for item in reversed(items):  # the surest on top
        voxel = item.reference.voxel
        material = np.argwhere(solid_of(item.reference))[:, ::-1] * voxel
        pixels = (apply(np.linalg.solve(scan.T_world_grid, item.pose), material) + scan.spacing / 2) * scale
        for panel, view, texts in zip(panels, _VIEWS, labels, strict=True):
            outline = _outline(pixels[:, view], panel.size, voxel * scale)
            panel.paste(
                colour_of(item.number), mask=Image.fromarray(dashed(outline) if item.doubtful else outline)
            )
            if outline.any():
                rows, columns = np.nonzero(outline)
                texts.insert(0, ((columns.mean(), rows.min() - 14), item.label))
    return sheet(list(map(labelled, panels, labels)))
