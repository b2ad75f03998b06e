"""What estimators train on: sources of channels, and the loss on their noisy observations."""

import zlib
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Literal, Protocol

import numpy as np
import torch
from torch import Tensor, nn

from xlab.channels.hybrid import Paths, Scenario
from xlab.channels.noise import white_noise
from xlab.checks import Array, InputError


class Source(Protocol):
    """Anything that draws channels of about unit power, as a `Scenario` does."""

    def draw(self, count: int, seed: np.random.Generator, /) -> Array: ...


@dataclass(frozen=True)
class Mixture:
    """Channels of every kind, so that a network leans on no one size, richness or distance."""

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        antennas = int(rng.integers(8, 256)) if rng.random() < 0.35 else 256
        kind = rng.random(count)
        sparse = rng.choice([1, 2, 3, 3, 4, 5, 6, 6, 6, 7, 8, 10, 12, 16], count)
        paths = np.where(kind < 0.06, rng.integers(16, 49, count), sparse)[:, None]
        shape = (count, int(paths.max()))

        def some(share: float) -> Array:
            return rng.random((count, 1)) < share

        angle = rng.uniform(-np.pi / 2, np.pi / 2, shape)
        centres = np.take_along_axis(angle, rng.integers(0, -(-paths // 3), shape), 1)
        angle = np.where(some(0.1), centres + rng.normal(0, 0.03, shape), angle)
        distance = np.where(some(0.08), rng.uniform(1, 12, shape), rng.uniform(9, 85, shape))
        distance[rng.random(shape) < rng.choice([0, 0, 0.2, 0.5, 1], (count, 1))] = np.inf
        power = np.where(some(0.2), 10 ** rng.uniform(-2.5, 0, shape), 1)
        power *= np.arange(shape[1]) < paths
        gain = np.sqrt(power / power.sum(1, keepdims=True)) * white_noise(shape, rng)
        channels = Paths(angle, distance, gain).channel(antennas)
        return np.where(kind[:, None] > 0.96, white_noise(channels.shape, rng), channels)


class Recorded:
    """A user's channels, scaled to unit mean power and drawn with a random common phase."""

    def __init__(self, channels: Array) -> None:
        rows = channels.reshape(-1, channels.shape[-1])
        peak = np.abs(rows).max(initial=0)
        if not peak:
            raise InputError("the training channels are all zeros")
        self.rows = (rows / peak).astype(np.complex64, order="C")
        self.rows /= np.mean(np.abs(self.rows) ** 2) ** 0.5

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        phase = np.exp(2j * np.pi * rng.random((count, 1))).astype(np.complex64)
        return np.asarray(self.rows[rng.integers(len(self.rows), size=count)] * phase)

    def __repr__(self) -> str:
        return f"Recorded({zlib.crc32(self.rows.data)})"


@lru_cache(1)
def _shuffle(samples: int, epoch: int) -> Array:
    return np.random.default_rng([2, epoch]).permutation(samples)


def epoch_rows(samples: int, batch: int, step: int) -> Array:
    """The rows of a fixed training set that a step sees; each epoch visits them in a new order."""
    epoch, index = divmod(step, -(-samples // batch))
    return _shuffle(samples, epoch)[index * batch : (index + 1) * batch]


@dataclass(frozen=True)
class Denoising:
    """The task of recovering h from h + noise."""

    source: Source = field(default_factory=Scenario)
    snr_db: tuple[float, ...] = (10.0,)
    """Evenly spaced quantiles of the SNR: one value fixes it, and two make it uniform."""
    objective: Literal["mse", "log"] = "mse"
    """The mean of MSE·(1 + 1/σ²), which weighs all SNRs about alike, or of log(MSE/σ²)."""
    samples: int | None = None
    """The size of a fixed training set; None draws fresh channels at every step."""

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Array, Array, Array]:
        """y/σ, h/σ and σ², with the SNRs spread evenly over the batch."""
        share = (np.arange(count) + rng.random(count)) / count
        snr_db = np.interp(share, np.linspace(0, 1, len(self.snr_db)), self.snr_db)
        noise_var = (10 ** (-snr_db / 10)).astype(np.float32)
        channels = self.source.draw(count, rng) / np.sqrt(noise_var)[:, None]
        return channels + white_noise(channels.shape, rng), channels, noise_var

    @cached_property
    def _training_set(self) -> tuple[Array, Array, Array]:
        return self.draw(self.samples or 1, np.random.default_rng([3, 0]))

    def loss(self, network: nn.Module, batch: int, step: int, rng: np.random.Generator) -> Tensor:
        if self.samples:
            arrays = [part[epoch_rows(self.samples, batch, step)] for part in self._training_set]
        else:
            arrays = list(self.draw(batch, rng))
        device = next(network.parameters()).device
        y, channels, noise_var = (torch.from_numpy(array).to(device) for array in arrays)
        error = torch.view_as_real(network(y) - channels).square().mean((1, 2)) * 2
        if self.objective == "log":
            return (error + 2 / y.shape[1]).log().mean()  # a lucky draw earns no extra weight
        return (error * (1 + noise_var)).mean()
