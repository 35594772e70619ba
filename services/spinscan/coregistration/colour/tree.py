"""A multivariate decision tree: each node cuts colour space with a plane at any angle."""

import numpy as np
from numpy.typing import NDArray

from spinscan.geometry.kernel import Doubles

_DEPTH = 10
_LIGHTEST = 0.002
"""The least weight of a leaf, where each class weighs 1 in all."""
_TRIES = 8
_STEPS = 48


def _normals(rng: np.random.Generator, colours: Doubles, weights: Doubles) -> Doubles:
    """Planes to try (3, n): Fisher's discriminant, and random ones scaled to the colours' spread."""
    means = weights.T @ colours / (weights.sum(axis=0)[:, None] + 1e-12)
    spread = np.cov(colours.T, aweights=weights.sum(axis=1), ddof=0) + 0.1 * np.eye(3)
    whiten = np.linalg.inv(np.linalg.cholesky(spread)).T
    return np.asarray(
        whiten @ np.column_stack([whiten.T @ (means[1] - means[0]), rng.normal(size=(3, _TRIES))])
    )


def _best_cut(rng: np.random.Generator, colours: Doubles, weights: Doubles) -> tuple[Doubles, float] | None:
    """The normal and offset of the plane that leaves the least Gini impurity."""
    normals = _normals(rng, colours, weights)
    along = normals.T @ colours.T
    low, step = along.min(axis=1), np.ptp(along, axis=1) / (_STEPS - 0.5) + 1e-12
    slots = ((along - low[:, None]) / step[:, None]).astype(int)
    below = np.array([[np.bincount(row, side, _STEPS) for row in slots] for side in weights.T]).cumsum(axis=2)
    sides = np.array([below, below[..., -1:] - below])
    impurity = (sides.prod(axis=1) / (sides.sum(axis=1) + 1e-12)).sum(axis=0)
    impurity[sides.sum(axis=1).min(axis=0) < _LIGHTEST] = np.inf
    plane, slot = np.unravel_index(impurity.argmin(), impurity.shape)
    return (normals[:, plane], low[plane] + (slot + 1) * step[plane]) if impurity.min() < np.inf else None


def classify(rng: np.random.Generator, colours: Doubles, weights: Doubles, queries: Doubles) -> Doubles:
    """Grows a tree on colours (n, 3) that weigh (n, 2) as background and as object, and gives the object's
    share of the weight in the leaf of each of the queries (m, 3)."""
    shares = np.empty(len(queries))

    def grow(colours: Doubles, weights: Doubles, asked: NDArray[np.intp], depth: int) -> None:
        totals = weights.sum(axis=0)
        cut = _best_cut(rng, colours, weights) if depth < _DEPTH and totals.min() > _LIGHTEST / 10 else None
        if cut is None:
            shares[asked] = totals[1] / totals.sum()
            return
        normal, offset = cut
        below, asked_below = colours @ normal < offset, queries[asked] @ normal < offset
        grow(colours[below], weights[below], asked[asked_below], depth + 1)
        grow(colours[~below], weights[~below], asked[~asked_below], depth + 1)

    grow(colours, weights, np.arange(len(queries)), 0)
    return shares
