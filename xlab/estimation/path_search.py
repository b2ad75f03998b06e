"""NOMP's search for paths in one observation, in plain NumPy, on any system.

Amplitudes are in units of σ. `newton.py` is a compiled version for the default system.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import scipy.fft

from xlab.channels.polar import PolarGrid, aperture, ring_step
from xlab.channels.system import DELAY, INVERSE_DISTANCE, System, U, V
from xlab.checks import Array

RING_PHASE = 2.4
"""Between neighbouring rings, in radians at the array's ends."""
USUAL_NEAREST = 900
"""On a line, the usual search comes this near, in wavelengths: 9 m at 30 GHz."""
MOST_PATHS = 32
MOST_CELLS = 2**20
"""Of rings × antennas × subcarriers."""
PATIENCE = 4
"""The search ends after this many paths in a row that made the fit no more convincing."""
RICH_PRICE = 3.0
"""A path costs this much more in a fit that leaves more than noise, where it is easily false."""
GRID_SHARE = 0.85
"""The grid shows about this share of a path's energy, or more."""
MOST_STEPS = 6
SETTLED = 10.0
"""The last refinement ends with a step that explains less than this many σ²."""


@dataclass(frozen=True)
class Search:
    """Where to look for paths: at the usual distances, or (`wide`) an aperture away or nearer."""

    system: System
    wide: bool

    @cached_property
    def curvatures(self) -> Array:
        """cos²φ/r of each ring [1/m].

        Where there would be too many, the usual search ends early and the wide one's rings spread.
        """
        system = self.system
        size, usual = aperture(system), USUAL_NEAREST * system.wavelength
        nearest = min(size, usual) if self.wide or system.grid[0] > 1 else max(1.7 * size, usual)
        step = ring_step(system, RING_PHASE)
        needed = round(1 / nearest / step) + 1
        rings = min(needed, MOST_CELLS // (system.elements * system.subcarriers))
        spread = (needed - rings) * np.linspace(0, 1, rings) ** 2 if self.wide else 0
        curvatures = step * (np.arange(rings) + spread)
        if self.wide and system.grid[0] == 1 and rings > 100:
            # A source inside a long array's aperture matches a chirp on a short stretch at best.
            return np.append(curvatures, np.geomspace(1, 8, 30)[1:] * curvatures[-1])
        return curvatures

    @cached_property
    def grid(self) -> PolarGrid:
        """Its directions are finer where each subcarrier has to read a different one."""
        split_in_beams = self.system.bandwidth / self.system.carrier * max(self.system.grid)
        return PolarGrid(self.system, self.curvatures, 4 if split_in_beams > 1 else 2)

    @property
    def greatest_inverse_distance(self) -> float:
        """A fit may bring a path nearer than the rings, above all one that comes from the side."""
        return (8 if self.wide else 1.5) / aperture(self.system)

    @cached_property
    def threshold(self) -> float:
        """About the highest peak that pure noise has on the grid, in σ²."""
        cells = len(self.curvatures) * self.system.elements * self.system.subcarriers
        return float(np.log(cells)) + 1.0

    @property
    def price(self) -> float:
        """What a path must explain, in σ². Each free parameter climbs a noise peak further.

        The constants are tuned, so that noise passes for a path in a few channels in a hundred.
        """
        return self.threshold + 2 * len(self.system.visible) - 1.5

    @property
    def most_paths(self) -> int:
        """With four numbers to fit for each, more paths would mostly fit the noise."""
        return min(MOST_PATHS, max(1, min(self.system.elements, self.system.measurements) // 4))

    @cached_property
    def strides(self) -> Array:
        """How far each visible parameter can move before a wave no longer resembles itself."""
        system = self.system
        rows, columns = system.grid
        stride = {
            U: 1 / (columns * system.spacing),
            V: 1 / (rows * system.spacing),
            INVERSE_DISTANCE: ring_step(system, 2 * np.pi),
            DELAY: 1 / (system.bandwidth or 1),
        }
        return np.array([stride[column] for column in system.visible])


search_for = lru_cache(32)(Search)


class Fit:
    """Some paths, with the gains that explain y best. They follow those of `earlier`, if any."""

    def __init__(
        self, y: Array, system: System, geometry: Array, earlier: "Fit | None" = None
    ) -> None:
        self.y, self.geometry = y, geometry
        self.waves: Array = system.responses(geometry)  # paths × subcarriers × antennas
        self.measured: Array = system.combine(self.waves).reshape(len(geometry), y.size)
        if earlier:
            self.geometry = np.concatenate([earlier.geometry, geometry])
            self.waves = np.concatenate([earlier.waves, self.waves])
            self.measured = np.concatenate([earlier.measured, self.measured])
        conjugate = self.measured.conj()
        gram = conjugate @ self.measured.T
        gram.flat[:: len(gram) + 1] *= 1 + 1e-5  # two paths may meet
        self.gains = np.linalg.solve(gram, conjugate @ y.ravel())
        self.residual = y - (self.gains @ self.measured).reshape(y.shape)
        self.misfit = float(np.vdot(self.residual, self.residual).real)


def detect(residual: Array, search: Search) -> Array | None:
    """The geometry of the grid's wave that explains most of the residual, unless that is little."""
    system, grid, subcarriers = search.system, search.grid, search.system.subcarriers
    overlap = grid.correlate(system.spread(residual)).reshape(subcarriers, -1)
    energies, least = grid.energies.ravel(), GRID_SHARE * search.price
    # No delay can do better than bring all subcarriers into phase, which rules out most cells.
    at_best = np.abs(overlap).sum(0) ** 2 / energies
    cells = np.flatnonzero(at_best >= max(least, at_best.max() / subcarriers))
    # A delay turns the phase evenly over the band, so an FFT tries them all.
    delays = 2 * subcarriers
    delayed = scipy.fft.ifft(overlap[:, cells], delays, axis=0, norm="forward")
    explained = np.abs(delayed) ** 2 / energies[cells]
    if explained.max(initial=0) < least:
        return None
    delay, cell = divmod(explained.argmax(), len(cells))
    geometry = grid.geometry(*np.divmod(cells[[cell]], len(grid.u)))
    if subcarriers > 1:
        geometry[:, DELAY] = delay / delays * subcarriers / system.bandwidth
    return _allowed(geometry, search)


def _allowed(geometry: Array, search: Search) -> Array:
    """With distances in range, and directions that passed one end brought in at the other."""
    inverse, direction = geometry[:, INVERSE_DISTANCE], geometry[:, : V + 1]
    np.clip(inverse, 0, search.greatest_inverse_distance, out=inverse)
    if np.abs(direction).max() > 1:
        if search.system.spacing >= 0.5:  # directions 1/spacing apart are one plane wave
            direction -= np.trunc(direction) / search.system.spacing
        np.clip(direction, -1, 1, out=direction)
    return geometry


def _derivatives(fit: Fit, search: Search) -> Array:
    """Those of A·h by one stride of each path's geometry: paths × visible parameters × samples."""
    system, paths = search.system, len(fit.geometry)
    by_place = system.combine(fit.waves[:, None] * system.phase_slopes(fit.geometry, np.float32))
    slopes = by_place.reshape(paths, -1, fit.y.size)
    if DELAY in system.visible:  # it turns all antennas alike, so the combiner changes nothing
        turn = system.delay_slopes.astype(np.float32).repeat(system.measurements)
        slopes = np.concatenate([slopes, fit.measured[:, None] * turn], 1)
    return slopes * (1j * fit.gains[:, None] * search.strides).astype(np.complex64)[..., None]


def refine(fit: Fit, search: Search, roughly: bool) -> Fit:
    """Move all paths at once to fit y, by steps of Levenberg and Marquardt's method.

    `roughly` stops once what is left to explain could not pass for the next path.
    """
    system, paths, damping = search.system, len(fit.geometry), 1e-4
    moving = paths * len(system.visible)
    distance = system.visible.index(INVERSE_DISTANCE)
    for _ in range(MOST_STEPS):
        by_geometry = _derivatives(fit, search)
        pressing = fit.geometry[:, INVERSE_DISTANCE] <= 0  # a far path that wants to be farther
        pressing &= np.vecdot(by_geometry[:, distance], fit.residual.ravel()).real < 0
        by_geometry[pressing, distance] = 0
        rows = [by_geometry.reshape(moving, -1), fit.measured, 1j * fit.measured]
        jacobian = np.concatenate(rows).view(np.float32)

        gradient = jacobian @ fit.residual.ravel().view(np.float32)
        gram = (jacobian @ jacobian.T).astype(float)
        diagonal = gram.ravel()[:: len(gram) + 1]
        diagonal *= 1 + damping
        diagonal[:moving] += 2  # keeps a weak path's step within about one stride
        step = np.linalg.solve(gram, gradient)
        moved = fit.geometry.copy()
        moved[:, system.visible] += step[:moving].reshape(paths, -1) * search.strides
        trial = Fit(fit.y, system, _allowed(moved, search))
        if trial.misfit < fit.misfit:
            fit, damping = trial, max(damping / 10, 1e-5)
        else:
            damping = max(damping * 10, 0.1)
        promised = step @ gradient  # what the step explains; it leaves about a twentieth of that
        if promised < (max(20 * search.price, fit.misfit) if roughly else SETTLED):
            break
    return fit


def surprise(energy: Any, samples: Any) -> Any:
    """−log p of a residual, taken as white: noise, or stronger scattering too rich to fit."""
    power = np.maximum(energy / samples, 1)
    return samples * np.log(power) + energy / power


def _left_at_delay(fit: Fit, system: System) -> float:
    """The energy that a fit leaves at its newest path's delay, which that path must stand above."""
    delay = np.exp(-1j * system.delay_slopes * fit.geometry[-1, DELAY])
    return float(np.square(np.abs(delay @ fit.residual)).sum()) / system.subcarriers


def pursue(y: Array, search: Search) -> list[Fit]:
    """The fits to subcarriers × measurements with no path, one path, and so on to the best.

    A fit's score is its log-likelihood against no paths, less a price for each.
    """
    system, likelihood = search.system, 0.0
    fits, scores = [Fit(y, system, np.zeros((0, 4)))], [0.0]
    while len(fits) <= search.most_paths and len(fits) - np.argmax(scores) <= PATIENCE:
        last = fits[-1]
        if (new_path := detect(last.residual, search)) is None:
            break
        fit = refine(Fit(y, system, new_path, last), search, roughly=True)
        fitted = 2 * len(fit.geometry) / system.subcarriers  # a path fits about two samples
        left, spare = _left_at_delay(fit, system), max(1, system.measurements - fitted)
        likelihood += surprise(left + last.misfit - fit.misfit, spare) - surprise(left, spare)
        price = search.price + RICH_PRICE * (1 - spare / max(left, spare))
        fits.append(fit)
        scores.append(likelihood - price * len(fit.geometry))
    *earlier, best = fits[: np.argmax(scores) + 1]
    return [*earlier, refine(best, search, roughly=False) if earlier else best]
