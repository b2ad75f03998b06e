"""What every estimator shares: its checks, its scaling, and working through input in blocks."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from xlab import checks
from xlab.checks import Argument, Array, InputError

AnyEstimator = Callable[[Array, float], Any]
"""Anything that takes (y, noise_var) and returns an estimate of y's shape."""

BLOCK_SAMPLES = 2**18
NOISELESS = 1e7
"""Where |y| exceeds σ by this factor, the noise is below single precision and y is the answer."""


class Estimator(ABC):
    """A callable `(y, noise_var) -> estimate`.

    Subclasses work in units of σ, so that a physical scale never matters to them.
    """

    def __call__(self, y: ArrayLike, noise_var: ArrayLike) -> Array:
        """Estimate h from y = h + noise. Antennas are on the last axis.

        `noise_var` is σ² at each antenna: one number, or one for each channel. A channel that is
        all zeros stays so.
        """
        y = checks.channel_array("y", y)
        rows = y.reshape(-1, y.shape[-1])
        sigma = noise_levels(noise_var, y.shape[:-1]).reshape(-1, 1)
        result = rows.copy()
        block = BLOCK_SAMPLES // rows.shape[1]
        for start in range(0, len(rows), block):
            part = slice(start, start + block)
            peak = np.abs(rows[part]).max(1)
            noisy = start + np.flatnonzero((peak > 0) & (peak < NOISELESS * sigma[part, 0]))
            if len(noisy):
                clean = self.denoise(in_noise_units(rows[noisy], sigma[noisy]), 1.0)
                result[noisy] = clean * sigma[noisy]
        return result.reshape(y.shape)

    @abstractmethod
    def denoise(self, y: Array, noise_var: float) -> Array:
        """The estimate for complex64 channels × antennas. They are in units of σ, so σ² is 1."""


def noise_levels(noise_var: ArrayLike, channels: tuple[int, ...] = ()) -> Array:
    """σ of each of a stack of `channels`, from one checked variance or one for each."""
    variance = checks.finite_array("noise_var", noise_var)
    if variance.size != 1 and variance.squeeze().shape != tuple(n for n in channels if n != 1):
        raise InputError(
            Argument("noise_var"),
            f" must be one number, or one for each channel, of shape {channels}; "
            f"got shape {variance.shape}",
        )
    if variance.dtype.kind == "c" or (variance < 0).any():
        allowed = "a variance, which is 0 or more and not in dB"
        raise checks.refusal("noise_var", allowed, variance.min())
    sigma = np.sqrt(variance, dtype=np.float64)
    return np.full(channels, sigma.item()) if sigma.size == 1 else sigma.reshape(channels)


def in_noise_units(y: Array, sigma: Array | float) -> Array:
    """y/σ in single precision."""
    return (y * (1 / sigma)).astype(np.complex64, copy=False)


class LeastSquares(Estimator):
    """Equation 7: with one pilot sample per antenna, the LS estimate is the observation."""

    def denoise(self, y: Array, noise_var: float) -> Array:
        return y
