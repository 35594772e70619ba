"""A CT scanner: parallel beams of three energies, photon noise, and filtered back-projection.

Nothing draws the streaks. They come from beam hardening and photon starvation behind metal.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import fft

from spinscan.formats.types import Volume
from spinscan.geometry.kernel import Floats, kernel

_SPECTRUM = np.array([0.35, 0.4, 0.25], np.float32)
_ATTENUATION = np.array([[0.0206, 0.0177, 0.0157], [0.12, 0.045, 0.024]], np.float32)
"""Per mm and g/cm3, of water and of iron, at about 60, 90 and 130 keV."""


class Scanner(NamedTuple):
    """`photons` reach each detector through air. Values stop at `ceiling`, in Hounsfield units."""

    spacing: tuple[float, float, float] = (1.6, 1.6, 5.0)
    photons: float = 2e4
    views: int = 180
    ceiling: float = 32767.0


@kernel
def _trace(image: Floats, sinogram: Floats, forward: bool) -> None:
    """Project `image[j, i]` into `sinogram[view, detector]`, or back. Slices are the last axis of both."""
    rows, columns, layers = image.shape
    for view in range(len(sinogram)):
        cos, sin = math.cos(math.pi * view / len(sinogram)), math.sin(math.pi * view / len(sinogram))
        width = max(abs(cos), abs(sin)) if forward else 1.0  # Joseph's footprint, which leaves no moire
        for j in range(rows):
            for i in range(columns):
                at = (i - (columns - 1) / 2) * cos + (j - (rows - 1) / 2) * sin + sinogram.shape[1] / 2
                left = np.float32(max(width - (at - int(at)), 0.0) / width**2)
                right = np.float32(max(width - (int(at) + 1 - at), 0.0) / width**2)
                pixel, near, far = image[j, i], sinogram[view, int(at)], sinogram[view, int(at) + 1]
                if forward:
                    for n in range(layers):
                        near[n] += left * pixel[n]
                        far[n] += right * pixel[n]
                else:
                    for n in range(layers):
                        pixel[n] += left * near[n] + right * far[n]


def _ramp_filtered(sinogram: Floats) -> Floats:
    """With Shepp and Logan's filter."""
    length = fft.next_fast_len(2 * sinogram.shape[1], real=True)
    offsets = fft.fftfreq(length, 1 / length)
    response = fft.rfft(2 / (np.pi**2 * (1 - 4 * offsets**2))).real.astype(np.float32)
    filtered = fft.irfft(fft.rfft(sinogram, length, axis=1) * response[:, None], length, axis=1)
    return np.ascontiguousarray(filtered[:, : sinogram.shape[1]])


def scan(densities: Floats, scanner: Scanner, rng: Generator) -> Volume:
    """The scan, in Hounsfield units, of `densities` (2, k, j, i) on the scanner's own voxels."""
    _, slices, rows, columns = densities.shape
    pixel, detectors = scanner.spacing[0], math.ceil(math.hypot(rows, columns)) + 4
    paths = np.zeros((scanner.views, detectors, 2 * slices), np.float32)
    _trace(np.ascontiguousarray(densities.transpose(2, 3, 1, 0)).reshape(rows, columns, -1), paths, True)
    expected = scanner.photons * (np.exp(paths.reshape(-1, 2) @ (-pixel * _ATTENUATION)) @ _SPECTRUM)
    counts = expected + np.sqrt(expected + 4) * rng.standard_normal(len(expected), np.float32)
    measured = -np.log(np.maximum(counts, 1) / scanner.photons).reshape(scanner.views, detectors, slices)
    image = np.zeros((rows, columns, slices), np.float32)
    _trace(image, _ramp_filtered(measured.astype(np.float32)), False)
    water = float(_ATTENUATION[0] @ _SPECTRUM) * pixel * scanner.views / np.pi
    values = np.minimum(np.rint(image.transpose(2, 0, 1) * (1000 / water) - 1000), scanner.ceiling)
    return Volume(np.ascontiguousarray(values, np.float32), np.diag([*scanner.spacing, 1.0]))
