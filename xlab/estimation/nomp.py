"""NOMP (Mamandipoor, Ramasamy and Madhow, 2016), here fitting spherical waves. It has no training.

It finds one path at a time, as the highest peak of the residual's polar spectrum, and then moves
every path found so far off the grid to fit y (`path_search.py`). It stops when the next peak could
be noise. What the paths cannot explain goes back in by James-Stein shrinkage, so that a channel
that is not sparse comes out about as well as from LS.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from xlab import checks
from xlab.channels.hybrid import Paths
from xlab.channels.polar import ring_step
from xlab.channels.system import INVERSE_DISTANCE, System, U
from xlab.checks import Argument, Array, InputError
from xlab.estimation import path_search
from xlab.estimation.base import Estimator, in_noise_units
from xlab.estimation.bound import cramer_rao
from xlab.estimation.least_squares import inverse
from xlab.estimation.metrics import energy
from xlab.estimation.path_search import Search, search_for, surprise
from xlab.threads import spread

MANY_PATHS = 12
DOUBT = 3
"""A fit that picked its paths errs by about this many times the bound, which is given them."""
CROWD = 3
"""Paths within this many beamwidths of one another may be fragments of one."""
PATH = np.dtype([("geometry", float, 4), ("gain", complex)])
"""One path: its place, as a `System` takes it, and its gain in units of σ."""
_line = lru_cache(8)(System)


class Found(NamedTuple):
    """What NOMP found in some channels."""

    paths: Array
    """channels × the most that one can have, of type `PATH`. Unused ones have no gain."""
    counts: Array
    residual: Array
    """What the paths leave of y."""


def _is_compiled(system: System) -> bool:
    return not system.features and system.spacing == 0.5


def _pursue(y: Array, search: Search) -> Found:
    paths = np.zeros((len(y), search.most_paths), PATH)
    if _is_compiled(search.system):
        from xlab.estimation import newton  # numba loads only if it is needed

        paths["geometry"], paths["gain"], counts, residual = newton.pursue(y, search)
        return Found(paths, counts, residual)
    found = Found(paths, np.zeros(len(y), int), y.copy())
    for row, observed in enumerate(y.reshape(len(y), search.system.subcarriers, -1)):
        best = path_search.pursue(observed, search)[-1]
        found.counts[row] = count = len(best.gains)
        paths["geometry"][row, :count], paths["gain"][row, :count] = best.geometry, best.gains
        found.residual[row] = best.residual
    return found


def _doubtful(found: Found, search: Search, thorough: bool) -> tuple[Array, Array]:
    """Which channels may hold a path that is too near for `search`, and which a mirrored one.

    Such a path leaves too much unexplained, or comes out as a crowd of three or more fragments side
    by side, of which some press on an end of the search's range of curvatures. If `thorough`,
    one path that does so is enough.
    """
    system, samples = search.system, found.residual[0].size
    geometry = found.paths["geometry"][:, :MANY_PATHS]
    sine, used = geometry[..., U], found.paths["gain"][:, :MANY_PATHS] != 0
    curvature = geometry[..., INVERSE_DISTANCE] * (1 - sine**2) * used
    unexplained = _energies(found.residual) > samples + 3 * samples**0.5
    unexplained |= found.counts > MANY_PATHS
    last_ring, turn = search.curvatures[-1], ring_step(system, 2 * np.pi)
    suspect = used if thorough else _crowded(sine, used, system)
    nearer = curvature > np.where(suspect, 0.7 * last_ring + turn / 8, 1.3 * last_ring + turn)
    return unexplained | nearer.any(1), unexplained | (suspect & (curvature == 0)).any(1)


def _crowded(sine: Array, used: Array, system: System) -> Array:
    """Which paths have two others close beside them, where that is unlikely by chance.

    It is likely on a short array, and near the ends of the range of directions.
    """
    if system.grid[0] > 1 or system.elements < 100:
        return np.zeros_like(used)
    sine = np.where(used & (np.abs(sine) < 0.9), sine, np.nan)
    beside = np.abs(sine[:, :, None] - sine[:, None]) < CROWD / (system.elements * system.spacing)
    return beside.sum(2) >= 3


def _energies(stack: Array) -> Array:
    return energy(stack.reshape(len(stack), -1))


def fit(y: Array, system: System | None = None, thorough: bool = False) -> Found:
    """The paths in channels × [subcarriers ×] measurements, in units of σ.

    Channels that the usual search leaves in doubt are searched again nearer the array, or as their
    conjugates, since some data write a delay as exp(+jkr). Paths found that way have 1/r ≤ 0.
    """
    system = system or System(y.shape[1])
    usual, wide = search_for(system, False), search_for(system, True)
    found = _pursue(y, usual)
    doubts = _doubtful(found, usual, thorough)
    for doubtful, again in zip(doubts, (_pursue, _pursue_mirrored), strict=True):
        if len(rows := np.flatnonzero(doubtful)):
            _keep_better(found, rows, again(y[rows], wide), wide.price)
    return found


def _pursue_mirrored(y: Array, search: Search) -> Found:
    """The conjugate of a wave is the wave with every number of its geometry negated."""
    system = search.system
    if system.combiner is not None:
        mirror = replace(system, combiner=system.combiner.conj())
        search = search if mirror == system else search_for(mirror, search.wide)
    paths, counts, residual = _pursue(y.conj(), search)
    paths["geometry"], paths["gain"] = -paths["geometry"], paths["gain"].conj()
    return Found(paths, counts, residual.conj())


def _keep_better(found: Found, rows: Array, other: Found, price: float) -> None:
    """Take the `other` fit where it is clearly likelier, after paying `price` for each path."""
    samples = found.residual[0].size
    cost = surprise(_energies(found.residual[rows]), samples) + price * found.counts[rows]
    better = surprise(_energies(other.residual), samples) + price * (other.counts + 0.5) < cost
    for old, new in zip(found, other, strict=True):
        old[rows[better]] = new[better]


def _estimate(y: Array, system: System, found: Found) -> Array:
    """The paths, and the share of the residual that is more than noise."""
    samples, left = y[0].size, _energies(found.residual)
    # A path fits about two of the noise's samples, and up to four once the paths are crowded.
    spare = samples - found.counts * (2 + 2 * found.counts / found.paths.shape[1])
    by_chance = 1.5 * samples**0.5 / (samples + 64)  # 1.5 standard deviations; less on few samples
    signal = np.maximum(left - spare * (1 + by_chance), 0)
    noise_share = 1 - signal / (left + 1e-9)
    each = (len(y), *[1] * (y.ndim - 1))
    if system.combiner is None:
        return y - found.residual * noise_share.astype(np.float32).reshape(each)
    # A strong residual is not white, as the fit favoured what is measured best. So the stronger it
    # is, the nearer this comes to least squares.
    combiner = inverse(system)
    variance = signal / (system.subcarriers * combiner.energy * (noise_share + 1e-9))
    estimate = combiner.estimate(found.residual, variance.reshape(each))
    for row, (paths, count) in enumerate(zip(found.paths, found.counts, strict=True)):
        floor = left[row] / max(1, spare[row])
        estimate[row] += _extrapolated(paths[:count], system, floor, y[row])
    return estimate


def _extrapolated(paths: Array, system: System, floor: float, y: Array) -> Array:
    """The sum of some paths, less what cannot be trusted of the part that was not measured.

    That part is in doubt if the paths leave more than noise, or make it far stronger than the rest.
    It then shrinks by its own error, which the Cramér-Rao bound gives.
    """
    combiner = inverse(system)
    waves = np.tensordot(paths["gain"].astype(np.complex64), system.responses(paths["geometry"]), 1)
    waves = waves.reshape(system.channel_shape)
    whole = energy(waves).sum()
    plausible = energy(y).sum() * system.elements / combiner.energy
    if not len(paths) or (floor < 1 + 3 / y.size**0.5 and whole < 2 * plausible):
        return waves
    unseen = waves - combiner.estimate(system.combine(waves), np.array(np.inf))
    error = cramer_rao(Paths.at(paths["geometry"], paths["gain"]), system, max(1, floor))[0]
    doubt = 1 if whole > 4 * plausible else min(1, DOUBT * error / (energy(unseen).sum() + 1e-9))
    return waves - doubt * unseen


def _mirrored(geometry: Array, strength: Array, system: System, price: float) -> Array:
    """Which channels write a delay as exp(+jkr), from each path's place and energy.

    Only a clearly curved path shows that. Channels with none follow most of those that have one.
    """
    curvature = geometry[..., INVERSE_DISTANCE] * (1 - geometry[..., U] ** 2)
    end_phase = curvature / ring_step(system, 1)
    # A plane wave misses about this share of a path: x² has variance 4/45 over −1 to 1.
    missed = np.minimum(4 / 45 * end_phase**2, 1)
    evidence = (np.sign(curvature) * missed * strength).sum(1)
    clear = np.abs(evidence) > price
    return np.where(clear, evidence < 0, np.sign(evidence[clear]).sum() < 0)


class NOMP(Estimator):
    """Given only σ². With no system, the wavelength serves to report distances in metres."""

    def __init__(self, wavelength: float = 0.01, system: System | None = None) -> None:
        self.wavelength, self.system = checks.wavelength(wavelength), system

    def _system_of(self, y: Array) -> System:
        return self.system or _line(y.shape[1], self.wavelength)

    def denoise(self, y: Array, noise_var: float) -> Array:
        system = self._system_of(y)
        result = np.empty((len(y), *system.channel_shape), np.complex64)

        def work(rows: slice) -> None:
            result[rows] = _estimate(y[rows], system, fit(y[rows], system))

        spread(work, len(y), least=8 if _is_compiled(system) else len(y))
        return result

    def _scaled(self, y: ArrayLike, noise_var: ArrayLike) -> tuple[Array, Array]:
        """The observations on one axis in units of σ, and σ."""
        _, rows, sigma = self.unstack_to_fit(y, noise_var)
        if not len(rows):
            raise InputError(Argument("y"), " holds no channels")
        return in_noise_units(rows, sigma), sigma.ravel()

    def paths(self, y: ArrayLike, noise_var: ArrayLike) -> Paths:
        """Where each channel's paths come from, strongest first, and their gains.

        Rows are padded to one length by far paths with no gain. Where the data write a delay as
        exp(+jkr), these are the paths of y's conjugate.
        """
        y, sigma = self._scaled(y, noise_var)
        system = self._system_of(y)
        paths = fit(y, system, thorough=True).paths
        # A doubtful path still helps the estimate a little, but may well be noise.
        price = search_for(system, True).price
        strength = np.abs(paths["gain"]) ** 2 * system.subcarriers * system.elements
        if _is_compiled(system):
            paths[strength < price + 1] = 0
        mirrored = _mirrored(paths["geometry"], strength, system, price)
        paths["geometry"][mirrored] *= -1
        paths["gain"][mirrored] = paths["gain"][mirrored].conj()
        inverse_distance = paths["geometry"][..., INVERSE_DISTANCE]
        inverse_distance[inverse_distance < 0] = 0
        paths = np.take_along_axis(paths, np.argsort(-np.abs(paths["gain"])), 1)
        paths = paths[:, : np.count_nonzero(paths["gain"], 1).max()]
        return Paths.at(paths["geometry"], paths["gain"] * sigma[:, None])

    def steps(self, y: ArrayLike, noise_var: float) -> Iterator[Paths]:
        """One channel's paths as the search finds them: one, then two, and so on."""
        y, sigma = self._scaled(y, noise_var)
        if len(y) > 1:
            raise InputError(Argument("y"), f" must be one channel; got {len(y)}")
        system = self._system_of(y)
        observed = y.reshape(system.subcarriers, -1)
        for each in path_search.pursue(observed, search_for(system, True))[1:]:
            yield Paths.at(each.geometry, each.gains * sigma)
