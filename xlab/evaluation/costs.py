"""What a model costs: operations, time and bytes."""

import copy
import time
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
import torch

from xlab.channels.cdl import cdl_channel
from xlab.channels.hybrid import hybrid_channel
from xlab.channels.noise import observe
from xlab.compression.pruning import kernels
from xlab.models.catalogue import ESTIMATORS
from xlab.models.model import Model, skeleton


@lru_cache(32)
def _uses(name: str, antennas: int) -> list[float]:
    """How often each layer applies each of its weights to one input."""
    network: Any = copy.deepcopy(skeleton(name))
    uses = dict.fromkeys(kernels(network), 0.0)
    for key in uses:

        def count(layer: Any, inputs: Any, output: torch.Tensor, key: str = key) -> None:
            uses[key] += output.numel() / len(layer.weight)

        network.get_submodule(key.removesuffix(".weight")).register_forward_hook(count)
    if name in ESTIMATORS:
        network(torch.ones(1, antennas, dtype=torch.complex64))
    else:
        network(torch.from_numpy(network.features(cdl_channel("A", 1, seed=0))))
    return list(uses.values())


def operations(model: Model, antennas: int = 256) -> int:
    """Multiply-adds in the kernels that are left, for one input (equations 17 to 19)."""
    kept = [layer.sum() for layer in model.kept_by_layer()]
    return int(np.dot(kept, _uses(model.name, antennas)))


def best_time(work: Callable[[], Any], repeats: int = 3) -> float:
    """The shortest of a few runs [s], after one to warm up."""
    times = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times[1:])


def seconds_each(model: Any, count: int, antennas: int = 256) -> float:
    """Measured time for one input, in a batch of `count`, through the model's public call."""
    if model.name in ESTIMATORS:
        y = observe(hybrid_channel(count, antennas, seed=0), 10, seed=1)
        return best_time(lambda: model(y, 0.1)) / count
    csi = cdl_channel("A", count, seed=0)
    return best_time(lambda: model(csi)) / count


def ideal_bytes(model: Model) -> float:
    """The size that equation 16 implies: b bits for each weight left, and nothing else."""
    every = model.packed.keep.size + model.packed.side.size
    return every * (1 - model.kappa) * (model.bits or 32) / 8


def size_text(size: float) -> str:
    """Bytes, in decimal units."""
    return f"{size / 1e6:.2f} MB" if size >= 1e6 else f"{size / 1e3:.1f} kB"
