"""The texture of a byte plot: Gabor energies on a grid, the GIST descriptor that Nataraj et al. (2011) use."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from tocsin.detectors.pe.reading.byte_plot import squared
from tocsin.detectors.pe.reading.specimen import Specimen
from tocsin.learn.data.samples import Observation

SIDE = 64
_GRID = 4
_BANDS = 16
_ORIENTATIONS_BY_SCALE = (8, 8, 4)
_FILTERS = [(scale, turn / count) for scale, count in enumerate(_ORIENTATIONS_BY_SCALE) for turn in range(count)]


@cache
def _filter_bank() -> NDArray[np.float32]:
    across, down = np.meshgrid(np.fft.fftfreq(SIDE), np.fft.fftfreq(SIDE))
    frequency, angle = np.hypot(across, down), np.arctan2(down, across)
    bank = []
    for scale, turn in _FILTERS:
        off_axis = (angle - np.pi * turn + np.pi) % (2 * np.pi) - np.pi
        radial = 3.5 * (frequency / (0.3 / 1.85**scale) - 1) ** 2
        bank.append(np.exp(-radial - 0.1 * (_ORIENTATIONS_BY_SCALE[scale] * off_axis) ** 2) * (frequency > 0))
    return np.array(bank, np.float32)


def describe(pixels: NDArray[np.uint8]) -> dict[str, float]:
    grey = pixels.astype(np.float32) / 255
    cell = SIDE // _GRID
    energies = np.abs(np.fft.ifft2(np.fft.fft2(grey) * _filter_bank()))
    by_cell = energies.reshape(-1, _GRID, cell, _GRID, cell).mean(axis=(2, 4)).reshape(len(_FILTERS), -1)
    measures = {
        f"texture at scale {scale + 1}, {180 * turn:.0f} degrees, cell {number}": energy
        for (scale, turn), cells in zip(_FILTERS, by_cell.tolist(), strict=True)
        for number, energy in enumerate(cells, 1)
    }
    # Filters are blind to plain brightness, which tells code, text and compressed data apart.
    for number, band in enumerate(grey.reshape(_BANDS, -1), 1):
        measures[f"brightness of band {number}"] = float(band.mean())
        measures[f"contrast of band {number}"] = float(band.std())
    shares = np.bincount(pixels.ravel() >> 3, minlength=32) / pixels.size
    return measures | {f"share of grey level {8 * level}": share for level, share in enumerate(shares.tolist())}


def observe(specimen: Specimen) -> Observation:
    if specimen.picture is None:
        return Observation()
    pixels = squared(specimen.picture, SIDE)
    observation = Observation.of_measures(describe(pixels))
    observation.pixels = pixels
    return observation
