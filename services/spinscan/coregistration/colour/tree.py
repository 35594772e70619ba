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
    totals, both = weights.sum(axis=1), weights[0] + weights[1]
    means = weights @ colours.T / (totals[:, None] + 1e-12)
    centred = colours - (totals @ means / totals.sum())[:, None]
    spread = (centred * both) @ centred.T / totals.sum() + 0.1 * np.eye(3)
    whiten = np.linalg.inv(np.linalg.cholesky(spread)).T
    return np.asarray(
        whiten @ np.column_stack([whiten.T @ (means[1] - means[0]), rng.normal(size=(3, _TRIES))])
    )


def _best_cut(rng: np.random.Generator, colours: Doubles, weights: Doubles) -> tuple[Doubles, float] | None:
    """The normal and offset of the plane that leaves the least Gini impurity."""
    normals = _normals(rng, colours, weights)
    along = normals.T @ colours
    low = along.min(axis=1)
    along -= low[:, None]
    step = along.max(axis=1) / (_STEPS - 0.5) + 1e-12
    along /= step[:, None]
    slots = along.astype(int)
    below = np.array([[np.bincount(row, side, _STEPS) for row in slots] for side in weights]).cumsum(axis=2)
    sides = np.array([below, below[..., -1:] - below])
    impurity = (sides.prod(axis=1) / (sides.sum(axis=1) + 1e-12)).sum(axis=0)
    impurity[sides.sum(axis=1).min(axis=0) < _LIGHTEST] = np.inf
    plane, slot = np.unravel_index(impurity.argmin(), impurity.shape)
    return (normals[:, plane], low[plane] + (slot + 1) * step[plane]) if impurity.min() < np.inf else None


def classify(rng: np.random.Generator, colours: Doubles, weights: Doubles, queries: Doubles) -> Doubles:
    """Grows a tree on colours (3, n) that weigh (2, n) as background and as object, and gives the object's
    share of the weight in the leaf of each of the queries (3, m)."""
    shares = np.empty(queries.shape[1])

    def grow(colours: Doubles, weights: Doubles, asked: NDArray[np.intp], depth: int) -> None:
        totals = weights.sum(axis=1)
        cut = _best_cut(rng, colours, weights) if depth < _DEPTH and totals.min() > _LIGHTEST / 10 else None
        if cut is None:
            shares[asked] = totals[1] / totals.sum()
            return
        normal, offset = cut
        below, asked_below = normal @ colours < offset, normal @ queries.take(asked, 1) < offset
        for side, asked_side in ((below, asked_below), (~below, ~asked_below)):
            grow(colours.compress(side, 1), weights.compress(side, 1), asked.compress(asked_side), depth + 1)

    grow(colours, weights, np.arange(queries.shape[1]), 0)
    return shares
