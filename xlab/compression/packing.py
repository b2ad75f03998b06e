"""A module's numbers after pruning and quantisation, and their form as a few flat arrays."""

import math
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from xlab.checks import Array
from xlab.compression import quantisation
from xlab.compression.pruning import as_real, flat, flat_kernels, keep_mask, kernels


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
        side = side_data(module).values()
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

    def to_arrays(self, deflate: bool = False) -> dict[str, Array]:
        """The deflated mask, the bit-packed codes and the side data, deflated too if asked."""
        values, side = self.values, np.concatenate([self.ranges.ravel(), self.side])
        if self.bits:
            digits = np.unpackbits(values.astype(">u2").view(np.uint8)).reshape(-1, 16)
            values = np.packbits(digits[:, 16 - self.bits :])
            side = _half(side)
        if deflate and side.dtype == np.float16:  # low bytes, then high ones, which are much alike
            side = _deflated(*side.astype("<f2").view(np.uint8).reshape(-1, 2).T)
        return {"mask": _deflated(np.packbits(self.keep)), "values": values, "side": side}


def pack(
    module: nn.Module,
    kappa: float = 0.0,
    bits: int | None = None,
    per_channel: bool = False,
    *,
    keep: Array | None = None,
    ranges: Array | None = None,
) -> Packed:
    """Prune a share κ of the kernel weights, and quantise the rest to b bits.

    The mask and the quantiser's ranges follow the paper's rules, unless they are given.
    """
    values, side = flat_kernels(module), flat(side_data(module).values())
    keep = keep_mask(values, kappa) if keep is None else keep
    no_ranges = np.zeros((0, 2), np.float32)
    if not (bits and values.size):
        return Packed(None, per_channel, keep, values.compress(keep), no_ranges, side)
    codes, used = [], []
    for _, span, rows in _layers(module, per_channel):
        layer = values[span].reshape(rows.stop - rows.start, -1)
        kept = keep[span].reshape(layer.shape)
        used.append(quantisation.ranges(layer, kept) if ranges is None else ranges[rows])
        codes.append(quantisation.quantise(layer, used[-1], bits).ravel())
    values, side = np.concatenate(codes), _half(side).astype(np.float32)
    return Packed(bits, per_channel, keep, values.compress(keep), np.concatenate(used), side)


def from_arrays(
    arrays: dict[str, Array], module: nn.Module, bits: int | None, per_channel: bool
) -> Packed:
    """The inverse of `Packed.to_arrays`. Raises ValueError if the arrays do not fit `module`."""
    shapes = [weight.shape for weight in kernels(module).values()]
    weights = sum(shape.numel() for shape in shapes)
    groups = sum(shape[0] if per_channel else 1 for shape in shapes) if bits else 0
    length = math.ceil(weights / 8)
    mask = _inflated(arrays["mask"], length)
    keep = np.unpackbits(mask, count=weights).view(bool)
    kept = int(np.count_nonzero(keep))
    values, side = arrays["values"], arrays["side"]
    numbers = 2 * groups + sum(value.numel() for value in side_data(module).values())
    if side.dtype == np.uint8:
        side = _inflated(side, 2 * numbers).reshape(2, -1).T.ravel().view("<f2")
    side = side.astype(np.float32)
    expected: tuple[Any, ...] = (
        length,
        (math.ceil(kept * bits / 8),) if bits else (kept,),
        np.uint8 if bits else np.float32,
        (numbers,),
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


def _deflated(*parts: Array) -> Array:
    """One zlib stream, with a Huffman code for each part."""
    stream, data = zlib.compressobj(strategy=zlib.Z_RLE), b""
    for part in parts:
        data += stream.compress(part.tobytes()) + stream.flush(zlib.Z_BLOCK)
    return np.frombuffer(data + stream.flush(), np.uint8)


def _inflated(stream: Array, length: int) -> Array:
    """Little more than the expected `length`, however much a stream holds."""
    return np.frombuffer(zlib.decompressobj().decompress(stream.tobytes(), length + 2), np.uint8)


def _layers(module: nn.Module, per_channel: bool) -> Iterator[tuple[Tensor, slice, slice]]:
    """Each kernel, with its place among all weights and among the quantiser's ranges."""
    start = row = 0
    for weight in kernels(module).values():
        rows = len(weight) if per_channel else 1
        yield weight, slice(start, start + weight.numel()), slice(row, row + rows)
        start, row = start + weight.numel(), row + rows


def side_data(module: nn.Module) -> dict[str, Tensor]:
    """Everything but the kernels and BN's count of batches, in order of name."""
    skip, state = kernels(module), dict([*module.named_parameters(), *module.named_buffers()])
    saved = state.keys() & module.state_dict().keys()
    return {
        name: as_real(state[name].detach())
        for name in sorted(saved)
        if name not in skip and not name.endswith("num_batches_tracked")
    }


def _half(values: Array) -> Array:
    """In half precision, unless that would lose whole numbers, such as a buffer of indices."""
    return values if np.abs(values).max(initial=0) > 2048 else values.astype(np.float16)
