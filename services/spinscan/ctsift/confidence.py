"""The chance that a sighting is right: a logistic model, which `benchmarks/ct_confidence.py` fits."""

import functools
import json
import math
from importlib.resources import files

from scipy.special import expit

from spinscan.ctsift.verification import Fit

MODEL_FILE = files("spinscan.ctsift") / "confidence.json"
_USUAL_GAIN = 0.85
"""Reading between voxels blurs a little, and a bag hardens the beam."""


def measures(fit: Fit, density_range: float) -> dict[str, float]:
    """`density_range` is the factor by which densities may differ; infinite if they do not compare."""
    return {
        "agreement": fit.agreement,
        # At equal agreement, more error means noise all over rather than a misfit in one place.
        "error": math.log(min(fit.median_error, 0.6) + 0.01),
        "worst_region": fit.worst_region,
        "flat": math.log(fit.flat + 0.01),
        "worst_missing": fit.worst_missing,
        "shift": math.log(fit.shift + 0.005),
        "stretch": math.log(fit.stretch + 0.005),
        "firmness": math.log(fit.firmness + 0.003),
        "scanned": fit.scanned,
        "lead": math.log(min(max(fit.lead, 0), 0.15) + 0.02),
        "odd_density": min(abs(math.log(fit.gain / _USUAL_GAIN)) / math.log(density_range), 1),
        "unknown_scale": math.isinf(density_range),
    }


@functools.cache
def _model() -> tuple[float, dict[str, list[float]]]:
    """The bias, and each measure's weight with the least and greatest value that the fit saw."""
    saved = json.loads(MODEL_FILE.read_text())
    return saved["bias"], saved["terms"]


def confidence_of(fit: Fit, density_range: float) -> float:
    (bias, terms), values = _model(), measures(fit, density_range)
    odds = sum(weight * min(max(values[name], low), high) for name, (weight, low, high) in terms.items())
    return float(expit(bias + odds))
