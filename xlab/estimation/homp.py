"""HOMP (Wei and Dai, 2022): far paths by OMP on plane waves, then near ones on the polar grid."""

from typing import Any

import numpy as np

from xlab.channels.hybrid import Scenario
from xlab.channels.system import System
from xlab.checks import Array
from xlab.estimation.base import Estimator
from xlab.estimation.metrics import energy
from xlab.estimation.pursuit import dictionary, pursue

BETA = 2.5
"""Sets how alike neighbouring rings are."""
FAR_ATOMS, MOST_ATOMS = 2, 256
"""The most atoms for each far path, and in all."""
THRESHOLD = {-10: 8.0, 0: 6.0, 10: 5.8, 20: 4.0, 30: 0.2}
"""The least energy, in σ², that an atom must explain at each SNR [dB]; tuned at M = 256."""
GROWTH = 0.25
"""Longer arrays have more rings, and the threshold grows as this power of M; tuned at M = 1024."""


class HOMP(Estimator):
    """Given L, L0 and the nearest distance. It takes each subcarrier by itself.

    A path falls between grid points, so it takes several atoms, and more of them the less noise
    there is. The published algorithm fixes their number; stopping at a threshold does better.
    """

    def __init__(self, **given: Any) -> None:
        self.scenario = Scenario(**given)
        self.system = self.scenario.system

    def denoise(self, y: Array, noise_var: float) -> Array:
        system = self.system or System(y.shape[1], self.scenario.wavelength)
        rows, block = y.reshape(-1, 1, y.shape[-1]), max(1, 2**13 // system.elements)
        parts = [self._pursue(rows[i : i + block], system) for i in range(0, len(rows), block)]
        return np.concatenate(parts).reshape(len(y), *system.channel_shape)

    def _pursue(self, y: Array, system: System) -> Array:
        given, samples = self.scenario, system.measurements
        # Behind a combiner, atoms that only fit the noise are errors in what was not measured.
        most = min(MOST_ATOMS, system.elements if samples >= system.elements else -(-samples // 3))
        all_far = given.far_paths == given.paths
        far_first = most if all_far else min(FAR_ATOMS * given.far_paths, most // 2)
        snr_db = 10 * np.log10(np.maximum(energy(y[:, 0]) / samples - 1, 0.1))
        least = np.interp(snr_db, list(THRESHOLD), list(THRESHOLD.values()))
        least *= np.log(system.elements + 4) / np.log(260)  # as the largest of M noise peaks grows
        least *= max(1, system.elements / 256) ** GROWTH
        atoms = dictionary(system, given.distance[0], BETA, oversample=1)
        return pursue(y, atoms, least, most, far_first)[0]
