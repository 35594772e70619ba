"""From labelled images to a lookup table."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter

from spinscan.coregistration.colour.table import LEVELS, SHAPE, Table, cells_of
from spinscan.coregistration.colour.tree import classify
from spinscan.formats.types import Image
from spinscan.geometry.kernel import Doubles
from spinscan.geometry.threads import single_threaded_blas
from spinscan.schemas.colour import ColourResult, PixelBox
from spinscan.schemas.problems import InputError

_TREES = 4
_POOR = 0.5
"""The object's share less the background's, below which colour is of little use."""


@dataclass(frozen=True)
class Example:
    """`mask` is non-zero on the object. With no mask and no boxes, the whole image is background."""

    image: Image
    mask: Image | None = None
    boxes: Sequence[PixelBox] = ()


def _labels(example: Example, number: int) -> Doubles:
    """How surely each pixel is the object's; 0 is background."""
    rows, columns = example.image.pixels.shape[:2]
    if example.mask is not None:
        mask = np.atleast_3d(example.mask.pixels).max(axis=2)
        if mask.shape != (rows, columns):
            raise InputError(
                "mask-size",
                f"Image {number} is {columns} x {rows} pixels, but its mask is {mask.shape[1]} x "
                f"{mask.shape[0]}. Give a mask of the same size.",
            )
        return np.asarray(mask > 0, np.float64)
    labels = np.zeros((rows, columns))
    for box in example.boxes:
        left, top, width, height = box
        x, y = (np.arange(columns) + 0.5 - left) / width - 0.5, (np.arange(rows) + 0.5 - top) / height - 0.5
        # A box's corners are mostly background, so its middle counts most.
        inside = np.outer(*(np.maximum(1 - 4 * axis**2, 0) for axis in (y, x)))
        if np.count_nonzero(inside) < 4:
            raise InputError(
                "box-off-image",
                f"The box {list(box)} covers next to nothing of image {number}, which is {columns} x "
                f"{rows}. Give [left, top, width, height] in pixels.",
            )
        labels = np.maximum(labels, inside**2)
    return labels


def _count(examples: Iterable[Example]) -> tuple[Doubles, int]:
    """Each colour's share (2, cells) of the background and of the object, and the number of images."""
    counts, number = np.zeros((2, math.prod(SHAPE))), 0
    for number, example in enumerate(examples, 1):
        cells, labels = cells_of(example.image).ravel(), _labels(example, number).ravel()
        for total, weights in zip(counts, (labels == 0, labels), strict=True):
            # Every image has the same say, however near its object is.
            total += np.bincount(cells, weights, len(total)) / max(weights.sum(), 1e-9)
    if not counts[1].any():
        raise InputError(
            "no-object-pixels", "No image shows the object. Give a box, or a mask that is not all 0."
        )
    if not counts[0].any():
        raise InputError("no-background", "Every pixel is marked as the object. Add an image without it.")
    return counts / counts.sum(axis=1, keepdims=True), number


def train(
    examples: Iterable[Example], *, on_stage: Callable[[str, float], None] = lambda stage, done: None
) -> tuple[Table, ColourResult]:
    """Images are read one at a time, so `examples` may be a generator."""
    on_stage("read", 0.0)
    counts, images = _count(examples)
    colours = np.indices(SHAPE).reshape(3, -1).astype(np.float64)
    # A thin spread of background over all colours keeps those never seen from passing for the object's.
    unseen = np.zeros(SHAPE)
    unseen[1::4, 1::4, 1::4] = 0.05 / (LEVELS // 4) ** 3
    weights = counts + np.outer([1, 0], unseen)
    seen = weights.any(axis=0)
    rng, shares = np.random.default_rng(0), np.zeros(colours.shape[1])
    with single_threaded_blas():
        for tree in range(_TREES):
            on_stage("grow trees", 0.3 + 0.7 * tree / _TREES)
            shares += classify(rng, colours.compress(seen, 1), weights.compress(seen, 1), colours) / _TREES
    table = np.rint(255 * gaussian_filter(shares.reshape(SHAPE), 0.5)).astype(np.uint8)

    background, found = counts @ (table.ravel() > 127)
    poor = ["The object's colours are common in the background, so its regions will be a weak cue."]
    notes = poor if found - background < _POOR else []
    return table, ColourResult(images=images, object_share=found, background_share=background, notes=notes)
