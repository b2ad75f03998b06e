"""HOMP (Wei and Dai): far paths by OMP on the DFT dictionary, then near ones on the polar grid."""

from functools import lru_cache
from typing import Any

import numpy as np

from xlab.channels.geometry import aperture, steering
from xlab.channels.hybrid import Scenario
from xlab.checks import Array
from xlab.estimation.base import Estimator
from xlab.estimation.metrics import energy

BETA = 2.5
"""Sets how alike neighbouring rings are."""
MOST_RINGS = 12
FAR_ATOMS, MOST_ATOMS = 2, 256
"""The most atoms for each far path, and in all."""
THRESHOLD = {-10: 8.0, 0: 6.0, 10: 5.8, 20: 4.0, 30: 0.2}
"""The least energy, in σ², that an atom must explain at each SNR [dB]; tuned at M = 256."""


@lru_cache(3)
def polar_dictionary(antennas: int, wavelength: float, nearest: float) -> Array:
    """Unit-norm atoms × antennas: the M far ones, then rings at Z/k down to `nearest`."""
    sine = -1 + 2 * np.arange(antennas) / antennas
    reach = aperture(antennas, wavelength) ** 2 * (1 - sine**2) / (2 * wavelength * BETA**2)
    rings = min(MOST_RINGS, 2**25 // antennas**2 - 1)
    ring, angle = np.nonzero(reach >= nearest * np.arange(rings + 1)[:, None])
    inverse = ring / np.maximum(reach[angle], 1e-30)
    return steering(antennas, sine[angle], inverse, wavelength) / np.float32(antennas**0.5)


class HOMP(Estimator):
    """Told L, L0 and the nearest distance.

    A path falls between grid points, so it takes several atoms, and more of them the less noise
    there is. The published algorithm fixes their number; stopping at a threshold does better.
    """

    def __init__(self, **told: Any) -> None:
        self.scenario = Scenario(**told)

    def denoise(self, y: Array, noise_var: float) -> Array:
        block = max(1, 2**15 // y.shape[1])
        return np.concatenate([self._pursue(y[i : i + block]) for i in range(0, len(y), block)])

    def _pursue(self, y: Array) -> Array:
        told, (count, antennas) = self.scenario, y.shape
        atoms = polar_dictionary(antennas, told.wavelength, told.distance[0])
        steps = min(antennas, MOST_ATOMS)
        all_far = told.far_paths == told.paths
        far_steps = steps if all_far else min(FAR_ATOMS * told.far_paths, steps // 2)
        snr_db = 10 * np.log10(np.maximum(energy(y) / antennas - 1, 0.1))
        least = np.interp(snr_db, list(THRESHOLD), list(THRESHOLD.values()))
        least *= np.log(antennas + 4) / np.log(260)  # as the largest of M noise peaks grows
        residual, live = y.copy(), np.arange(count)
        basis = np.zeros((count, steps, antennas), np.complex64)  # orthonormal: the joint LS refit
        for step in range(steps):
            candidates = atoms[:antennas] if step < far_steps else atoms
            score = np.abs(residual[live].conj() @ candidates.T)
            strong = score.max(1) ** 2 > least[live]
            rows, new = live[strong], atoms[score.argmax(1)[strong]]
            if all_far or step >= far_steps:
                live = rows
            if not len(live):
                break
            known = basis[rows, :step]
            new -= (np.vecdot(known, new[:, None])[:, None] @ known)[:, 0]
            basis[rows, step] = new = new / (np.linalg.norm(new, axis=1, keepdims=True) + 1e-6)
            residual[rows] -= new * np.vecdot(new, residual[rows])[:, None]
        return np.asarray(y - residual)
