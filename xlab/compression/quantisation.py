"""Uniform affine quantisation (equations 12 to 15 of the XLCNet paper).

The paper gives each layer one range. A range for each output channel (Krishnamoorthi, 2018)
costs four bytes a channel and stops one large kernel from coarsening the rest.
"""

import numpy as np

from xlab.checks import Array


def ranges(weights: Array, keep: Array) -> Array:
    """min(W) and max(W) over the kept weights of each row, rows × 2; zeros for an empty row.

    They are rounded outwards to half precision, in which the file stores them.
    """
    away = ~keep * np.float32(1e38)  # np.where is slow on so irregular a mask
    exact = np.stack([(weights + away).min(1), (weights - away).max(1)], 1)
    exact[~keep.any(1)] = 0
    if np.abs(exact).max() > 6e4:
        return exact
    rounded = exact.astype(np.float16)
    outwards = np.array([-np.inf, np.inf], np.float16)
    inside = (exact - rounded) * np.sign(outwards) > 0
    return np.where(inside, np.nextafter(rounded, outwards), rounded).astype(np.float32)


def scale_and_zero(ranges: Array, bits: int) -> tuple[Array, Array]:
    """S and Z of equations 14 and 15, as columns.

    Z may lie outside the codes: only differences from it are used. A constant row has no range,
    so its one value becomes the step.
    """
    low, high = ranges[:, :1].astype(np.float64), ranges[:, 1:].astype(np.float64)
    scale = np.where(high > low, (high - low) / (2**bits - 1), np.where(low, np.abs(low), 1))
    return scale.astype(np.float32), -np.rint(low / scale).astype(np.float32)


def quantise(weights: Array, ranges: Array, bits: int) -> Array:
    """Equation 12: a code from 0 to 2^b − 1 for each weight."""
    scale, zero = scale_and_zero(ranges, bits)
    return np.asarray(np.clip(np.rint(weights / scale) + zero, 0, 2**bits - 1), np.uint16)


def dequantise(codes: Array, ranges: Array, bits: int) -> Array:
    """S·(code − Z): the weight that each code stands for."""
    scale, zero = scale_and_zero(ranges, bits)
    return np.asarray(scale * (codes - zero), np.float32)
