"""Hybrid-field channels and their noisy observation (XLCNet paper, equations 3 to 9)."""

from dataclasses import dataclass

import numpy as np

from xlab import checks
from xlab.channels.geometry import steering
from xlab.checks import Array, InputError, Seed


@dataclass(frozen=True)
class Paths:
    """The scatterers behind some channels. Each array is channels × paths."""

    angle: Array
    """φ, from broadside [rad]."""
    distance: Array
    """r, from the array's centre [m]; infinite for a far path."""
    gain: Array
    """Complex amplitude at each antenna, g/√L. With K users, channels × users × paths."""

    def channel(self, antennas: int, wavelength: float = 0.01) -> Array:
        """Equation 9: the sum of the paths at each antenna."""
        count, paths = self.angle.shape
        gain = self.gain.astype(np.complex64)
        gain = gain if gain.ndim == 3 else gain[:, None]
        result = np.empty((count, gain.shape[1], antennas), np.complex64)
        block = max(1, 2**15 // max(1, paths * antennas))  # temporaries stay in the cache
        for start in range(0, count, block):
            rows = slice(start, start + block)
            atoms = steering(
                antennas, np.sin(self.angle[rows]), 1 / self.distance[rows], wavelength
            )
            np.matmul(gain[rows], atoms, out=result[rows])
        return result if self.gain.ndim == 3 else result[:, 0]


@dataclass(frozen=True)
class Scenario:
    """The statistics of a channel. The defaults are the paper's training set."""

    antennas: int = 256
    """M."""
    paths: int = 6
    """L."""
    far_paths: int = 1
    """L0: this many of the L paths are plane waves."""
    wavelength: float = 0.01
    """λ [m]."""
    distance: tuple[float, float] = (10.0, 80.0)
    """Near scatterers are uniform over this range [m]."""

    def __post_init__(self) -> None:
        paths = checks.integer("paths", self.paths, 1, checks.MAX_PATHS)
        if np.shape(self.distance) != (2,):
            raise InputError(
                f"distance must be (nearest, farthest) in metres; got {checks.brief(self.distance)}"
            )
        nearest = checks.number("the nearest distance", self.distance[0], 0.01, 1e6, "m")
        farthest = checks.number("the farthest distance", self.distance[1], nearest, 1e6, "m")
        vars(self).update(
            antennas=checks.integer("antennas", self.antennas, 2, checks.MAX_ANTENNAS),
            paths=paths,
            far_paths=checks.integer("far_paths", self.far_paths, 0, paths),
            wavelength=checks.number("wavelength", self.wavelength, 1e-5, 10, "m"),
            distance=(nearest, farthest),
        )

    def draw_paths(self, count: int, seed: Seed = None, users: int | None = None) -> Paths:
        """Random scatterers, the far ones first.

        Each path has a random stream of its own, so under one seed more paths, more channels or
        another distance range leave the rest of the draw as it was.
        """
        count = checks.integer("count", count, 1, 2**31)
        sharing = 1 if users is None else checks.integer("users", users, 1, 4096)
        checks.fits("the channels", (count, sharing, max(self.antennas, 4 * self.paths)))
        streams = checks.generator(seed).spawn(self.paths)
        uniform = np.stack([stream.random((count, 2 + 2 * sharing)) for stream in streams], -1)
        nearest, farthest = self.distance
        distance = nearest + (farthest - nearest) * uniform[:, 1]
        distance[:, : self.far_paths] = np.inf
        power = -np.log1p(-uniform[:, 2::2]) / self.paths  # Box-Muller: g is CN(0, 1)
        gain = np.sqrt(power) * np.exp(2j * np.pi * uniform[:, 3::2])
        return Paths(np.pi * (uniform[:, 0] - 0.5), distance, gain if users else gain[:, 0])

    def draw(self, count: int, seed: Seed = None, users: int | None = None) -> Array:
        """Random channels of unit mean power per antenna."""
        return self.draw_paths(count, seed, users).channel(self.antennas, self.wavelength)


def hybrid_channel(
    count: int,
    antennas: int = 256,
    paths: int = 6,
    far_paths: int = 1,
    *,
    wavelength: float = 0.01,
    distance: tuple[float, float] = (10.0, 80.0),
    users: int | None = None,
    seed: Seed = None,
) -> Array:
    """Channels of equation 9, count × antennas, with unit mean power per antenna.

    `far_paths=0` is the near field and `far_paths=paths` the far field. With `users=K` the shape
    is count × K × antennas, and the K users share their scatterers (equation 3).
    """
    return Scenario(antennas, paths, far_paths, wavelength, distance).draw(count, seed, users)
