"""A planar array with half-wavelength spacing, in any attitude (TR 38.901, sections 7.1, 7.3)."""

from dataclasses import dataclass

import numpy as np

from xlab.channels.geometry import phasor
from xlab.checks import Array

PATTERNS = ("38.901", "omni")


@dataclass(frozen=True)
class Panel:
    """Ports run down each column, then across the columns, then over the polarisations.

    In the panel's own axes, x is its broadside, y runs along a row and z up a column.
    """

    rows: int
    columns: int
    polarisations: tuple[float, ...]
    """The angle of each from the panel's columns [degrees]."""
    pattern: str
    bearing: float
    """Azimuth of broadside [rad]."""
    downtilt: float = 0.0
    """Of broadside, below the horizon [rad]."""
    slant: float = 0.0
    """Rotation about broadside [rad]."""

    @property
    def ports(self) -> int:
        return self.rows * self.columns * len(self.polarisations)

    def _own(self, x: Array, y: Array, z: Array) -> tuple[Array, Array, Array]:
        """A vector in the panel's own axes: the rotations of equation 7.1-4, undone."""
        x, y = _turned(x, y, -self.bearing)
        z, x = _turned(z, x, -self.downtilt)
        y, z = _turned(y, z, -self.slant)
        return x, y, z

    def response(self, zenith: Array, azimuth: Array) -> tuple[Array, Array]:
        """How the panel sees rays from these directions [rad].

        Returns each element's phase factor, rays × elements, and each polarisation's θ and φ
        field components, rays × polarisations × 2.
        """
        sin_z, cos_z = np.sin(zenith), np.cos(zenith)
        sin_a, cos_a = np.sin(azimuth), np.cos(azimuth)
        x, y, z = self._own(sin_z * cos_a, sin_z * sin_a, cos_z)

        across = (np.arange(self.columns) - (self.columns - 1) / 2) / 2  # [wavelengths]
        height = ((self.rows - 1) / 2 - np.arange(self.rows)) / 2
        phases = phasor(np.outer(y, across))[:, :, None] * phasor(np.outer(z, height))[:, None]

        # The field turns by ψ (equation 7.1-15), which the upward parts of θ̂ and φ̂ give.
        theta_up = self._own(cos_z * cos_a, cos_z * sin_a, -sin_z)[2]
        phi_up = self._own(-sin_a, cos_a, np.zeros_like(z))[2]
        angle = np.arctan2(-phi_up, -theta_up)[:, None] + np.radians(self.polarisations)
        angle = angle.astype(np.float32)
        fields = np.stack([np.cos(angle), np.sin(angle)], -1)  # equations 7.3-4 and 7.3-5
        if self.pattern == "38.901":  # table 7.3-1
            vertical, horizontal = np.degrees([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)])
            gain_db = 8 - np.minimum(12 * (vertical**2 + horizontal**2) / 65**2, 30)
            fields *= (10 ** (gain_db / 20))[:, None, None]
        return phases.reshape(len(x), -1), fields


def _turned(a: Array, b: Array, angle: float) -> tuple[Array, Array]:
    """The point (a, b), turned about the origin from the a axis towards the b axis."""
    cos, sin = float(np.cos(angle)), float(np.sin(angle))
    return cos * a - sin * b, sin * a + cos * b
