"""The small neural networks that turn measurements into odds. `benchmarks/fit_confidence.py` fits them."""

import functools
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from spinscan.geometry.kernel import Floats


class Network(NamedTuple):
    """A committee of perceptrons with two hidden layers. Inputs are first clipped to `limits`, the
    range that the fit saw; the other arrays have one entry for each member."""

    limits: Floats
    weights_1: Floats
    biases_1: Floats
    weights_2: Floats
    biases_2: Floats
    weights_3: Floats
    biases_3: Floats

    def log_odds(self, features: Floats) -> Floats:
        hidden = np.maximum(np.clip(features, *self.limits) @ self.weights_1 + self.biases_1, 0)
        hidden = np.maximum(hidden @ self.weights_2 + self.biases_2, 0)
        odds: Floats = (hidden @ self.weights_3 + self.biases_3).mean(axis=0)[:, 0]
        return odds


@functools.cache
def load_network(name: str, package: str = "spinscan.surface") -> Network:
    with (files(package) / "networks" / f"{name}.npz").open("rb") as file:
        return Network(**np.load(file))
