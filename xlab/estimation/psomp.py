"""P-SOMP (Cui and Dai, 2022): OMP on the polar grid, with the same atoms on every subcarrier."""

from typing import Any

import numpy as np

from xlab.channels.hybrid import Scenario
from xlab.channels.polar import PolarGrid
from xlab.channels.system import System
from xlab.checks import Array
from xlab.estimation.base import Estimator
from xlab.estimation.pursuit import dictionary, pursue

BETA, OVERSAMPLE, NEAREST = 1.2, 2, 3.0
"""The published grid: its rings' spacing, 2M angles, and distances from 3 m."""
MOST_ATOMS = 128
CHANCE = 0.002
"""How often noise alone may pass for an atom in M beams; tuned on Cui and Dai's experiment."""


class PSOMP(Estimator):
    """Given the nearest distance.

    The published algorithm takes 2L atoms. This one goes on for as long as an atom explains more
    than noise would, which does better at every SNR.
    """

    def __init__(self, **given: Any) -> None:
        self.scenario = Scenario(**given)
        self.system = self.scenario.system
        self.nearest = min(NEAREST, self.scenario.distance[0])

    def denoise(self, y: Array, noise_var: float) -> Array:
        system = self.system or System(y.shape[1], self.scenario.wavelength)
        rows = y.reshape(len(y), system.subcarriers, -1)
        block = max(1, 2**12 // (system.subcarriers * system.elements))
        parts = [self.fit(rows[i : i + block], system) for i in range(0, len(rows), block)]
        return np.concatenate(parts).reshape(len(y), *system.channel_shape)

    def fit(self, y: Array, system: System) -> Array:
        """The estimate for channels × subcarriers × measurements."""
        return self.on_grid(y, system, MOST_ATOMS)[0]

    def on_grid(
        self, y: Array, system: System, most: int
    ) -> tuple[Array, PolarGrid, list[list[tuple[int, int]]]]:
        """The estimate from up to `most` atoms, the grid, and each channel's cells on it."""
        atoms = dictionary(system, self.nearest, BETA, OVERSAMPLE)
        least = np.full(len(y), noise_peak(system.subcarriers, system.elements))
        most = min(most, system.elements, -(-system.measurements // 3))
        estimate, cells = pursue(y, atoms, least, most)
        return estimate, atoms.grid, cells


class AngleSOMP(PSOMP):
    """The far-field method that Cui and Dai compare with: the same pursuit, on plane waves only."""

    def __init__(self, system: System | None = None) -> None:
        super().__init__(system=system)
        self.nearest = 1e9  # no ring lies beyond this


def noise_peak(subcarriers: int, antennas: int) -> float:
    """The energy, in σ², that noise on this many subcarriers seldom puts in any of M beams."""
    from scipy.special import gammainccinv

    return float(gammainccinv(subcarriers, CHANCE / antennas))
