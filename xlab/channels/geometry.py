"""The spherical wave, and a half-wavelength line array's steering vectors and field boundaries.

Equations are those of the XLCNet paper. The array is centred on the origin. A source is at angle φ
from broadside and distance r from the centre. Functions take sin φ and 1/r, so that the far field
is simply 1/r = 0.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from xlab import checks
from xlab.checks import Array

SPEED_OF_LIGHT = 299_792_458.0
NEAREST = 0.01
"""The least distance that a source may have [m]."""


def positions(antennas: int, wavelength: float) -> Array:
    """Each antenna's offset δ·d from the centre [m]."""
    antennas = checks.integer("antennas", antennas, 1, checks.MAX_ANTENNAS)
    return (np.arange(antennas) - (antennas - 1) / 2) * (checks.wavelength(wavelength) / 2)


def extra_path(squared: Array, along: Array, inverse_distance: Array) -> Array:
    """r_m − r of equation 5, in a form that stays exact as 1/r → 0.

    `squared` is |p|² for an antenna at p, and `along` is p's projection on the source's direction.
    """
    gap = squared * inverse_distance - 2 * along  # (r_m² − r²)/r
    return gap / (np.sqrt(np.abs(1 + gap * inverse_distance)) + 1)


def extra_path_slopes(squared: Array, along: Array, inverse_distance: Array) -> tuple[Array, Array]:
    """The derivatives of `extra_path` by `along` and by 1/r."""
    forward = 1 - along * inverse_distance
    sideways = np.maximum(squared - along**2, 0)
    ratio = np.sqrt(forward**2 + sideways * inverse_distance**2) + 1e-9  # r_m/r, by Pythagoras
    return -1 / ratio, sideways / (ratio * (ratio + forward) + 1e-9)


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
    sine, inverse = checks.broadcast(
        sine=checks.real_array("sine", sine, -1, 1),
        inverse_distance=checks.real_array(
            "inverse_distance", inverse_distance, -1 / NEAREST, 1 / NEAREST, "1/m"
        ),
    )
    offset = positions(antennas, wavelength)
    checks.fits("the responses", (*sine.shape, len(offset)))
    extra = extra_path(offset**2, offset * sine[..., None], inverse[..., None])
    return phasor(extra / -float(wavelength))


def beams(channels: ArrayLike, oversample: int = 1) -> tuple[Array, Array]:
    """The angle domain: sin φ of each plane wave, and the power that each channel puts in it."""
    channels = checks.channel_array("channels", channels)
    antennas = channels.shape[-1]
    bins = antennas * checks.integer("oversample", oversample, 1, 64)
    spectrum = np.fft.fftshift(np.fft.fft(channels, bins), axes=-1) / antennas
    return 2 * np.fft.fftshift(np.fft.fftfreq(bins)), np.abs(spectrum) ** 2


def aperture(antennas: int, wavelength: float) -> float:
    """D = M·λ/2 [m]."""
    return checks.integer("antennas", antennas, 1, 10**6) * checks.wavelength(wavelength) / 2


def rayleigh_distance(antennas: int, wavelength: float = 0.01) -> float:
    """Distance [m] beyond which the wavefront across the array is nearly flat: 2·D²/λ."""
    return 2 * aperture(antennas, wavelength) ** 2 / float(wavelength)


def checked_angle(name: str, angle: ArrayLike) -> Array:
    """Angles from broadside [rad]. Degrees are refused."""
    return checks.real_array(name, angle, -np.pi, np.pi, "rad")


def checked_distance(distance: ArrayLike) -> Array:
    """Distances from the array's centre [m]; infinite for a plane wave."""
    return checks.real_array("distance", distance, NEAREST, np.inf, "m")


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
    projected = rayleigh * np.cos(checked_angle("angle", angle)) ** 2
    fresnel = 0.62 * (size**3 / float(wavelength)) ** 0.5
    return Boundaries(rayleigh, 0.367 * projected, 0.144 * projected, fresnel, 2 * size)
