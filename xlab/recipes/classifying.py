"""What identifiers train and are tested on: labelled CSI, and the loss on it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from xlab.channels.cdl import PROFILES, CdlLink
from xlab.channels.geometry import phasor
from xlab.channels.noise import white_noise
from xlab.checks import Array
from xlab.identification.eigen import SHAPE, unit_power
from xlab.models.model import skeleton
from xlab.recipes.denoising import epoch_rows

SPLIT = {"train": 6500, "validation": 1500, "test": 2000}
"""Samples of each profile: the paper's 10,000, stratified 65:15:20."""


def paper_split(part: str, per_class: int | None = None) -> Iterator[tuple[Array, int]]:
    """Blocks of clean Table II CSI, with their labels. The three parts share no random draw."""
    count = per_class or SPLIT[part]
    for label, profile in enumerate(PROFILES):
        link, rng = CdlLink(profile), np.random.default_rng([4, list(SPLIT).index(part), label])
        for start in range(0, count, 250):
            yield link.draw(min(250, count - start), rng), label


def random_geometry(rng: np.random.Generator) -> dict[str, Any]:
    """Keywords of `CdlLink`, a little wider than the range that `robust` is meant for."""
    return {
        "delay_spread": float(10 ** rng.uniform(np.log10(20e-9), np.log10(1200e-9))),
        "bs_bearing": float(np.radians(rng.uniform(-65, 65))),
        "ut_bearing": float(rng.uniform(-np.pi, np.pi)),
        "polarisation": str(rng.choice(["single", "dual"])),
    }


def _strangers(count: int, rng: np.random.Generator) -> Array:
    """CSI of no CDL profile: white noise, or a few rays that come from anywhere."""
    rays = int(rng.choice([1, 2, 4, 10, 30]))
    turns = rng.uniform(-0.5, 0.5, (5, count, rays, 1)) * (rng.random((5, count, 1, 1)) < 0.85)
    factors = [phasor(part * np.arange(n)) for part, n in zip(turns, (13, 2, 2, 8, 8), strict=True)]
    csi = np.einsum("nr,nra,nrb,nrc,nrd,nre->nabcde", white_noise((count, rays), rng), *factors)
    csi = csi.reshape(count, *SHAPE)
    white = white_noise((count, *(int(rng.choice([1, n, n])) for n in SHAPE[:2]), 64), rng)
    return np.where(rng.random((count, 1, 1, 1)) < 0.3, white, csi)


@dataclass(frozen=True)
class Classifying:
    """The task of naming the profile, on a fixed training set."""

    network: str
    per_class: int = SPLIT["train"]
    noisy: bool = False
    """Add noise at −8 to 30 dB, most often near 0 dB, to six samples in seven."""
    any_geometry: bool = False
    """Draw the set-up from `random_geometry`, and add a sixth class of strangers."""

    def _blocks(self, rng: np.random.Generator) -> Iterator[tuple[Array, int]]:
        if not self.any_geometry:
            yield from paper_split("train", self.per_class)
            return
        for _ in range(self.per_class // 8):
            for label, profile in enumerate(PROFILES):
                yield CdlLink(profile, **random_geometry(rng)).draw(8, rng), label
            yield _strangers(4, rng), len(PROFILES)

    @cached_property
    def _training_set(self) -> tuple[Array, Array]:
        rng, features, labels = np.random.default_rng([5, 0]), [], []
        for clean, label in self._blocks(rng):
            csi = unit_power(clean)
            if self.noisy:
                share = rng.random((len(csi), 1, 1, 1), np.float32)
                snr_db = np.interp(share, np.linspace(0, 6 / 7, 5), [-8, -1, 3, 12, 30], right=300)
                sigma = (10 ** (-snr_db / 20)).astype(np.float32)
                csi = unit_power(csi + sigma * white_noise(csi.shape, rng))
            features.append(skeleton(self.network).features(csi))  # type: ignore[operator]
            labels += [label] * len(csi)
        return np.concatenate(features), np.array(labels)

    def loss(self, network: nn.Module, batch: int, step: int, rng: np.random.Generator) -> Tensor:
        rows = epoch_rows(len(self._training_set[1]), batch, step)
        device = next(network.parameters()).device
        features, labels = (torch.from_numpy(part[rows]).to(device) for part in self._training_set)
        return nn.functional.cross_entropy(network(features), labels)
