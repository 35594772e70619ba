"""The chance that a sighting is right."""

import math

from spinscan.ctsift.verification import Fit


def confidence_of(fit: Fit) -> float:
    return 1 / (1 + math.exp(-25 * (fit.agreement - 0.62)))
