"""A trained network: it runs, it says where it came from, and it saves as one file."""

import copy
from functools import cache, cached_property
from typing import Any

import numpy as np
import torch
from torch import nn

from xlab.checks import Array
from xlab.compression.packing import Packed
from xlab.compression.pruning import kernels
from xlab.compression.quantisation import dequantise
from xlab.estimation.base import Estimator
from xlab.models.catalogue import NETWORKS
from xlab.storage import modelfile
from xlab.storage.files import PathLike, replacing

SPARSE_FROM = 0.35
"""Below this κ, dense torch is faster than the sparse kernel."""


def new_network(name: str, seed: int) -> nn.Module:
    """A network with random weights. torch's global random state is left as it was."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        network: nn.Module = NETWORKS[name].build()
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d | nn.Conv3d):
            last = torch.channels_last if isinstance(layer, nn.Conv2d) else torch.channels_last_3d
            layer.to(memory_format=last)  # type: ignore[call-overload]
    return network


@cache
def skeleton(name: str) -> nn.Module:
    """A shared network to copy or measure, never to change."""
    return new_network(name, 0).eval().requires_grad_(False)


class Model:
    """An architecture from the catalogue, its numbers, and a record of their origin."""

    def __init__(self, name: str, packed: Packed, record: dict[str, Any]) -> None:
        self.name, self.packed, self.record = name, packed, record

    @cached_property
    def network(self) -> nn.Module:
        """The dense torch module, with zeros for the pruned weights. Copy it to change it."""
        network = copy.deepcopy(skeleton(self.name))
        self.packed.restore(network)
        return network

    @property
    def kappa(self) -> float:
        """The share of kernel weights that are pruned."""
        return 1 - self.packed.values.size / self.packed.keep.size

    @property
    def bits(self) -> int | None:
        """b; None for float32."""
        return self.packed.bits

    @property
    def parameters(self) -> int:
        """Weights left, biases and BN with its statistics, as both papers count them."""
        return self.packed.values.size + self.packed.side.size

    def kept_by_layer(self) -> list[Array]:
        """Each kernel's mask, outputs × everything else."""
        weights = list(kernels(skeleton(self.name)).values())
        masks = np.split(self.packed.keep, np.cumsum([weight.numel() for weight in weights])[:-1])
        return [mask.reshape(len(w), -1) for mask, w in zip(masks, weights, strict=True)]

    def levels(self, layer: int) -> Array:
        """The values that a kernel's weights can take; with a range per channel, its first's."""
        assert self.bits
        rows = [len(kept) if self.packed.per_channel else 1 for kept in self.kept_by_layer()]
        ranges = self.packed.ranges[[sum(rows[:layer])]]
        return dequantise(np.arange(2**self.bits), ranges, self.bits)[0]

    @cached_property
    def file_bytes(self) -> bytes:
        """What `save` writes."""
        description = {
            "network": self.name,
            "bits": self.bits,
            "per_channel": self.packed.per_channel,
            "record": self.record,
        }
        return modelfile.encode(self.packed.to_arrays(), description)

    def save(self, path: PathLike) -> None:
        """Write the model file; `xlab.load` gives back a model with exactly the same outputs."""
        with replacing(path) as scratch:
            scratch.write_bytes(self.file_bytes)

    def __reduce__(self) -> tuple[Any, ...]:
        """Send an executor's workers the numbers alone, without the caches."""
        return type(self), (self.name, self.packed, self.record)

    def __repr__(self) -> str:
        start = f", from {self.record['from']}" if "from" in self.record else ""
        return f"<{self.name}: κ = {self.kappa:.3g}, b = {self.bits or 'float'}{start}>"


class NetworkEstimator(Model, Estimator):
    """A model that is called as `(y, noise_var) -> estimate`."""

    @cached_property
    def _fastest(self) -> nn.Module:
        if self.kappa < SPARSE_FROM:
            return self.network
        from xlab.compression.sparse import accelerate  # numba loads only if it is needed

        return accelerate(self.network)

    def denoise(self, y: Array, noise_var: float) -> Array:
        network = self._fastest
        # Dense feature maps should stay in the cache; the sparse kernel sees to that itself.
        block = max(1, 2**13 // y.shape[1]) if network is self.network else len(y)
        with torch.inference_mode():
            parts = [network(torch.from_numpy(y[i : i + block])) for i in range(0, len(y), block)]
        return np.concatenate([part.numpy() for part in parts])
