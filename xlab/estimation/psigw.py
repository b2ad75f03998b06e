"""P-SIGW (Cui and Dai, 2022): P-SOMP's atoms, moved off the grid by gradient descent.

Each path has a direction, a distance and a free gain on each subcarrier. The gains are always
those of least squares, so the misfit depends on the directions and distances alone. These descend
in turn, each with Armijo's backtracking, and paths that become weak are dropped.
"""

from typing import NamedTuple

import numpy as np

from xlab.channels.polar import ring_step
from xlab.channels.system import INVERSE_DISTANCE, System, U
from xlab.checks import Array
from xlab.estimation.psomp import PSOMP, noise_peak

ROUNDS = 40
SETTLED = 0.2
"""Descent ends once a round explains less than this many σ²."""


class _Fit(NamedTuple):
    geometry: Array
    waves: Array
    """paths × antennas."""
    gains: Array
    """subcarriers × paths."""
    needed: Array
    """How much the misfit would grow without each path."""
    residual: Array
    misfit: float


def _fit(y: Array, system: System, geometry: Array) -> _Fit:
    waves = system.responses(geometry)[:, 0]
    measured = system.combine(waves)
    gram = measured @ measured.conj().T
    inverse = np.linalg.inv(gram + 1e-5 * np.diag(gram.diagonal()))
    gains = y @ measured.conj().T @ inverse
    needed = np.square(np.abs(gains)).sum(0) / inverse.diagonal().real
    residual = y - gains @ measured
    return _Fit(geometry, waves, gains, needed, residual, float(np.vdot(residual, residual).real))


def _descend(
    y: Array, system: System, fit: _Fit, column: int, stride: float, passed: float
) -> _Fit:
    """One step of one column of the geometry, of which the longest move is at most `stride`."""
    slopes = system.phase_slopes(fit.geometry, np.float32)[:, system.visible.index(column), 0]
    pull = fit.gains.T @ system.spread(fit.residual).conj()  # paths × antennas
    downhill = -2 * (pull * fit.waves * slopes).imag.sum(1)
    # Each path's step is divided by its power, or the strongest would set the pace for all.
    step = downhill / (np.square(np.abs(fit.gains)).sum(0) + 1e-12)
    curvature = 2 * np.var(slopes) * system.elements * passed  # of the misfit
    step /= max(curvature, np.abs(step).max() / stride, 1e-30)
    for _ in range(6):
        moved = fit.geometry.copy()
        moved[:, column] += step
        moved[:, INVERSE_DISTANCE] = np.maximum(moved[:, INVERSE_DISTANCE], 0)
        trial = _fit(y, system, moved)
        if trial.misfit < fit.misfit - 0.1 * downhill @ (moved - fit.geometry)[:, column]:
            return trial
        step /= 2
    return fit


def _passed(system: System) -> float:
    """The share of a wave's energy that the combiner passes, on average."""
    combiner = system.combiner
    return 1.0 if combiner is None else float(np.vdot(combiner, combiner).real) / system.elements


class PSIGW(PSOMP):
    """Given L and the nearest distance. It starts from at most 2L atoms, as published."""

    def fit(self, y: Array, system: System) -> Array:
        estimate, grid, cells = self.on_grid(y, system, 2 * self.scenario.paths)
        for row, chosen in enumerate(cells):
            if chosen:
                estimate[row] = _refined(y[row], grid.system, grid.geometry(*np.transpose(chosen)))
        return estimate


def _refined(y: Array, system: System, geometry: Array) -> Array:
    strides = {U: 1 / (system.elements * system.spacing), INVERSE_DISTANCE: ring_step(system, 4)}
    fit, least = _fit(y, system, geometry), noise_peak(len(y), system.elements)
    passed = _passed(system)
    for _ in range(ROUNDS):
        before = fit.misfit
        for column, stride in strides.items():
            fit = _descend(y, system, fit, column, stride, passed)
        if len(fit.needed) > 1 and fit.needed.min() < least:
            fit = _fit(y, system, np.delete(fit.geometry, fit.needed.argmin(), 0))
        elif before - fit.misfit < SETTLED:
            break
    return fit.gains @ fit.waves
