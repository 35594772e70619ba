"""Spin images (Johnson and Hebert, 1999), and the search for the most alike.

All lengths here and in the rest of this package are in steps: see `stack.choose_step`.
"""

import math

import numpy as np

from spinscan.geometry.kernel import Floats, Ints, inner, kernel
from spinscan.geometry.neighbours import Grid, ball
from spinscan.geometry.vectors import Vector, dot, row, sub

RADIUS = 7.0
ALPHA_BINS, BETA_BINS = 6, 12
MIN_COSINE = 0.2
"""Surface that faces further away than this is seldom seen together with the image's own point."""
SUPPORT_SPACING = 1.15
"""The spacing of the points that are binned, on models and scenes alike."""
MATCHES_PER_MODEL = 4
_COMPONENTS = 24


@inner
def spin_map(offset: Vector, normal: Vector) -> tuple[float, float]:
    """Distance from the normal's line (alpha) and height above the tangent plane (beta)."""
    beta = dot(offset, normal)
    return math.sqrt(max(dot(offset, offset) - beta * beta, 0.0)), beta


@kernel
def _accumulate(
    keys: Floats, key_normals: Floats, grid: Grid, points: Floats, normals: Floats, bins: Floats
) -> None:
    found = np.empty(2048, np.int32)
    for key in range(len(keys)):
        p, n = row(keys, key), row(key_normals, key)
        for j in found[: ball(grid, p, RADIUS, found)]:
            if dot(n, row(normals, j)) > MIN_COSINE:
                alpha, beta = spin_map(sub(row(points, j), p), n)
                a = min(alpha / RADIUS, 0.9999) * (ALPHA_BINS - 1)
                b = min(max(0.5 + 0.5 * beta / RADIUS, 0.0), 0.9999) * (BETA_BINS - 1)
                at, a, b = int(a) * BETA_BINS + int(b), a - int(a), b - int(b)
                bins[key, at] += (1 - a) * (1 - b)
                bins[key, at + 1] += (1 - a) * b
                bins[key, at + BETA_BINS] += a * (1 - b)
                bins[key, at + BETA_BINS + 1] += a * b


def spin_images(keys: Floats, key_normals: Floats, grid: Grid, points: Floats, normals: Floats) -> Floats:
    """One flat image of unit length for each key point, from the oriented points that `grid` indexes."""
    bins = np.zeros((len(keys), ALPHA_BINS * BETA_BINS), np.float32)
    _accumulate(keys, key_normals, grid, points, normals, bins)
    images: Floats = np.sqrt(bins / (bins.sum(axis=1, keepdims=True) + np.float32(1e-9)))
    return images


def compression_basis(images: Floats) -> Floats:
    """The few directions (components, bins) that keep dot products with these images nearly whole."""
    sample = images[:: 1 + len(images) // 1000]
    return np.ascontiguousarray(np.linalg.eigh(sample.T @ sample)[1][:, -_COMPONENTS:].T)


@kernel
def _best_of_groups(bits: Ints, best: Ints) -> None:
    """Positive floats order as their bits do, so with the index in the low bits one vectorised max does."""
    size = bits.shape[1] // MATCHES_PER_MODEL
    for key in range(len(bits)):
        for group in range(MATCHES_PER_MODEL):
            line, top = bits[key, group * size :], np.int32(0)
            for i in range(size):
                top = max(top, np.int32((line[i] & ~0xFFF) | (group * size + i)))
            best[key, group] = top


def best_matches(scene: Floats, model: Floats) -> tuple[Ints, Ints]:
    """For scene images (n, k) and at most 4,096 model images (k, m) in random order: the most alike
    in each quarter of the model's, and a whole number that orders as their likeness does."""
    best = np.empty((len(scene), MATCHES_PER_MODEL), np.int32)
    for start in range(0, len(scene), 256):  # a block stays in the processor's cache
        _best_of_groups((scene[start : start + 256] @ model).view(np.int32), best[start : start + 256])
    return best & 0xFFF, best
