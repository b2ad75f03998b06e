"""Finding σ² from the observations themselves, where they can show it.

Whatever a few paths do not explain is taken for noise. On a rich channel, or an array that is not a
line, that would be signal, and an estimator told so would lose 20 dB to LS. So the answer stands
only if the paths are few and strong, and what they leave behaves as white noise does.
"""

import numpy as np
from numpy.typing import ArrayLike

from xlab import checks
from xlab.checks import Array, InputError
from xlab.estimation.base import in_noise_units
from xlab.estimation.metrics import energy
from xlab.estimation.nomp import fit

FEWEST_ANTENNAS = 32


class UnknownNoise(InputError):
    """The data cannot show its noise level, so the caller has to give it."""

    def __init__(self, why: str) -> None:
        super().__init__(f"the data cannot show its noise level, because {why}")


def estimate_noise(y: ArrayLike) -> float:
    """The noise variance per antenna of sparse channels on a line array, or `UnknownNoise`."""
    y = checks.channel_array("y", y)
    antennas = y.shape[-1]
    y = y.reshape(-1, antennas)[y.any(-1).ravel()]
    if not len(y):
        raise InputError("y is all zeros")
    if antennas < FEWEST_ANTENNAS:
        raise UnknownNoise(f"it has fewer than {FEWEST_ANTENNAS} antennas")
    y = y[np.linspace(0, len(y) - 1, min(len(y), max(4, 2**13 // antennas))).astype(int)]
    peak = float(np.abs(y).max())
    y, window = y / peak, np.hanning(antennas + 2)[1:-1]
    spectra = np.abs(np.fft.fft(y * window)) ** 2 / (window**2).sum()
    noise_var = max(float(np.median(spectra) / np.log(2)), 1e-9)  # the median of an exponential
    for _ in range(4):
        _, counts, residual = fit(in_noise_units(y, noise_var**0.5))
        left = energy(residual) / (antennas - 2 * counts)
        noise_var *= left.mean()
        if left.mean() > 0.85:
            break
    if noise_var > 0.7 * energy(y).mean() / antennas or counts.mean() > min(14, antennas / 8):
        raise UnknownNoise("no few paths stand clear of a floor")
    if not _is_white(residual, left / left.mean()):
        raise UnknownNoise("what its strongest paths leave is not white noise of one level")
    return float(noise_var * peak**2)


def _is_white(residual: Array, levels: Array) -> bool:
    """As strong in every channel, and without lumps over antennas or beams, within chance."""
    count, antennas = residual.shape
    if levels.std() > 1.3 * antennas**-0.5 * (1 + 3 / count**0.5):
        return False
    for values in (residual, np.fft.fft(residual)):
        power = np.abs(values) ** 2 / (energy(values)[:, None] / antennas + 1e-30)
        lumpy = (power**2).mean() > 2.08 + 6 / power.size**0.5  # 2 for Gaussian noise
        uneven = power.mean(0).var() > (1.2 + 9 / antennas**0.5) / count
        if lumpy or uneven:
            return False
    return True
