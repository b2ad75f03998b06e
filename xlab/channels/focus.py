"""What a curved wavefront does to a line array: its phase, its beams and its polar spectrum."""

import numpy as np
from numpy.typing import ArrayLike

from xlab.channels.geometry import beams, extra_path, phasor, positions
from xlab.checks import Array


def phase_across(antennas: int, angle: float, distance: float, wavelength: float = 0.01) -> Array:
    """The phase [rad] at each antenna, relative to the centre's. A plane wave has distance inf."""
    sine, inverse = np.sin(np.asarray(angle)), np.asarray(1 / distance)
    return -2 * np.pi / wavelength * extra_path(positions(antennas, wavelength), sine, inverse)


def array_gain(
    beam: Array, sine: ArrayLike, distance: ArrayLike, wavelength: float = 0.01
) -> Array:
    """|aᴴw|²/M² at each (sin φ, r), for a unit-modulus beam w: 1 where the beam is matched."""
    sine, inverse = np.broadcast_arrays(np.asarray(sine), 1 / np.asarray(distance, float))
    points = np.stack([sine.ravel(), inverse.ravel() * wavelength]).astype(np.float32)[..., None]
    offset = positions(len(beam), 1.0).astype(np.float32)  # in wavelengths
    block = max(1, 2**15 // len(beam))
    response = [
        phasor(extra_path(offset, *points[:, start : start + block])) @ beam
        for start in range(0, sine.size, block)
    ]
    return np.abs(np.concatenate(response) / len(beam)).reshape(sine.shape) ** 2


def polar_spectrum(channel: Array, bend: ArrayLike, wavelength: float = 0.01) -> Array:
    """The power of one channel on rings of equal cos²φ/r [1/m], at the 2M angles of `beams`.

    On such a ring every direction has the same curvature, so one FFT covers it.
    """
    antennas = len(channel)
    turns = np.asarray(bend)[..., None] * positions(antennas, wavelength) ** 2 / (2 * wavelength)
    return beams(channel * phasor(turns), oversample=2)[1]
