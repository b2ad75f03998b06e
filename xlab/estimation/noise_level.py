"""Finding σ² from the observations themselves, where they can show it.

Whatever a few paths do not explain is taken for noise. On a rich channel, or an array of another
shape, that would be signal, and an estimator told so would lose 20 dB to LS. So a channel shows its
level only if its paths are few and strong, and what they leave behaves as white noise does. White
scattering beside a few strong paths passes all the same: no data can tell it from noise.
"""

import math
from collections.abc import Iterable
from typing import Literal, overload

import numpy as np
from numpy.typing import ArrayLike

from xlab import checks
from xlab.channels.system import System, checked_system, stack_of
from xlab.checks import Argument, Array, InputError
from xlab.estimation.base import BLOCK_SAMPLES, in_noise_units
from xlab.estimation.metrics import energy

FEWEST_SAMPLES = 32


class UnknownNoise(InputError):
    """The data cannot show its noise level, so the caller has to give it."""

    def __init__(self, *why: str) -> None:
        super().__init__("the data cannot show its noise level, because ", *why)


@overload
def estimate_noise(
    y: ArrayLike, *, system: System | None = None, each_channel: Literal[False] = False
) -> float: ...
@overload
def estimate_noise(
    y: ArrayLike, *, system: System | None = None, each_channel: Literal[True]
) -> Array: ...
def estimate_noise(
    y: ArrayLike, *, system: System | None = None, each_channel: bool = False
) -> float | Array:
    """The noise variance of sparse channels on `system` or a line, or else `UnknownNoise`.

    It is one number, or with `each_channel` one for each. A channel that cannot show its level
    then gets 0, so that estimators leave it as it is.
    """
    if system is None:
        system = System(checks.channel_array("y", y).shape[-1])
    shape = checked_system(system).observed_shape
    y = stack_of("y", y, shape)
    rows = y.reshape(-1, *shape)
    live = mean_power(rows) > 0
    if not live.any():
        raise InputError(Argument("y"), " is all zeros")
    rows, block = rows[live], BLOCK_SAMPLES // math.prod(shape)
    found = find_levels((rows[at : at + block] for at in range(0, len(rows), block)), system)
    if each_channel:
        levels = np.zeros(live.size)
        levels[live] = found
        return levels.reshape(y.shape[: -len(shape)])
    # Chance sets the odd channel apart, but not by a factor of three.
    level = float(np.median(found))
    if not found.all() or np.abs(np.log(found / level)).max() > np.log(3):
        raise UnknownNoise("its channels do not share one; set ", Argument("each_channel"))
    return level


def find_levels(blocks: Iterable[Array], system: System) -> Array:
    """σ² of each channel in some stacks of observations, or 0 where it does not show."""
    samples = math.prod(system.observed_shape)
    if samples < FEWEST_SAMPLES:
        raise UnknownNoise(f"a channel has fewer than {FEWEST_SAMPLES} samples")
    measured = [(mean_power(y), *_what_paths_leave(y, system)) for y in blocks]
    power, levels, sparse, lumps = map(np.concatenate, zip(*measured, strict=True))
    if (sparse & (levels < 0.7 * power)).mean() < 1 / 3:
        raise UnknownNoise("no few paths stand clear of a floor")
    # For white noise, the greater of two lumpinesses averages 1.2/√M. The rest allows for chance.
    if lumps[sparse].mean() > 0.08 + (1.2 + 6 / sparse.sum() ** 0.5) / samples**0.5:
        raise UnknownNoise("what its strongest paths leave is not white noise")
    shown = sparse & (lumps < 0.08 + 9 / samples**0.5)
    # Noise measured on M samples is off by 1/√M of itself, and a little more after a fit.
    chance = 1.25 / samples**0.5
    common = np.median(levels[shown])
    agrees = np.abs(np.log(levels / common)) < 3.5 * chance
    if agrees[shown].mean() > 0.95:  # one receiver: all its channels measure the same level
        return np.where(agrees, common, np.where(shown, levels, 0))
    return np.where(shown, levels, 0)


def _what_paths_leave(y: Array, system: System) -> tuple[Array, Array, Array]:
    """Each channel's residual variance, whether it is sparse, and how lumpy its residual is."""
    from xlab.estimation.nomp import fit

    samples, power = y[0].size, mean_power(y)
    levels = np.maximum(1.2 * beam_floor(y), 1e-8 * power)
    counts, lumps = np.zeros(len(y)), np.zeros(len(y))
    rows = np.arange(len(y))
    # The floor holds the paths' sidelobes too, and behind a combiner all their power. So the level
    # falls, fit by fit, until the residual is about as strong as it.
    for _ in range(6):
        sigma = np.sqrt(levels[rows]).reshape(-1, *[1] * (y.ndim - 1))
        _, counts[rows], residual = fit(in_noise_units(y[rows], sigma), system)
        # A path has four real unknowns, and so takes two complex samples of noise with it.
        left = mean_power(residual) * samples / (samples - 2 * counts[rows])
        levels[rows] = np.maximum(levels[rows] * left, 1e-9 * power[rows])
        lumps[rows] = np.maximum(lumpiness(residual), lumpiness(np.fft.fft(residual)))
        rows = rows[left < 0.6]
        if not len(rows):
            break
    # The log-likelihood ratio against no paths at all. A peak of noise can gain about 8.
    evidence = samples * np.log(power / levels)
    few = counts <= min(14, samples / 6)
    return levels, few & (evidence > 10 + 8 * counts), lumps


def mean_power(y: Array) -> Array:
    """Of each channel in a stack."""
    size = math.prod(y.shape[1:])
    return energy(y.reshape(-1, size)) / size


def beam_floor(y: Array) -> Array:
    """The variance of white noise whose median beam would be as strong as each channel's.

    White noise is in every beam, so σ² can pass this only by chance.
    """
    window = np.hanning(y.shape[-1] + 2)[1:-1]
    beams = np.abs(np.fft.fft(y * window)).reshape(len(y), -1)
    middle = beams.shape[1] // 2
    median = np.partition(beams, middle)[:, middle] ** 2 / (window**2).sum()
    return np.asarray(median / np.log(2))  # an exponential's median is ln 2 times its mean


def lumpiness(values: Array) -> Array:
    """Each channel's excess kurtosis: 0 ± 2/√M for Gaussian noise, and more where peaks stand."""
    power = np.square(np.abs(values), dtype=np.float64).reshape(len(values), -1)
    power /= power.mean(-1, keepdims=True) + 1e-300
    return np.asarray((power**2).mean(-1) - 2)
