"""Any denoiser on any system, by vector approximate message passing (arXiv:1610.03082).

A denoiser expects h plus white noise at every antenna, and a combiner gives fewer numbers than
that. VAMP alternates two steps: a linear one that fits the measurements, and the denoiser. Each
passes on only what it added to its input, which keeps the other's error white and Gaussian.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from xlab.channels.noise import white_noise
from xlab.channels.system import System
from xlab.checks import Array
from xlab.estimation.base import (
    AnyEstimator,
    Estimator,
    checked_estimate,
    in_noise_units,
)
from xlab.estimation.least_squares import inverse

ROUNDS = 8
DAMPING = 0.8
"""The share of each new message that replaces the old one."""


class MessagePassing(Estimator):
    """`denoiser` on each subcarrier by itself; behind a combiner, in rounds of VAMP."""

    system: System

    def __init__(self, denoiser: AnyEstimator, system: System) -> None:
        self.denoiser, self.system = denoiser, system

    def denoise(self, y: Array, noise_var: float) -> Array:
        *_, last = self._rounds(y)
        return last

    def steps(self, y: ArrayLike, noise_var: ArrayLike) -> Iterator[Array]:
        """The estimate after each round."""
        stack, rows, sigma = self.unstack_to_fit(y, noise_var)
        for estimate in self._rounds(in_noise_units(rows, sigma)):
            yield (estimate * sigma).astype(rows.dtype).reshape(*stack, *self.system.channel_shape)

    def _rounds(self, observed: Array) -> Iterator[Array]:
        system, shape = self.system, (len(observed), *self.system.channel_shape)
        y = observed.reshape(-1, system.measurements)
        if system.combiner is None:
            yield self._denoised(y, np.ones((len(y), 1), np.float32)).reshape(shape)
            return
        combiner, probe = inverse(system), white_noise((system.elements,), seed=0)

        def fitted(guess: Array) -> tuple[Array, Array]:
            """What the measurements add to a guess, and the variance of the guess's error."""
            misfit = y - system.combine(guess)
            excess = np.maximum(_power(misfit) - 1, system.measurements**-0.5)
            variance = excess * system.measurements / combiner.energy
            return combiner.estimate(misfit, variance), variance

        guess = np.zeros((len(y), system.elements), np.complex64)
        for round_ in range(ROUNDS):
            correction, variance = fitted(guess)
            recovered = combiner.gains(variance).sum(1, keepdims=True) / system.elements
            noisy = guess + correction / recovered
            noise_var = variance * np.maximum(1 / recovered - 1, 1e-7)

            clean, nudge = self._denoised(noisy, noise_var), 0.1 * noise_var**0.5
            change = (self._denoised(noisy + nudge * probe, noise_var) - clean) / nudge
            # The denoiser's divergence: how much of its input's noise comes through.
            passed = (change @ probe.conj()).real[:, None] / np.vdot(probe, probe).real
            passed = passed.clip(0, 0.9)
            message = (clean - passed * noisy) / (1 - passed)
            guess = guess + DAMPING * (message - guess) if round_ else message
            yield clean.reshape(shape)

    def _denoised(self, noisy: Array, noise_var: Array) -> Array:
        """One call for all rows, each scaled so that they share a noise level and about unit power.

        That is what a denoiser gets in a sweep with no combiner.
        """
        shared = float(np.median(1 / np.maximum(_power(noisy) / noise_var - 1, 0.01)))
        scale = (shared / noise_var) ** 0.5
        estimate = checked_estimate(self.denoiser, (noisy * scale).astype(np.complex64), shared)
        return (estimate / scale).astype(np.complex64)


def _power(rows: Array) -> Array:
    return np.mean(np.abs(rows) ** 2, 1, keepdims=True)
