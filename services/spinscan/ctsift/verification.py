"""The voxel-by-voxel comparison of a posed reference with the scene."""

from typing import NamedTuple

import numpy as np

from spinscan.ctsift.alignment import read_jets
from spinscan.ctsift.probes import REGIONS
from spinscan.ctsift.pyramid import Level
from spinscan.ctsift.search import Rung
from spinscan.geometry.kernel import Doubles

LEAST_SCANNED = 0.3


class Fit(NamedTuple):
    """Errors are relative to each probe's own contrast. Clutter spoils some probes of a true pose and leaves
    the rest exact; a look-alike is a little wrong everywhere, or lacks material somewhere."""

    agreement: float
    low_error: float
    median_error: float
    high_error: float
    weak_region: float
    worst_region: float
    missing: float
    worst_missing: float
    uneven: float
    scanned: float
    detail: float
    gain: float
    l1: float


def verify(level: Level, rung: Rung, material: float, pose: Doubles, gain: float) -> Fit | None:
    """None if too little of the item lies within the scan."""
    probes = rung.probes
    jets = read_jets(level.band, level, pose, probes) / gain
    scanned = np.isfinite(jets[:, 3])
    if scanned.mean() < LEAST_SCANNED:
        return None
    densities = read_jets(level.densities, level, pose, probes)[scanned, 3]
    jets, own, own_densities = jets[scanned], probes.jets[scanned], probes.densities[scanned]
    ours, theirs, shared = (own**2).sum(axis=1), (jets**2).sum(axis=1), (own * jets).sum(axis=1)
    alike = np.maximum(2 * shared / (ours + theirs), 0) ** 2
    errors = np.sqrt(np.maximum(ours + theirs - 2 * shared, 0) / ours)

    regions = probes.regions[scanned].astype(int)
    shown = np.bincount(regions, minlength=REGIONS) > 0.25 * len(scanned) / REGIONS

    def by_region(values: Doubles, weights: Doubles) -> Doubles:
        sums, counts = (np.bincount(regions, part, REGIONS)[shown] for part in (values * weights, weights))
        return np.sort(sums / (counts + 2))

    solid = own_densities > min(material, np.median(own_densities))
    # Clutter only adds density, so a shortfall speaks against a pose as no excess does.
    lacking = (densities < 0.6 * gain * own_densities).astype(np.float64)
    agreements = by_region(alike, np.ones(len(alike)))
    contrasts = by_region(np.log(theirs / ours + 1e-9) / 2, alike)
    low, median, high = np.quantile(errors, [0.2, 0.5, 0.8])
    return Fit(
        agreement=float(alike.mean()),
        low_error=low,
        median_error=median,
        high_error=high,
        weak_region=float(np.quantile(agreements, 0.25)),
        worst_region=agreements[0],
        missing=float(lacking @ solid / max(solid.sum(), 1)),
        worst_missing=by_region(lacking, solid.astype(np.float64))[-1],
        uneven=float(contrasts.std()),
        scanned=float(scanned.mean()),
        detail=float(rung.detail[0] * scanned.mean()),
        gain=gain,
        l1=float(np.abs(densities - own_densities) @ solid / max(own_densities @ solid, 1e-30)),
    )
