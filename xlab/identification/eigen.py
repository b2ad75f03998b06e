"""CSI as the identifiers take it, and its eigen features (equations 4 and 5 of the EMEV paper)."""

from typing import Any

import numpy as np

from xlab import checks
from xlab.checks import Array, InputError

SHAPE = (13, 4, 64)
"""Resource blocks, terminal ports, base-station ports."""


def csi_array(value: Any) -> Array:
    """One sample or a stack of them, checked."""
    csi = checks.finite_array("the CSI", value)
    if csi.shape[-3:] != SHAPE:
        raise InputError(
            "the CSI must be samples × 13 resource blocks × 4 terminal ports × 64 base-station "
            f"ports; got shape {csi.shape}"
        )
    return csi


def unit_power(csi: Array) -> Array:
    """Each sample scaled to unit mean power, in single precision."""
    parts = np.ascontiguousarray(csi, np.result_type(csi.dtype, np.complex64))
    parts = parts.view(parts.real.dtype).reshape(len(csi), -1)
    peak = np.maximum(parts.max(1), -parts.min(1))[:, None]
    if not peak.all():
        raise InputError("a sample of the CSI is all zeros; expected a channel with some power")
    parts = (parts / peak).astype(np.float32, copy=False)
    parts *= (np.vecdot(parts, parts)[:, None] * (2 / parts.shape[1])) ** -0.5
    return parts.view(np.complex64).reshape(csi.shape)


def gram(csi: Array) -> Array:
    """G = H·Hᴴ = U·S²·Uᴴ in each resource block, per base-station port."""
    return np.asarray(csi @ csi.conj().swapaxes(-1, -2) / csi.shape[-1])


def eigen(csi: Array) -> tuple[Array, Array]:
    """U and the singular values S, largest first, in each resource block.

    A singular vector's phase is arbitrary, so each column of U is turned to start with a real.
    """
    values, vectors = np.linalg.eigh(gram(csi))
    vectors = vectors * np.exp(-1j * np.angle(vectors[..., :1, :]))
    return vectors[..., ::-1], np.sqrt(np.maximum(values[..., ::-1], 0))


def real_parts(values: Array) -> Array:
    """Real and imaginary parts, on a new last axis."""
    return np.ascontiguousarray(values, np.complex64)[..., None].view(np.float32)
