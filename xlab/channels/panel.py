"""An upright planar array with half-wavelength spacing (TR 38.901, section 7.3)."""

from dataclasses import dataclass

import numpy as np

from xlab.channels.geometry import phasor
from xlab.checks import Array

PATTERNS = ("38.901", "omni")


@dataclass(frozen=True)
class Panel:
    """Ports run down each column, then across the columns, then over the polarisations."""

    rows: int
    columns: int
    slants: tuple[float, ...]
    """Of each polarisation, from the vertical [degrees]."""
    pattern: str
    bearing: float
    """Azimuth of broadside [rad]."""

    @property
    def ports(self) -> int:
        return self.rows * self.columns * len(self.slants)

    @property
    def fields(self) -> Array:
        """The θ and φ components of each polarisation (equations 7.3-4 and 7.3-5)."""
        slants = np.radians(self.slants)
        return np.stack([np.cos(slants), np.sin(slants)], 1)

    def down(self, zenith: Array) -> Array:
        """The phase of each row, shape (..., rows)."""
        height = ((self.rows - 1) / 2 - np.arange(self.rows)) / 2
        return phasor(np.cos(zenith)[..., None] * height)

    def along(self, zenith: Array, azimuth: Array) -> Array:
        """The phase of each column times the element's amplitude, shape (..., columns)."""
        azimuth = azimuth - self.bearing
        across = (np.arange(self.columns) - (self.columns - 1) / 2) / 2
        response = phasor((np.sin(zenith) * np.sin(azimuth))[..., None] * across)
        if self.pattern == "38.901":  # table 7.3-1
            vertical = np.degrees(np.arcsin(np.cos(zenith)))
            horizontal = (np.degrees(azimuth) + 180) % 360 - 180
            gain_db = 8 - np.minimum(12 * (vertical**2 + horizontal**2) / 65**2, 30)
            response *= (10 ** (gain_db / 20)).astype(np.float32)[..., None]
        return response
