"""A module's numbers after pruning and quantisation, and their form as a few flat arrays."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from xlab.checks import Array
from xlab.compression import quantisation
from xlab.compression.pruning import flat_kernels, keep_mask, kernels


@dataclass(frozen=True)
class Packed:
    """Exactly what a model file holds. Every model runs on weights that `restore` wrote."""

    bits: int | None
    """b; None leaves the kept weights in float32."""
    per_channel: bool
    keep: Array
    """For each kernel weight, whether it survived pruning."""
    values: Array
    """The kept weights, or their codes."""
    ranges: Array
    """The quantiser's (min, max) for each layer, or for each output channel."""
    side: Array
    """Biases and BN."""

    def restore(self, module: nn.Module) -> None:
        """Write these numbers into a module of the same architecture."""
        values = np.zeros(self.keep.size, self.values.dtype)
        np.place(values, self.keep, self.values)
        side = _side(module)
        with torch.no_grad():
            for weight, span, rows in _layers(module, self.per_channel):
                layer = values[span].reshape(rows.stop - rows.start, -1)
                if self.bits:
                    layer = quantisation.dequantise(layer, self.ranges[rows], self.bits)
                    layer *= self.keep[span].reshape(layer.shape)
                weight.copy_(torch.from_numpy(layer).view(weight.shape))
            parts = torch.from_numpy(self.side).split([value.numel() for value in side])
            for value, part in zip(side, parts, strict=True):
                value.copy_(part.view(value.shape))

    def to_arrays(self) -> dict[str, Array]:
        """The deflated mask, the bit-packed codes and the side data."""
        deflate = zlib.compressobj(strategy=zlib.Z_RLE)
        mask = deflate.compress(np.packbits(self.keep).tobytes()) + deflate.flush()
        values, side = self.values, np.concatenate([self.ranges.ravel(), self.side])
        if self.bits:
            digits = np.unpackbits(values.astype(">u2").view(np.uint8)).reshape(-1, 16)
            values = np.packbits(digits[:, 16 - self.bits :])
            side = _half(side)
        return {"mask": np.frombuffer(mask, np.uint8), "values": values, "side": side}


def pack(
    module: nn.Module, kappa: float = 0.0, bits: int | None = None, per_channel: bool = False
) -> Packed:
    """Prune a share κ of the kernel weights, and quantise the rest to b bits."""
    values = flat_kernels(module)
    keep = keep_mask(values, kappa)
    side = torch.cat([torch.zeros(0), *(v.flatten().cpu() for v in _side(module))]).numpy()
    ranges = [np.zeros((0, 2), np.float32)]
    if bits:
        codes = []
        for _, span, rows in _layers(module, per_channel):
            layer = values[span].reshape(rows.stop - rows.start, -1)
            ranges.append(quantisation.ranges(layer, keep[span].reshape(layer.shape)))
            codes.append(quantisation.quantise(layer, ranges[-1], bits).ravel())
        values, side = np.concatenate(codes), _half(side).astype(np.float32)
    return Packed(bits, per_channel, keep, values.compress(keep), np.concatenate(ranges), side)


def from_arrays(
    arrays: dict[str, Array], module: nn.Module, bits: int | None, per_channel: bool
) -> Packed:
    """The inverse of `Packed.to_arrays`. Raises ValueError if the arrays do not fit `module`."""
    *_, (_, span, rows) = _layers(module, per_channel)
    length = -(-span.stop // 8)
    mask = zlib.decompressobj().decompress(arrays["mask"].tobytes(), length + 1)
    keep = np.unpackbits(np.frombuffer(mask, np.uint8), count=span.stop).view(bool)
    kept, groups = int(np.count_nonzero(keep)), rows.stop if bits else 0
    values, side = arrays["values"], arrays["side"].astype(np.float32)
    expected: tuple[Any, ...] = (
        length,
        (-(-kept * bits // 8),) if bits else (kept,),
        np.uint8 if bits else np.float32,
        (2 * groups + sum(value.numel() for value in _side(module)),),
    )
    if (len(mask), values.shape, values.dtype, side.shape) != expected:
        raise ValueError("its arrays do not fit its network")
    if not (np.isfinite(values).all() and np.isfinite(side).all()):
        raise ValueError("it holds NaN or infinite weights")
    if bits:
        digits = np.zeros((kept, 16), np.uint8)
        digits[:, 16 - bits :] = np.unpackbits(values, count=kept * bits).reshape(-1, bits)
        values = np.packbits(digits).view(">u2").astype(np.uint16)
    ranges = side[: 2 * groups].reshape(-1, 2)
    return Packed(bits, per_channel, keep, values, ranges, side[2 * groups :])


def _layers(module: nn.Module, per_channel: bool) -> Iterator[tuple[Tensor, slice, slice]]:
    """Each kernel, with its place among all weights and among the quantiser's ranges."""
    start = row = 0
    for weight in kernels(module).values():
        rows = len(weight) if per_channel else 1
        yield weight, slice(start, start + weight.numel()), slice(row, row + rows)
        start, row = start + weight.numel(), row + rows


def _side(module: nn.Module) -> list[Tensor]:
    """Everything but the kernels, in order of name."""
    skip = kernels(module)
    state = sorted([*module.named_parameters(), *module.named_buffers()])
    return [v.detach() for name, v in state if name not in skip and v.is_floating_point()]


def _half(values: Array) -> Array:
    """In half precision, unless that would overflow."""
    return values if np.abs(values).max(initial=0) > 6e4 else values.astype(np.float16)
