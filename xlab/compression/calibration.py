"""Compressing a network with no training, by least squares on a few inputs.

Layer by layer, in the order in which they run, the weights are refitted so that the layer's output
on the *compressed* network's input is close to the original network's. Each layer thus also makes
up for the errors of those before it. `fitting` does that for one layer.
"""

import copy
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from xlab.checks import Array
from xlab.compression import quantisation
from xlab.compression.fitting import LayerFit, largest
from xlab.compression.packing import Packed, pack
from xlab.compression.pruning import as_real, kernels

Feed = Callable[[nn.Module, int], object]
"""Runs a network on so many lots of calibration inputs, the same ones at every call."""

MOST_PLACES, MOST_VALUES = 2**14, 2**25
"""A layer is fitted at no more places than this, nor on more numbers."""
PLACES_AN_INPUT, MOST_LOTS = 16, 50
"""A dense layer is applied once to a sample, so it needs more lots than a convolution does."""


def allocate(network: nn.Module, count: int) -> dict[str, int]:
    """Share `count` weights among the kernels, in proportion to the root of their sizes.

    Small layers, such as the first and the last, thus lose least. None gains weights.
    """
    weights = kernels(network)
    live = np.array([int(weight.count_nonzero()) for weight in weights.values()])
    # A kernel's k-th weight costs k/√size, and the cheapest are taken.
    costs = np.concatenate([np.arange(size) / np.sqrt(size) for size in live])
    taken = np.split(largest(-costs, min(count, len(costs))), np.cumsum(live)[:-1])
    return {name: int(mask.sum()) for name, mask in zip(weights, taken, strict=True)}


class Calibration:
    """Keeps `counts` weights of each kernel, at b bits. Run its `steps`, then take `packed`.

    Kernels that are in no plain convolution or dense layer are pruned by size and simply rounded.
    """

    def __init__(
        self, original: nn.Module, feed: Feed, counts: dict[str, int], bits: int | None = None
    ) -> None:
        # Both are copies, since hooks must not touch a network that others may be running.
        self.original, self.network = copy.deepcopy(original), copy.deepcopy(original)
        self.feed, self.counts, self.bits = feed, counts, bits
        self.keep: dict[str, Array] = {}
        self.ranges: dict[str, Array] = {}

    def steps(self) -> Iterator[float]:
        """Yield the share that is done after each layer."""
        weights, places = kernels(self.network), _places(self.network, self.feed)
        for name in weights.keys() - {_weight_of(path) for path in places}:
            rows = weights[name].flatten(1).float().numpy()
            self.keep[name] = largest(np.abs(rows), self.counts[name])
            self.ranges[name] = quantisation.ranges(rows, self.keep[name])
            weights[name].mul_(torch.from_numpy(self.keep[name]).view(weights[name].shape))
        for done, path in enumerate(places, 1):
            name, layer = _weight_of(path), self.network.get_submodule(path)
            width = weights[name][0].numel()
            most = min(MOST_PLACES, MOST_VALUES / width)
            lots = min(MOST_LOTS, math.ceil(min(most, PLACES_AN_INPUT * width) / places[path]))
            share = most / (lots * places[path])
            inputs = self._sampled(self.network, path, _patches, lots, share)
            outputs = self._sampled(self.original, path, _outputs, lots, share)
            fitted = _refit(layer, inputs, outputs, self.counts[name], self.bits)
            self.keep[name], self.ranges[name] = fitted
            yield done / len(places)

    def _sampled(
        self, network: nn.Module, path: str, view: Callable[..., Tensor], lots: int, share: float
    ) -> Tensor:
        """A `view` of what passes through a layer, at a fixed random share of its places."""
        parts, rng = [], np.random.default_rng(0)

        def collect(layer: nn.Module, inputs: tuple[Tensor], output: Tensor) -> None:
            rows = view(layer, inputs[0], output)
            parts.append(rows[torch.from_numpy(rng.random(len(rows)) < share)])

        with network.get_submodule(path).register_forward_hook(collect):
            self.feed(network, lots)
        return torch.cat(parts)

    def packed(self) -> Packed:
        """The result."""
        names = kernels(self.network)
        keep = np.concatenate([self.keep[name].ravel() for name in names])
        ranges = np.concatenate([self.ranges[name] for name in names]) if self.bits else None
        return pack(self.network, 0, self.bits, per_channel=True, keep=keep, ranges=ranges)


def _weight_of(path: str) -> str:
    """The name of a layer's kernel. The layer may be the whole network."""
    return f"{path}.weight" if path else "weight"


def _refit(
    layer: Any, inputs: Tensor, outputs: Tensor, count: int, bits: int | None
) -> tuple[Array, Any]:
    """Prune and round a layer in place. Returns its mask and its ranges."""
    if layer.bias is not None:  # the bias sees to the means
        mean_input, mean_output = inputs.mean(0), outputs.mean(0)
        inputs, outputs = inputs - mean_input, outputs - mean_output
    if inputs.is_complex():  # Re y = Re w·Re x − Im w·Im x, and Im y = Re w·Im x + Im w·Re x
        inputs = torch.cat([inputs.conj(), 1j * inputs.conj()]).resolve_conj()
        inputs, outputs = as_real(inputs).flatten(1), torch.cat([outputs.real, outputs.imag])
    weight = as_real(layer.weight)
    fit = LayerFit(*(part.float().numpy() for part in (weight.flatten(1), inputs, outputs)))
    fit.prune(count)
    ranges = fit.round(bits) if bits else None
    weight.copy_(torch.from_numpy(fit.weights).view(weight.shape))
    if layer.bias is not None:
        layer.bias.copy_(mean_output - layer.weight.flatten(1) @ mean_input)
    return fit.keep, ranges


def _places(network: nn.Module, feed: Feed) -> dict[str, int]:
    """The layers that can be refitted, as they run, and at how many places each is applied."""
    weights, places = kernels(network), dict[str, int]()
    paths = {
        layer: path
        for path, layer in network.named_modules()
        if type(layer) in (nn.Linear, nn.Conv1d, nn.Conv2d, nn.Conv3d)
        and getattr(layer, "groups", 1) == 1
        and _weight_of(path) in weights
    }

    def count(layer: Any, _: Any, output: Tensor) -> None:
        places[paths[layer]] = places.get(paths[layer], 0) + output.numel() // len(layer.weight)

    hooks = [layer.register_forward_hook(count) for layer in paths]
    feed(network, 1)
    for hook in hooks:
        hook.remove()
    return places


def _patches(layer: Any, maps: Tensor, _: Tensor) -> Tensor:
    """places × the inputs under the kernel, in the order of the kernel's weights."""
    if isinstance(layer, nn.Linear):
        return maps.reshape(-1, layer.in_features)
    axes = len(layer.kernel_size)
    mode = "constant" if layer.padding_mode == "zeros" else layer.padding_mode
    maps = maps.reshape(-1, *maps.shape[-1 - axes :])
    maps = nn.functional.pad(maps, layer._reversed_padding_repeated_twice, mode)
    for axis in range(axes):
        size, gap = layer.kernel_size[axis], layer.dilation[axis]
        maps = maps.unfold(2 + axis, gap * (size - 1) + 1, layer.stride[axis])[..., ::gap]
    # samples, channels, places..., taps... → samples, places..., channels, taps...
    return maps.movedim(1, 1 + axes).reshape(-1, layer.weight[0].numel())


def _outputs(layer: Any, _: Tensor, maps: Tensor) -> Tensor:
    """places × the layer's outputs."""
    return maps.movedim(1 - layer.weight.ndim, -1).reshape(-1, len(layer.weight))
