"""A half-wavelength line array: its steering vectors, polar grid and field boundaries.

The array is centred on the origin. A source is at angle φ from broadside and distance r from the
centre. Functions take sin φ and 1/r, so that the far field is simply 1/r = 0.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from xlab.checks import Array

SPEED_OF_LIGHT = 299_792_458.0


def positions(antennas: int, wavelength: float) -> Array:
    """Each antenna's offset δ·d from the centre [m]."""
    return (np.arange(antennas) - (antennas - 1) / 2) * (wavelength / 2)


def extra_path(offset: Array, sine: Array, inverse_distance: Array) -> Array:
    """r_m − r of equation 5 [m], in a form that stays exact as 1/r → 0."""
    gap = offset * (offset * inverse_distance - 2 * sine)
    return gap / (np.sqrt(np.abs(1 + gap * inverse_distance)) + 1)


def phasor(turns: Array) -> Array:
    """exp(j·2π·turns) in single precision; whole turns are dropped first, so none is lost."""
    phase = (turns - np.rint(turns)).astype(np.float32, copy=False)
    phase *= 2 * np.pi
    result = np.empty(phase.shape, np.complex64)
    result.real, result.imag = np.cos(phase), np.sin(phase)
    return result


def steering(
    antennas: int, sine: ArrayLike, inverse_distance: ArrayLike = 0.0, wavelength: float = 0.01
) -> Array:
    """√M·a(φ, r) of equation 5: unit-modulus responses, shape (..., antennas).

    The paper's far vector (equation 4) mirrors the angle and moves the phase reference. Here it
    is the limit of equation 5, which leaves the channel statistics unchanged.
    """
    sine, inverse = np.asarray(sine)[..., None], np.asarray(inverse_distance)[..., None]
    return phasor(extra_path(positions(antennas, wavelength), sine, inverse) / -wavelength)


def beams(channels: Array, oversample: int = 1) -> tuple[Array, Array]:
    """The angle domain: sin φ of each plane wave, and the power that each channel puts in it."""
    antennas = channels.shape[-1]
    spectrum = np.fft.fftshift(np.fft.fft(channels, antennas * oversample), axes=-1) / antennas
    return 2 * np.fft.fftshift(np.fft.fftfreq(antennas * oversample)), np.abs(spectrum) ** 2


def aperture(antennas: int, wavelength: float) -> float:
    """D = M·λ/2 [m]."""
    return antennas * wavelength / 2


def rayleigh_distance(antennas: int, wavelength: float = 0.01) -> float:
    """Distance [m] beyond which the wavefront across the array is nearly flat: 2·D²/λ."""
    return 2 * aperture(antennas, wavelength) ** 2 / wavelength


@dataclass(frozen=True)
class Boundaries:
    """Where the near field ends, by five definitions [m]."""

    rayleigh: float
    """The phase differs from a plane wave's by π/8 at broadside."""
    effective_rayleigh: Array
    """A far-field beam loses 5% of its amplitude."""
    focusing: Array
    """A focused beam has a finite 3 dB depth."""
    fresnel: float
    """The cubic term of the phase reaches π/8."""
    uniform_amplitude: float
    """The amplitude, too, varies across the array."""


def boundaries(antennas: int, wavelength: float = 0.01, angle: ArrayLike = 0.0) -> Boundaries:
    """The field boundaries towards `angle` [rad]."""
    size, rayleigh = aperture(antennas, wavelength), rayleigh_distance(antennas, wavelength)
    projected = rayleigh * np.cos(angle) ** 2
    fresnel = 0.62 * (size**3 / wavelength) ** 0.5
    return Boundaries(rayleigh, 0.367 * projected, 0.144 * projected, fresnel, 2 * size)
