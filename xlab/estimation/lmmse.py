"""LMMSE: ĥ = R·(R + σ²I)⁻¹·y, with the covariance R of the stated channel statistics."""

from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
import scipy.linalg
import scipy.special

from xlab.channels.geometry import aperture, steering
from xlab.channels.hybrid import Scenario
from xlab.checks import Array
from xlab.estimation.base import Estimator


def covariance(scenario: Scenario) -> Array:
    """R = E[h·hᴴ]. Far paths give Jakes's J₀(π·(m − n)); near ones are integrated numerically."""
    antennas, (nearest, farthest) = scenario.antennas, scenario.distance
    far = scenario.far_paths / scenario.paths
    result = far * scipy.linalg.toeplitz(scipy.special.j0(np.pi * np.arange(antennas))) + 0j
    if far < 1:
        # The integrand repeats in φ, so the midpoint rule is exact once it resolves the aperture.
        count = int(1.7 * antennas) + 16
        sine = np.sin(np.pi * ((np.arange(count) + 0.5) / count - 0.5))
        size = aperture(antennas, scenario.wavelength)
        turns = size**2 / (8 * scenario.wavelength) * (1 / nearest - 1 / farthest)
        nodes, weights = np.polynomial.legendre.leggauss(int(np.clip(4 + 2 * turns, 4, 12)))
        distances = np.exp(np.interp(nodes, [-1, 1], np.log([nearest, farthest])))
        weights *= distances / (weights @ distances)
        for distance, weight in zip(distances, weights, strict=True):
            atoms = steering(antennas, sine, 1 / distance, scenario.wavelength)
            result += (1 - far) * weight / count * (atoms.T @ atoms.conj())
    return np.asarray(result)


@lru_cache(6)
def _eigen(scenario: Scenario) -> tuple[Array, Array]:
    values, vectors = scipy.linalg.eigh(covariance(scenario).astype(np.complex64), driver="evd")
    return np.maximum(values, 0), vectors


class LMMSE(Estimator):
    """Told the share of far paths and the distances. Each channel shows its own power."""

    def __init__(self, **told: Any) -> None:
        self.scenario = Scenario(**told)

    def denoise(self, y: Array, noise_var: float) -> Array:
        values, vectors = _eigen(replace(self.scenario, antennas=y.shape[1]))
        power = np.maximum(np.mean(np.abs(y) ** 2, 1, keepdims=True) - noise_var, noise_var / 100)
        weights = power * values / (power * values + noise_var)
        return np.asarray((y.conj() @ vectors).conj() * weights @ vectors.T)
