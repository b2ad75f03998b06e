"""What a curved wavefront does to a line array: its phase, its beams and its polar spectrum."""

import numpy as np
from numpy.typing import ArrayLike

from xlab import checks
from xlab.channels.geometry import (
    beams,
    checked_angle,
    checked_distance,
    extra_path,
    phasor,
    positions,
)
from xlab.channels.polar import chirps
from xlab.channels.system import System
from xlab.checks import Argument, Array, InputError


def phase_across(
    antennas: int, angle: ArrayLike, distance: ArrayLike, wavelength: float = 0.01
) -> Array:
    """The phase [rad] at each antenna, relative to the centre's. A plane wave has distance inf."""
    angle, distance = checks.broadcast(
        angle=checked_angle("angle", angle), distance=checked_distance(distance)
    )
    offset = positions(antennas, wavelength)
    extra = extra_path(offset**2, offset * np.sin(angle)[..., None], 1 / distance[..., None])
    return -2 * np.pi / float(wavelength) * extra


def array_gain(
    beam: ArrayLike, sine: ArrayLike, distance: ArrayLike, wavelength: float = 0.01
) -> Array:
    """|aᴴw|²/M² at each (sin φ, r), for a unit-modulus beam w: 1 where the beam is matched."""
    beam = checks.channel_array("beam", beam)
    antennas = beam.shape[-1]
    if beam.size != antennas:
        raise InputError(Argument("beam"), f" must be one vector; got shape {beam.shape}")
    sine, distance = checks.broadcast(
        sine=checks.real_array("sine", sine, -1, 1), distance=checked_distance(distance)
    )
    # Lengths are in wavelengths, and single precision is enough for a picture.
    offset = positions(antennas, 1.0).astype(np.float32)
    sines = sine.reshape(-1, 1).astype(np.float32)
    inverse = (checks.wavelength(wavelength) / distance).reshape(-1, 1).astype(np.float32)
    response = np.empty(sine.size, beam.dtype)
    block = max(1, 2**15 // antennas)  # temporaries stay in the cache
    for start in range(0, sine.size, block):
        rows = slice(start, start + block)
        extra = extra_path(offset**2, offset * sines[rows], inverse[rows])
        response[rows] = phasor(extra) @ beam.ravel()
    return np.abs(response / antennas).reshape(sine.shape) ** 2


def polar_spectrum(channel: ArrayLike, bend: ArrayLike, wavelength: float = 0.01) -> Array:
    """Power on rings of equal curvature `bend` = cos²φ/r [1/m], at the 2M angles of `beams`.

    The axes are those of the stack of channels, if it is one, then the rings, then the angles.
    """
    channel = checks.channel_array("channel", channel)
    bend = checks.real_array("bend", bend, -100, 100, "1/m")
    *stack, antennas = channel.shape
    checks.fits("the spectrum", (*stack, bend.size, 2 * antennas))
    flattened = channel[..., None, :] * chirps(System(antennas, wavelength), bend.ravel())[0]
    return beams(flattened, oversample=2)[1].reshape(*stack, *bend.shape, 2 * antennas)
