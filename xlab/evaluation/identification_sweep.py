"""Identifiers compared on the same random CDL channels, at several SNRs."""

from collections.abc import Iterable
from concurrent.futures import Executor
from functools import lru_cache, partial
from typing import Any

import numpy as np

from xlab import checks
from xlab.channels.cdl import PROFILES, CdlLink
from xlab.channels.noise import observe
from xlab.checks import Array
from xlab.evaluation.montecarlo import Block, MonteCarlo, blocks, labelled
from xlab.identification.eigen import unit_power
from xlab.models.by_name import identifier
from xlab.models.catalogue import IDENTIFIERS


@lru_cache(5)
def _clean(link: CdlLink, block: Block) -> Array:
    return unit_power(link.draw(block.size, block.generator(PROFILES.index(link.profile))))


@lru_cache(5)
def _noisy(link: CdlLink, block: Block, snr_db: float | None) -> Array:
    clean, stream = _clean(link, block), 10 + PROFILES.index(link.profile)
    return clean if snr_db is None else observe(clean, snr_db, block.generator(stream))


def _answers(method: Any, links: list[CdlLink], block: Block, snr_db: float | None) -> Array:
    method = identifier(method) if isinstance(method, str) else method
    csi = np.concatenate([_noisy(link, block, snr_db) for link in links])
    return checks.finite_array("its answer", method(csi)).argmax(1).reshape(5, block.size)


class IdentificationSweep(MonteCarlo):
    """Each identifier's answer for each draw of each profile. An SNR of None is clean CSI."""

    def __init__(
        self, identifiers: Any, snr_db: Iterable[float | None], count: int, seed: int, **link: Any
    ) -> None:
        self.methods, self.values, self.count = labelled(identifiers), list(snr_db), count
        self.links = [CdlLink(profile, **link) for profile in PROFILES]
        seed = checks.integer("seed", seed, 0, 2**32)
        self.blocks = blocks(seed, checks.integer("count", count, 1, 10**6), 4, 64)
        super().__init__(
            (label, index, partial(_answers, method, self.links, block, value))
            for block in self.blocks
            for index, value in enumerate(self.values)
            for label, method in self.methods.items()
        )

    def answers(self, label: Any, point: int = 0) -> Array:
        """profiles × draws: the index of the profile that was named."""
        scores = self.scores(label, point)
        return np.zeros((5, 0), int) if scores is None else scores

    def confusion(self, label: Any, point: int = 0) -> Array:
        """Counts, with a row for each true profile and a column for each answer."""
        return np.stack([np.bincount(row, minlength=5) for row in self.answers(label, point)])

    def accuracy(self, label: Any) -> Array:
        """The share of right answers at each SNR."""
        return self.interval(label)[:, 0]

    def interval(self, label: Any) -> Array:
        """SNRs × 3: the accuracy, and the ends of Wilson's 95% interval."""
        tables = np.stack([self.confusion(label, point) for point in range(len(self.values))])
        total = np.where(tables.any((1, 2)), tables.sum((1, 2)), np.nan)
        right = tables.trace(axis1=1, axis2=2)
        margin = 1.96 * np.sqrt(right * (total - right) / total + 0.96)
        ends = [(right + 1.92 + sign * margin) / (total + 3.84) for sign in (-1, 1)]
        return np.stack([right / total, *ends], 1)

    def sample(self, profile: str, index: int, point: int = 0) -> Array:
        """The CSI of one draw, as the identifiers saw it."""
        index = checks.integer("index", index, 0, self.count - 1)
        block = next(block for block in self.blocks if index < block.start + block.size)
        link = self.links[PROFILES.index(checks.choice("profile", profile, PROFILES))]
        return _noisy(link, block, self.values[point])[index - block.start].copy()


def identification_sweep(
    identifiers: Any,
    snr_db: Iterable[float | None] = (None,),
    *,
    count: int = 2000,
    seed: int = 0,
    executor: Executor | None = None,
    **link: Any,
) -> IdentificationSweep:
    """Compare identifiers on the same `count` draws of each profile, at each SNR.

    `identifiers` is a list, or a mapping from labels, of names or callables. Other keywords are
    the fields of `CdlLink`. Each sample is scaled to unit power before its noise is added.
    """
    trial = IdentificationSweep(identifiers, snr_db, count, seed, **link)
    for method in trial.methods.values():
        if isinstance(method, str):
            checks.choice("identifier", method, IDENTIFIERS)
    return trial.finish(executor)
