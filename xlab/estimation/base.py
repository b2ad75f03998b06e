"""What every estimator shares: its checks, its scaling, and working through input in blocks."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from xlab import checks
from xlab.checks import Array, InputError

AnyEstimator = Callable[[Array, float], Any]
"""Anything that takes (y, noise_var) and returns an estimate of y's shape."""

BLOCK_SAMPLES = 2**18
NOISELESS = 1e7
"""Where |y| exceeds σ by this factor, the noise is below single precision and y is the answer."""


class Estimator(ABC):
    """A callable `(y, noise_var) -> estimate`.

    Subclasses see y in units of σ, so that a physical scale never matters to them.
    """

    def __call__(self, y: ArrayLike, noise_var: float) -> Array:
        """Estimate h from y = h + noise. Antennas are on the last axis; σ² is per antenna."""
        y = checks.channel_array("y", y)
        sigma = noise_level(noise_var)
        rows = y.reshape(-1, y.shape[-1])
        result = np.empty(rows.shape, y.dtype)
        block = BLOCK_SAMPLES // rows.shape[1]
        for start in range(0, len(rows), block):
            part = rows[start : start + block]
            if np.abs(part).max() >= NOISELESS * sigma:
                result[start : start + block] = part
                noisy = np.flatnonzero(np.abs(part).max(1) < NOISELESS * sigma)
            else:
                noisy = np.arange(len(part))
            if len(noisy):
                clean = self.denoise(in_noise_units(part[noisy], sigma), sigma**2)
                result[start + noisy] = clean.astype(y.dtype, copy=False) * sigma
        return result.reshape(y.shape)

    @abstractmethod
    def denoise(self, y: Array, noise_var: float) -> Array:
        """The estimate for complex64 channels × antennas, both already divided by σ."""


def noise_level(noise_var: Any) -> float:
    """σ, from a checked noise variance."""
    value = checks.finite_array("noise_var", noise_var)
    if value.size != 1:
        raise InputError(f"noise_var must be one number; got shape {value.shape}")
    return float(checks.number("noise_var", value.item(), 0, 1e300) ** 0.5)


def in_noise_units(y: Array, sigma: float) -> Array:
    """y/σ in single precision."""
    return (y * (1 / sigma)).astype(np.complex64, copy=False)


class LeastSquares(Estimator):
    """Equation 7: with one pilot sample per antenna, the LS estimate is the observation."""

    def denoise(self, y: Array, noise_var: float) -> Array:
        return y
