"""CDL-A to CDL-E, as section 7.7.1 of 3GPP TR 38.901 defines them, on the downlink."""

import json
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from xlab import checks
from xlab.channels.geometry import SPEED_OF_LIGHT, phasor
from xlab.channels.panel import PATTERNS, Panel
from xlab.checks import Array, InputError, Seed

PROFILES = ("A", "B", "C", "D", "E")
CLASSES = [f"CDL-{profile}" for profile in PROFILES]
TABLE_II_DELAY_SPREAD = dict(zip(PROFILES, (129e-9, 634e-9, 634e-9, 65e-9, 65e-9), strict=True))
RAYS = 20
BLOCK = 24


@dataclass(frozen=True)
class Clusters:
    """One profile's table. The LOS ray of D and E comes last, as a cluster with no spread."""

    delay: Array
    """In units of the delay spread."""
    power: Array
    """Sums to one."""
    angles: Array
    """AoD, AoA, ZoD and ZoA of each ray [rad]: 4 × clusters × 20."""
    leakage: float
    """The amplitude that crosses polarisations, 1/√XPR."""
    los: bool


@cache
def clusters(profile: str) -> Clusters:
    """The table of CDL-`profile`."""
    tables = json.loads(Path(__file__).with_name("cdl_tables.json").read_text())
    table = tables["profiles"][profile]
    los = table["los"] is not None
    rows = np.array(table["clusters"] + [table["los"]] * los)
    spread = np.outer(table["spreads_deg"], np.arange(len(rows)) < len(table["clusters"]))
    angles = rows[:, 2:].T[..., None] + spread[..., None] * tables["ray_offsets"]
    power = 10 ** (rows[:, 1] / 10)
    leakage = 10 ** (-table["xpr_db"] / 20)
    return Clusters(rows[:, 0], power / power.sum(), np.radians(angles), leakage, los)


@dataclass(frozen=True)
class CdlLink:
    """A profile between two panels. The defaults are Table II of the EMEV paper."""

    profile: str
    delay_spread: float | None = None
    """RMS delay spread [s]; None takes Table II's value for the profile."""
    bs_bearing: float = 0.0
    """Azimuth of the base station's broadside [rad]."""
    ut_bearing: float = np.pi
    """Azimuth of the terminal's broadside [rad]."""
    polarisation: str = "single"
    """"single" is vertical; "dual" is ±45° at the base station and 0°/90° at the terminal."""
    bs_shape: tuple[int, int] | None = None
    """Rows and columns; None is 8×8, or 4×8 if dual."""
    ut_shape: tuple[int, int] | None = None
    """Rows and columns; None is 2×2, or 2×1 if dual."""
    bs_pattern: str = "38.901"
    ut_pattern: str = "omni"
    carrier: float = 28e9
    """[Hz]. Spacing is half a wavelength, so this matters only for Doppler."""
    subcarrier_spacing: float = 60e3
    """[Hz]. There is one sample for each resource block of 12 subcarriers."""
    resource_blocks: int = 13
    speed: float = 0.0
    """The terminal's speed [m/s]."""
    heading: float = 0.0
    """Azimuth of its motion [rad]."""

    def __post_init__(self) -> None:
        name = self.profile
        name = name.upper().removeprefix("CDL-") if isinstance(name, str) else name
        profile = checks.choice("profile", name, PROFILES)
        spread = TABLE_II_DELAY_SPREAD[profile] if self.delay_spread is None else self.delay_spread
        dual = checks.choice("polarisation", self.polarisation, ("single", "dual")) == "dual"
        vars(self).update(
            profile=profile,
            delay_spread=checks.number("delay_spread", spread, 0, 1e-4, "s"),
            resource_blocks=checks.integer("resource_blocks", self.resource_blocks, 1, 275),
            bs_shape=_shape("bs_shape", self.bs_shape or ((4, 8) if dual else (8, 8)), 32),
            ut_shape=_shape("ut_shape", self.ut_shape or ((2, 1) if dual else (2, 2)), 8),
        )
        for angle in ("bs_bearing", "ut_bearing", "heading"):
            checks.number(angle, getattr(self, angle), -2 * np.pi, 2 * np.pi, "rad")
        for pattern in ("bs_pattern", "ut_pattern"):
            checks.choice(pattern, getattr(self, pattern), PATTERNS)
        checks.number("carrier", self.carrier, 0.5e9, 100e9, "Hz")
        checks.number("subcarrier_spacing", self.subcarrier_spacing, 1e3, 1e7, "Hz")
        checks.number("speed", self.speed, 0, 200, "m/s")

    @cached_property
    def panels(self) -> tuple[Panel, Panel]:
        """The base station's and the terminal's."""
        assert self.bs_shape and self.ut_shape
        slants = ((-45, 45), (0, 90)) if self.polarisation == "dual" else ((0,), (0,))
        return (
            Panel(*self.bs_shape, slants[0], self.bs_pattern, self.bs_bearing),
            Panel(*self.ut_shape, slants[1], self.ut_pattern, self.ut_bearing),
        )

    def draw(self, count: int, seed: Seed = None, times: ArrayLike | None = None) -> Array:
        """count × [times ×] resource blocks × terminal ports × base-station ports."""
        count = checks.integer("count", count, 1, 2**31)
        instants = np.atleast_1d(checks.finite_array("times", 0.0 if times is None else times))
        if instants.ndim != 1 or instants.dtype.kind == "c":
            raise InputError(f"times must be a list of seconds; got {checks.brief(times)}")
        base, terminal = self.panels
        shape = (count, len(instants), self.resource_blocks, terminal.ports, base.ports)
        checks.fits("the CSI", shape)
        result, rng, rays = np.empty(shape, np.complex64), checks.generator(seed), _Rays(self)
        for start in range(0, count, BLOCK):
            rays.fill(result[start : start + BLOCK], instants, rng)
        return result[:, 0] if times is None else result


