"""A user's channels as the draws of a sweep: an array, or a function that draws them."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from xlab import checks
from xlab.channels.system import System, checked_system, stack_of
from xlab.checks import Argument, Array, InputError
from xlab.estimation.metrics import energy
from xlab.evaluation.montecarlo import Block

SAMPLED = 256
"""A function's mean power is measured on this many of its channels."""


class OwnChannels:
    """They are scaled to unit mean power, so that the SNR means what it does for a scenario.

    An array's channels come in order, and again with fresh noise if the sweep needs more. Those
    that are all zeros have no NMSE, and are left out.
    """

    def __init__(self, channels: Any, system: System | None) -> None:
        self._draw = channels if callable(channels) else None
        if self._draw:
            channels = self._draw(SAMPLED, Block(0, 0, SAMPLED).generator(2))
        channels = checks.channel_array("channels", channels)
        self.shape = checked_system(system).channel_shape if system else channels.shape[-1:]
        rows = stack_of("channels", channels, self.shape).reshape(-1, *self.shape)
        self._rows = rows[rows.any(tuple(range(1, rows.ndim)))]
        if not len(self._rows):
            raise InputError(Argument("channels"), " are all zeros, or there are none")
        self._scale = (energy(self._rows).mean() / self.shape[-1]) ** -0.5
        self._rows *= self._scale
        self.count = None if self._draw else len(self._rows)

    def source(self, block: Block) -> Callable[[], Array]:
        """What gives a block's channels. It holds no others, as it may be sent to a worker."""
        if self._draw:
            return partial(_drawn, self._draw, self._scale, self.shape, block)
        start = block.start % len(self._rows)
        rows = self._rows[start : start + block.size]
        return partial(_joined, rows, self._rows[: block.size - len(rows)], block.size)


def _joined(rows: Array, from_the_start: Array, count: int) -> Array:
    again = np.resize(from_the_start, (count - len(rows), *rows.shape[1:]))
    return np.concatenate([rows, again], dtype=np.complex64)


def _drawn(draw: Callable[..., Any], scale: float, shape: tuple[int, ...], block: Block) -> Array:
    channels = checks.channel_array("channels", draw(block.size, block.generator(0)))
    if channels.shape != (block.size, *shape):
        raise InputError(f"asked for {block.size} channels, the function gave {channels.shape}")
    return (channels * scale).astype(np.complex64)
