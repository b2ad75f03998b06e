"""Orthogonal matching pursuit on the polar grid, which HOMP and P-SOMP share."""

from functools import lru_cache

import numpy as np

from xlab.channels.polar import PolarGrid, aperture
from xlab.channels.system import System
from xlab.checks import Array

MOST_CELLS = 2**18
"""Of rings × angles. On the longest arrays, the rings stop short of the nearest distance."""


class Dictionary:
    """Cui and Dai's atoms: plane waves, then rings at Z·cos²φ/1, Z·cos²φ/2, … down to `nearest`.

    Z = D²/(2λβ²), so a smaller β sets the rings closer. Every subcarrier has the carrier's atoms.
    """

    def __init__(self, system: System, nearest: float, beta: float, oversample: int) -> None:
        farthest_ring = aperture(system) ** 2 / (2 * system.wavelength * beta**2)
        most = MOST_CELLS // (system.elements * oversample)
        rings = np.arange(min(most, int(farthest_ring / nearest)) + 1)
        self.grid = grid = PolarGrid(system.at_carrier(), rings / farthest_ring, oversample)
        in_range = farthest_ring * (1 - grid.u**2) >= nearest * rings[:, None]
        self.weights = (in_range / grid.energies).astype(np.float32)

    def best(self, residual: Array, far_only: bool) -> tuple[Array, Array, Array]:
        """The ring and direction of each residual's best atom, and the energy that it explains.

        `residual` is channels × subcarriers × measurements.
        """
        overlap = self.grid.correlate(self.grid.system.spread(residual)[:, :, None])[:, :, 0]
        score = np.square(np.abs(overlap)).sum(1) * self.weights  # channels × rings × directions
        score = (score[:, :1] if far_only else score).reshape(len(score), -1)
        ring, direction = np.divmod(score.argmax(1), len(self.grid.u))
        return ring, direction, score.max(1)


dictionary = lru_cache(16)(Dictionary)


def pursue(
    y: Array, atoms: Dictionary, least: Array, most: int, far_first: int = 0
) -> tuple[Array, list[list[tuple[int, int]]]]:
    """The estimate of each channel, and the (ring, direction) of the atoms that it is made of.

    `y` is channels × subcarriers × measurements. A channel takes up to `most` atoms, for as long as
    each explains its energy in `least`. The first `far_first` turns offer only plane waves.
    """
    system, count = atoms.grid.system, len(y)
    combined = system.combiner is not None
    estimate = np.zeros((*y.shape[:2], system.elements), np.complex64)
    chosen: list[list[tuple[int, int]]] = [[] for _ in y]
    # Refitting all gains by least squares is a projection on an orthonormal basis of the measured
    # atoms. Behind a combiner, each vector carries along the channel that it measures.
    measured, whole = slice(y.shape[2]), slice(-system.elements, None)
    basis = np.zeros((count, most, y.shape[2] + (system.elements if combined else 0)), np.complex64)
    live, residual = np.arange(count), y.copy()
    for step in range(most):
        ring, direction, explained = atoms.best(residual, far_only=step < far_first)
        strong = explained > least[live]
        if not strong.all() and (step >= far_first or far_first >= most):
            if not strong.any():
                break
            live, residual = live[strong], residual[strong]
            ring, direction = ring[strong], direction[strong]
            basis[: len(live), :step] = basis[: len(strong), :step][strong]
            strong = strong[strong]
        new, known = atoms.grid.waves(ring, direction), basis[: len(live), :step]
        new = np.concatenate([system.combine(new), new], 1) if combined else new
        new -= (np.vecdot(known[..., measured], new[:, None, measured])[:, None] @ known)[:, 0]
        length = np.linalg.norm(new[:, measured], axis=1) + 1e-6
        new *= np.where(strong, 1 / length, 0)[:, None]
        basis[: len(live), step] = new
        gain = np.vecdot(new[:, None, measured], residual)[..., None]
        residual -= gain * new[:, None, measured]
        estimate[live] += gain * new[:, None, whole]
        for row in np.flatnonzero(strong):
            chosen[live[row]].append((ring[row], direction[row]))
    return estimate, chosen
