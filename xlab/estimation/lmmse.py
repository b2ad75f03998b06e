"""LMMSE: ĥ = p·R·Aᴴ·(p·A·R·Aᴴ + σ²I)⁻¹·y, with the covariance R of the stated statistics.

Each channel shows its own power p. One filter serves every subcarrier, and sees only its own.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
import scipy.linalg

from xlab.channels.geometry import extra_path, phasor
from xlab.channels.hybrid import EVERY_ANGLE, Scenario
from xlab.channels.polar import aperture
from xlab.checks import Array
from xlab.estimation.base import Estimator

LARGEST, PIECE = 1024, 512
"""A larger array is filtered in pieces, as the exact filter's cost grows with M³."""


def _midpoints(ends: tuple[float, float], half_wavelengths: float) -> Array:
    """Enough angles for the midpoint rule to resolve an aperture of that size."""
    width = ends[1] - ends[0]
    count = int(1.7 * half_wavelengths * width / np.pi) + 16 if width else 1
    return ends[0] + width * (np.arange(count) + 0.5) / count


def _distances(scenario: Scenario) -> Iterator[tuple[float, float]]:
    """1/r, and the share of the power that it stands for: Gauss-Legendre nodes in log r."""
    far = scenario.path_powers[: scenario.far_paths].sum()
    if scenario.far_paths:
        yield 0.0, far
    if scenario.far_paths < scenario.paths:
        nearest, farthest = scenario.distance
        curvature = 1 / nearest - 1 / farthest
        end_turns = aperture(scenario.receiver) ** 2 / (8 * scenario.wavelength) * curvature
        nodes, weights = np.polynomial.legendre.leggauss(int(np.clip(4 + 2 * end_turns, 4, 12)))
        distances = np.exp(np.interp(nodes, [-1, 1], np.log([nearest, farthest])))
        shares = (1 - far) * weights * distances / (weights @ distances)
        yield from zip(1 / distances, shares, strict=True)


def covariance(scenario: Scenario, ports: slice = slice(None)) -> Array:
    """R·Aᴴ, where R = E[h·hᴴ] is integrated over directions, distances and the band."""
    system = scenario.receiver
    x, z = (coordinate[ports] for coordinate in system.positions)
    width, height = (2 * np.ptp(side) / scenario.wavelength for side in (x, z))
    angle = _midpoints(scenario.sector, width)[:, None]
    elevation = _midpoints(scenario.elevations, max(width, height))
    u, v = np.broadcast_arrays(np.sin(angle) * np.cos(elevation), np.sin(elevation))
    along = u.reshape(-1, 1) * x + v.reshape(-1, 1) * z  # directions × antennas
    band = np.unique(system.waves_per_metre[[0, system.subcarriers // 2, -1]])
    result = np.zeros((), np.complex64)
    for inverse_distance, share in _distances(scenario):
        extra = extra_path(x**2 + z**2, along, np.array(inverse_distance))
        for waves_per_metre in band:
            waves = phasor(-waves_per_metre * extra)
            weight = float(share) / len(waves) / len(band)
            result = result + weight * (waves.T @ system.combine(waves).conj())
    return result


@lru_cache(12)
def _filter(scenario: Scenario, start: int, stop: int) -> tuple[Array, Array, Array]:
    """The eigenvalues and eigenvectors Q of A·R·Aᴴ, and R·Aᴴ·Q."""
    cross = covariance(scenario, slice(start, stop))
    values, vectors = scipy.linalg.eigh(scenario.receiver.combine(cross.T).T, driver="evd")
    # The quadrature is only so exact, and a direction that it calls empty may hold a little.
    floor = np.float32(1e-5 * values.mean())
    values, synthesis = np.maximum(values, 0) + floor, cross @ vectors
    if scenario.receiver.combiner is None:
        synthesis = vectors * values
    return values, vectors, synthesis


class LMMSE(Estimator):
    """Given the share of far paths, the distances and the sector; otherwise, any direction."""

    def __init__(self, **given: Any) -> None:
        self.scenario = Scenario(**given)
        if "elevation" not in given and any(self.scenario.elevations):
            self.scenario = replace(self.scenario, elevation=EVERY_ANGLE)
        self.system = self.scenario.system

    def denoise(self, y: Array, noise_var: float) -> Array:
        samples = y.shape[-1]
        scenario = self.scenario if self.system else replace(self.scenario, antennas=samples)
        if scenario.receiver.combiner is not None or samples <= LARGEST:
            return _filtered(y, noise_var, *_filter(scenario, 0, scenario.antennas))
        edges = np.linspace(0, samples, -(-samples // PIECE) + 1, dtype=int)
        pieces = [
            _filtered(y[..., start:stop], noise_var, *_filter(scenario, start, stop))
            for start, stop in pairwise(edges)
        ]
        return np.concatenate(pieces, -1)


def _filtered(y: Array, noise_var: float, values: Array, vectors: Array, synthesis: Array) -> Array:
    received = np.mean(np.abs(y) ** 2, tuple(range(1, y.ndim)), keepdims=True)
    chance = noise_var / y[0].size ** 0.5  # the power of pure noise varies by this much
    power = np.maximum(received - noise_var, chance) / values.mean()
    return (y.conj() @ vectors).conj() * (power / (power * values + noise_var)) @ synthesis.T
