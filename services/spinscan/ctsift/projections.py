"""A picture of a volume from three sides, with the found items outlined."""

from collections.abc import Mapping, Sequence

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

from spinscan.ctsift.reference import Reference
from spinscan.ctsift.scan import Scan, prepare_scan
from spinscan.formats.types import Volume
from spinscan.geometry.kernel import Doubles, Flags
from spinscan.geometry.transforms import apply
from spinscan.schemas.ct import CtMatch

_COLOURS = ("#d55e00", "#0072b2", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
_VIEWS = ((0, 1), (0, 2), (1, 2))
"""The grid's axes that run across and down each panel."""
_PIXELS = 560
_GAP = 12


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
        grey = Image.fromarray((255 * np.exp(-2.2 * np.maximum(mass, 0) / dense)).astype(np.uint8))
        width, height = (max(round((scan.extent + scan.spacing)[axis] * scale), 1) for axis in view)
        panels.append(grey.resize((width, height), Image.Resampling.BICUBIC).convert("RGB"))
    return panels


def _material(reference: Reference) -> Doubles:
    """Points that fill the item. Blur has swollen its dense parts, so those are cut at half their height."""
    body = reference.body
    solid = (body > reference.material) & (body > 0.45 * ndimage.maximum_filter(body, 5))
    return np.argwhere(solid)[:, ::-1].astype(np.float64) * reference.voxel


def _outline(pixels: Doubles, size: tuple[int, int], voxel: float) -> Flags:
    counts = np.histogram2d(pixels[:, 1], pixels[:, 0], size[::-1], [(0, size[1]), (0, size[0])])[0]
    shadow = ndimage.gaussian_filter(counts, 0.6 * voxel) * voxel**2 > 0.4
    outline: Flags = ndimage.binary_dilation(shadow, iterations=2) & ~shadow
    return outline


def draw_projections(
    scene: Volume, matches: Sequence[CtMatch], references: Mapping[str, Reference]
) -> Image.Image:
    """The scene along its slices' normal, its columns and its rows, side by side and at one scale."""
    scan = prepare_scan(scene)
    scale = _PIXELS / float((scan.extent + scan.spacing).max())
    panels = _radiographs(scan, scale)
    for number, match in enumerate(matches):
        reference, colour = references[match.model], _COLOURS[number % len(_COLOURS)]
        pose = np.linalg.solve(scan.T_world_grid, np.array(match.T_scene_model) @ reference.T_model_grid)
        pixels = (apply(pose, _material(reference)) + scan.spacing / 2) * scale
        for panel, view in zip(panels, _VIEWS, strict=True):
            outline = _outline(pixels[:, view], panel.size, reference.voxel * scale)
            panel.paste(colour, mask=Image.fromarray(outline))
            if outline.any():
                rows, columns = np.nonzero(outline)
                place = float(np.clip(columns.mean(), 70, panel.width - 70)), max(int(rows.min()) - 12, 12)
                label = f"{match.model} {match.confidence:.2f}"
                ImageDraw.Draw(panel).text(
                    place, label, colour, anchor="mm", font_size=18, stroke_width=3, stroke_fill="white"
                )
    size = sum(panel.width + _GAP for panel in panels) - _GAP, max(panel.height for panel in panels)
    picture, left = Image.new("RGB", size, "#dddddd"), 0
    for panel in panels:
        picture.paste(panel, (left, (size[1] - panel.height) // 2))
        left += panel.width + _GAP
    return picture
