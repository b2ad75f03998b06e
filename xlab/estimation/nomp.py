"""NOMP: gridless Newtonised OMP, with no training.

It finds one path at a time, as the highest peak of the residual's de-chirped FFTs, and then moves
every path found so far off the grid to fit y (`newton.py`). It stops when the next peak could be
noise. What the paths cannot explain goes back in by James-Stein shrinkage, so that a channel that
is not sparse comes out no worse than LS.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import scipy.fft
from numpy.typing import ArrayLike

from xlab import checks
from xlab.channels.geometry import phasor
from xlab.channels.hybrid import Paths
from xlab.checks import Array, InputError
from xlab.estimation import newton
from xlab.estimation.base import Estimator, in_noise_units, noise_levels
from xlab.estimation.metrics import energy
from xlab.threads import spread

RING_STEP = 2.4
"""Between neighbouring chirps, in radians of phase at the array's ends."""
MOST_PATHS, MANY_PATHS = 32, 12


@dataclass(frozen=True)
class Search:
    """The chirps to look along. Lengths are in half wavelengths."""

    bends: Array
    """cos²φ/r of each chirp."""
    chirps: Array
    reach: Array
    """The least and the greatest 1/r."""
    threshold: float
    """The energy, in σ², that a path must explain: about the highest peak of pure noise."""


def _parts(rows: Array) -> Array:
    """All the real parts and then all the imaginary ones, as `newton` takes them."""
    return np.ascontiguousarray(np.concatenate([rows.real, rows.imag], 1))


@lru_cache(8)
def _search(antennas: int, wide: bool) -> Search:
    """The usual search comes as near as 900 λ. The wide one comes to one aperture, and takes both
    signs of curvature, since some data write a delay as exp(+jkr)."""
    step = RING_STEP * 8 / (np.pi * antennas**2)
    nearest = antennas if wide else max(1800, 1.7 * antennas)
    rings = min(int(1 / nearest / step + 0.5) + 1, 2**20 // antennas)
    bends = step * np.arange(1 - rings if wide else 0, rings)
    chirps = phasor(bends[:, None] * (np.arange(antennas) - (antennas - 1) / 2) ** 2 / 4)
    reach = np.array([-1.5 if wide else 0, 1.5]) / antennas
    return Search(bends, _parts(chirps), reach, float(np.log(antennas * len(bends))) + 1.0)


def _pursue(y: Array, search: Search) -> tuple[Array, Array, Array]:
    """The paths of each channel, their number, and the residual."""
    count, antennas = y.shape
    parts = _parts(y)
    paths = np.zeros((count, min(MOST_PATHS, max(1, antennas // 4)), 4))
    counts, residuals = np.zeros(count, np.int64), parts.copy()
    block = max(1, 2**16 // search.chirps.size)
    bins = scipy.fft.next_fast_len(2 * antennas)
    scratch = np.empty((min(block, count), len(search.bends), 2 * bins), np.float32)
    for start in range(0, count, block):
        live = np.arange(start, min(count, start + block))
        while len(live):
            newton.dechirp(residuals, live, search.chirps, scratch)
            signals = scratch[: len(live)].view(np.complex64)
            spectra = scipy.fft.fft(signals, overwrite_x=True).view(np.float32)
            limits = search.bends, search.reach, search.threshold
            live = live[newton.extend(parts, spectra, *limits, live, paths, counts, residuals)]
    return paths, counts, residuals[:, :antennas] + 1j * residuals[:, antennas:]


def fit(y: Array) -> tuple[Array, Array, Array]:
    """The usual search, and the wide one where that explains y badly."""
    antennas, usual = y.shape[1], _search(y.shape[1], False)
    paths, counts, residual = found = _pursue(y, usual)
    used = np.arange(paths.shape[1]) < counts[:, None]
    bend = (paths[..., 3] * (1 - paths[..., 2] ** 2) * used).max(1)
    left = energy(residual)
    doubt = (counts > MANY_PATHS) | (left > antennas + 3 * antennas**0.5)
    doubt |= bend > 1.3 * usual.bends[-1] + 16 / antennas**2
    if len(rows := np.flatnonzero(doubt)):
        wide = _search(antennas, True)
        again = _pursue(y[rows], wide)
        better = energy(again[2]) + wide.threshold * (again[1] - counts[rows]) < left[rows]
        for old, new in zip(found, again, strict=True):
            old[rows[better]] = new[better]
    return found


class NOMP(Estimator):
    """Told only σ². The wavelength serves to report distances in metres."""

    def __init__(self, wavelength: float = 0.01) -> None:
        self.wavelength = checks.number("wavelength", wavelength, 1e-5, 10, "m")

    def denoise(self, y: Array, noise_var: float) -> Array:
        result = np.empty_like(y)

        def work(rows: slice) -> None:
            paths, counts, residual = fit(y[rows])
            # Each path took two noise samples with it, and more when the search had to be cut off.
            noise = y.shape[1] - counts * (2 + 2 * counts / paths.shape[1])
            noise *= 1 + 1.5 * y.shape[1] ** 0.5 / (y.shape[1] + 64)  # and it may be high by chance
            share = np.clip(noise / (energy(residual) + 1e-9), 0, 1).astype(np.float32)
            result[rows] = y[rows] - residual * share[:, None]

        spread(work, len(y), least=8)
        return result

    def paths(self, y: ArrayLike, noise_var: float) -> Paths:
        """The angle, distance and gain of each path in one observation, strongest first."""
        y, sigma = checks.channel_array("y", y), float(noise_levels(noise_var))
        if y.size != y.shape[-1]:
            raise InputError(f"y must be one channel; got shape {y.shape}")
        sigma = max(sigma, 1e-4 * float(np.abs(y).max())) or 1.0
        paths, counts, _ = fit(in_noise_units(y.reshape(1, -1), sigma))
        found, antennas = paths[0, : counts[0]], y.shape[-1]
        # A doubtful path still helps the estimate a little, but is more likely noise than not.
        sure = energy(found[:, :2]) * antennas > 0.8 * _search(antennas, False).threshold
        real, imaginary, sine, inverse = found[sure].T
        gain = (real + 1j * imaginary) * sigma
        with np.errstate(divide="ignore"):
            distance = self.wavelength / 2 / inverse
        order = np.argsort(-np.abs(gain))[None]
        return Paths(np.arcsin(np.clip(sine, -1, 1))[order], distance[order], gain[order])