def _shape(name: str, value: Any, most: int) -> tuple[int, ...]:
    if np.shape(value) != (2,):
        raise InputError(f"{name} must be (rows, columns); got {checks.brief(value)}")
    return tuple(checks.integer(f"each side of {name}", side, 1, most) for side in value)


class _Rays:
    """Each array's response to every pairing of a cluster's 20 zeniths with its 20 azimuths.

    Rays are numbered by their zenith of departure. The base station's response down a column is
    then the same in every sample, and summing over rays is one matrix product for each cluster.
    """

    def __init__(self, link: CdlLink) -> None:
        self.table = table = clusters(link.profile)
        self.base, self.terminal = base, terminal = link.panels
        aod, aoa, zod, zoa = table.angles
        amplitude = np.sqrt(table.power / RAYS)
        amplitude[-1] /= RAYS**0.5 if table.los else 1  # its 20 copies add in phase
        self.down = base.down(zod) * amplitude.astype(np.float32)[:, None, None]
        self.along = base.along(zod[..., None], aod[:, None]).reshape(-1, base.columns).T.copy()
        along = terminal.along(zoa[..., None], aoa[:, None])
        arriving = along[..., None] * terminal.down(zoa)[:, :, None, None]
        self.arriving = arriving.reshape(self.along.shape[1], -1).T.copy()
        towards = np.sin(zoa[..., None]) * np.cos(aoa[:, None] - link.heading)
        self.doppler = towards.ravel() * (link.speed * link.carrier / SPEED_OF_LIGHT)
        blocks = np.arange(link.resource_blocks) - link.resource_blocks // 2
        frequency = blocks * 12 * link.subcarrier_spacing
        self.delays = phasor(-np.outer(frequency, table.delay * link.delay_spread))

    def fill(self, out: Array, instants: Array, rng: np.random.Generator) -> None:
        """Equations 7.5-28 and 7.5-29, for a block of samples."""
        table, count = self.table, len(out)
        groups = len(table.power)
        uniform = rng.random((count, 7, groups, RAYS), np.float32)
        aod, zoa, aoa = uniform[:, :3].argsort().transpose(1, 2, 0, 3)  # random coupling
        cluster = np.arange(groups)[:, None, None] * RAYS
        departure = (cluster + np.arange(RAYS)) * RAYS + aod
        arrival = (cluster + zoa) * RAYS + aoa

        # Vertical elements see only the θθ term of the 2×2 polarisation matrix.
        size = len(self.base.slants)
        matrix = phasor(np.ascontiguousarray(uniform[:, 3 : 3 + size**2].transpose(2, 1, 0, 3)))
        matrix = matrix.reshape(groups, size**2, -1)
        if table.los:
            matrix[-1] = np.array([[1], [0], [0], [-1]])[: size**2]
        if size == 2:
            fields = np.kron(self.terminal.fields, self.base.fields)
            fields = fields * np.array([1, table.leakage, table.leakage, 1])
            matrix = fields.astype(np.complex64) @ matrix

        # Samples × rays is the last axis throughout, so that NumPy's inner loops are long.
        departure, arrival = departure.reshape(groups, -1), arrival.reshape(groups, -1)
        arriving = self.arriving.take(arrival, 1).swapaxes(0, 1)[:, None, :, None]
        still = np.multiply(matrix.reshape(groups, size, 1, size, -1), arriving, order="C")
        still = still.reshape(groups, -1, 1, count * RAYS)
        along = self.along.take(departure, 1).swapaxes(0, 1)[:, None]
        for index, time in enumerate(instants):
            gain = still * phasor(self.doppler[arrival] * time)[:, None, None] if time else still
            taps = np.multiply(gain, along, order="C").reshape(groups, -1, RAYS) @ self.down
            # Many small products: for one large one, BLAS would wake threads that cost more.
            response = self.delays @ taps.reshape(groups, -1, count * self.base.rows).swapaxes(0, 1)
            response = response.reshape(*response.shape[:2], count, -1)
            out[:, index] = response.transpose(2, 1, 0, 3).reshape(out[:, index].shape)


def cdl_channel(
    profile: str, count: int, *, times: ArrayLike | None = None, seed: Seed = None, **link: Any
) -> Array:
    """CSI of CDL-`profile`: count × 13 resource blocks × 4 terminal ports × 64 base-station ports.

    Keywords are the fields of `CdlLink`. With `times` [s], an axis for them follows the first. The
    delay profile has unit power, before the elements' gain.
    """
    return CdlLink(profile, **link).draw(count, seed, times)


def los_probability(distance: ArrayLike, height: float = 1.5) -> Array:
    """The chance of a line of sight in an urban macro cell (TR 38.901, table 7.4.2-1).

    `distance` is along the ground and `height` is the terminal's [m]. Equations 2 and 3 of the
    EMEV paper misquote the table; this follows the standard.
    """
    raised = max(checks.number("height", height, 0, 23, "m") - 13, 0) / 10
    distance = checks.finite_array("distance", distance)
    checks.number("distance", distance.min(initial=0).item(), 0, np.inf, "m")
    far = np.maximum(distance, 18)
    ground = 18 / far + np.exp(-far / 63) * (1 - 18 / far)
    lift = 1 + raised**1.5 * 1.25 * (far / 100) ** 3 * np.exp(-far / 150)
    return np.asarray(np.minimum(ground * lift, 1))
