"""CDL-A to CDL-E, as section 7.7.1 of 3GPP TR 38.901 defines them, on the downlink."""

import json
from dataclasses import asdict, dataclass, fields
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from xlab import checks
from xlab.channels.geometry import SPEED_OF_LIGHT, phasor
from xlab.channels.panel import PATTERNS, Panel
from xlab.checks import Array, Seed

PROFILES = ("A", "B", "C", "D", "E")
CLASSES = [f"CDL-{profile}" for profile in PROFILES]
TABLE_II_DELAY_SPREAD = dict(zip(PROFILES, (129e-9, 634e-9, 634e-9, 65e-9, 65e-9), strict=True))
RAYS = 20
MAX_SIDE = 256
"""Elements along a panel's row or column."""

_ANGLES = ("bs_bearing", "bs_slant", "ut_bearing", "ut_downtilt", "ut_slant", "heading")
_LIMITS = {
    "bs_downtilt": (-np.pi / 2, np.pi / 2, "rad"),
    "carrier": (0.5e9, 100e9, "Hz"),
    "subcarrier_spacing": (1e3, 1e7, "Hz"),
    "speed": (0, 200, "m/s"),
    "timing_offset": (-1e-4, 1e-4, "s"),
}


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
    rows = np.array([*table["clusters"], table["los"]] if los else table["clusters"])
    centres = rows[:, 2:].T[..., None]
    angles = centres + np.outer(table["spreads_deg"], tables["ray_offsets"])[:, None]
    if los:
        angles[:, -1] = centres[:, -1]
    power = 10 ** (rows[:, 1] / 10)
    leakage = 10 ** (-table["xpr_db"] / 20)
    return Clusters(rows[:, 0], power / power.sum(), np.radians(angles), leakage, los)


@dataclass(frozen=True)
class CdlLink:
    """A profile between two panels.

    The default delay spreads, sizes and frequencies are Table II of the EMEV paper
    (arXiv:2204.05052). It gives no attitude, pattern or polarisation: those defaults are ours.
    """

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
    bs_downtilt: float = 0.0
    """Of the base station's broadside, below the horizon [rad]."""
    bs_slant: float = 0.0
    """The base station's rotation about its broadside [rad]."""
    ut_downtilt: float = 0.0
    ut_slant: float = 0.0
    timing_offset: float = 0.0
    """Added to every delay [s], as when the receiver's clock is early."""

    def __post_init__(self) -> None:
        checks.choice("polarisation", self.polarisation, ("single", "dual"))
        for pattern in ("bs_pattern", "ut_pattern"):
            checks.choice(pattern, getattr(self, pattern), PATTERNS)
        limits = dict.fromkeys(_ANGLES, (-2 * np.pi, 2 * np.pi, "rad")) | _LIMITS
        if self.delay_spread is not None:
            limits["delay_spread"] = (0, 1e-4, "s")
        # A None stays None, so that `dataclasses.replace` finds the new link's own default.
        vars(self).update(
            {name: checks.number(name, getattr(self, name), *limits[name]) for name in limits},
            profile=profile_letter(self.profile),
            resource_blocks=checks.integer("resource_blocks", self.resource_blocks, 1, 275),
            bs_shape=_shape("bs_shape", self.bs_shape, 1024),
            ut_shape=_shape("ut_shape", self.ut_shape, 256),
        )

    @property
    def rms_delay_spread(self) -> float:
        """The delay spread in use [s]."""
        default = TABLE_II_DELAY_SPREAD[self.profile]
        return default if self.delay_spread is None else self.delay_spread

    @property
    def panels(self) -> tuple[Panel, Panel]:
        """The base station's and the terminal's."""
        dual = self.polarisation == "dual"
        bs_shape = self.bs_shape or ((4, 8) if dual else (8, 8))
        ut_shape = self.ut_shape or ((2, 1) if dual else (2, 2))
        bs_attitude = self.bs_bearing, self.bs_downtilt, self.bs_slant
        ut_attitude = self.ut_bearing, self.ut_downtilt, self.ut_slant
        return (
            Panel(*bs_shape, (-45, 45) if dual else (0,), self.bs_pattern, *bs_attitude),
            Panel(*ut_shape, (0, 90) if dual else (0,), self.ut_pattern, *ut_attitude),
        )

    def settings(self) -> dict[str, Any]:
        """Every field, with the defaults filled in."""
        base, terminal = self.panels
        return asdict(self) | {
            "delay_spread": self.rms_delay_spread,
            "bs_shape": (base.rows, base.columns),
            "ut_shape": (terminal.rows, terminal.columns),
        }

    def draw(self, count: int, seed: Seed = None, times: ArrayLike | None = None) -> Array:
        """count × [times ×] resource blocks × terminal ports × base-station ports."""
        count = checks.integer("count", count, 1, 2**31)
        instants = np.atleast_1d(checks.finite_array("times", 0.0 if times is None else times))
        if instants.ndim != 1 or instants.dtype.kind == "c" or not len(instants):
            raise checks.refusal("times", "a list of seconds", times)
        base, terminal = self.panels
        shape = (count, len(instants), self.resource_blocks, terminal.ports, base.ports)
        checks.fits("the CSI", shape)
        result, rng = np.empty(shape, np.complex64), checks.generator(seed)
        rays, block = _rays(self), max(1, 2048 // (terminal.ports * base.ports))  # fits the cache
        for start in range(0, count, block):
            rays.fill(result[start : start + block], instants, rng)
        return result[:, 0] if times is None else result


def profile_letter(name: Any) -> str:
    """The letter of a profile that is written as "A", "a" or "CDL-A"."""
    letter = name.upper().removeprefix("CDL-") if isinstance(name, str) else name
    return checks.choice("profile", letter, PROFILES)


def cdl_link(profile: str, keywords: dict[str, Any]) -> CdlLink:
    """A link from a caller's keywords, of which some may be mistyped."""
    checks.keywords(keywords, [field.name for field in fields(CdlLink) if field.name != "profile"])
    return CdlLink(profile, **keywords)


def _shape(name: str, value: Any, most: int) -> tuple[int, int] | None:
    if value is None:
        return None
    sides = checks.finite_array(name, value)
    if sides.shape != (2,):
        raise checks.refusal(name, "(rows, columns)", value)
    rows, columns = (checks.integer(f"each side of {name}", side, 1, MAX_SIDE) for side in sides)
    if rows * columns > most:
        raise checks.refusal(name, f"at most {most} elements in all", value)
    return rows, columns


class _Rays:
    """Each panel's response to every pairing of a cluster's 20 zeniths with its 20 azimuths.

    A sample only chooses among these pairings, so no angle is worked out twice.
    """

    def __init__(self, link: CdlLink) -> None:
        self.table = table = clusters(link.profile)
        base, terminal = link.panels
        aod, aoa, zod, zoa = table.angles

        def pairings(zenith: Array, azimuth: Array) -> tuple[Array, Array]:
            """Flat lists, in the order clusters × zeniths × azimuths."""
            return np.repeat(zenith, RAYS), np.tile(azimuth, RAYS).ravel()

        self.bs_phases, self.bs_fields = base.response(*pairings(zod, aod))
        zenith, azimuth = pairings(zoa, aoa)
        self.ut_phases, self.ut_fields = terminal.response(zenith, azimuth)
        towards = np.sin(zenith) * np.cos(azimuth - link.heading)
        self.doppler = towards * (link.speed * link.carrier / SPEED_OF_LIGHT)

        amplitude = np.sqrt(table.power / RAYS)
        if table.los:
            amplitude[-1] /= RAYS**0.5  # its 20 copies add in phase
        blocks = np.arange(link.resource_blocks) - link.resource_blocks // 2
        frequency = blocks * 12 * link.subcarrier_spacing
        delay = table.delay * link.rms_delay_spread + link.timing_offset
        self.cluster_gains = phasor(-np.outer(frequency, delay)) * amplitude.astype(np.float32)

    def fill(self, out: Array, instants: Array, rng: np.random.Generator) -> None:
        """Equations 7.5-28 and 7.5-29, for a block of samples.

        Every array starts with the axes samples × clusters × rays.
        """
        table, count, groups = self.table, len(out), len(self.table.power)
        uniform = rng.random((count, 7, groups, RAYS), np.float32).swapaxes(0, 1)
        aod, zoa, aoa = uniform[:3].argsort()  # random coupling, to rays in the order of their ZoD
        first = np.arange(groups)[:, None] * RAYS
        departure = (first + np.arange(RAYS)) * RAYS + aod
        arrival = (first + zoa) * RAYS + aoa

        # Each ray's 2×2 polarisation matrix: the θθ, θφ, φθ and φφ terms.
        matrix = phasor(uniform[3:])
        matrix[1:3] *= table.leakage
        if table.los:
            matrix[:, :, -1] = np.reshape([1, 0, 0, -1], (4, 1, 1))
        sent_theta, sent_phi = np.moveaxis(self.bs_fields.take(departure, 0), (-1, -2), (0, 1))
        seen_theta, seen_phi = np.moveaxis(self.ut_fields.take(arrival, 0), (-1, -2), (0, 1))
        theta = matrix[0] * sent_theta + matrix[1] * sent_phi
        phi = matrix[2] * sent_theta + matrix[3] * sent_phi
        gain = seen_theta[:, None] * theta + seen_phi[:, None] * phi

        # Rows: the terminal's polarisation, its element, and the base station's polarisation.
        at_element = np.moveaxis(self.ut_phases.take(arrival, 0), -1, 0)
        received = np.multiply(gain[:, None], at_element[:, None], order="C")
        received = received.reshape(-1, count, groups, RAYS)
        sent = self.bs_phases.take(departure, 0)
        for index, time in enumerate(instants):
            moved = received * phasor(self.doppler[arrival] * time) if time else received
            taps = np.moveaxis(moved, 0, 2) @ sent  # the sum over each cluster's rays
            response = self.cluster_gains @ taps.reshape(count, groups, -1)
            out[:, index] = response.reshape(out[:, index].shape)


_rays = lru_cache(len(PROFILES))(_Rays)
"""A sweep draws many small blocks from each of its links."""


def cdl_channel(
    profile: str, count: int, *, times: ArrayLike | None = None, seed: Seed = None, **link: Any
) -> Array:
    """CSI of CDL-`profile`: count × 13 resource blocks × 4 terminal ports × 64 base-station ports.

    Keywords are the fields of `CdlLink`. With `times` [s], an axis for them follows the first. The
    delay profile has unit power, before the elements' gain.
    """
    return cdl_link(profile, link).draw(count, seed, times)


def los_probability(distance: ArrayLike, height: float = 1.5) -> Array:
    """The chance of a line of sight in an urban macro cell (TR 38.901, table 7.4.2-1).

    `distance` is along the ground and `height` is the terminal's [m]. Equations 2 and 3 of the
    EMEV paper misquote the table; this follows the standard.
    """
    raised = max(checks.number("height", height, 0, 23, "m") - 13, 0) / 10
    distance = checks.real_array("distance", distance, 0, 1e9, "m")
    far = np.maximum(distance, 18)
    ground = 18 / far + np.exp(-far / 63) * (1 - 18 / far)
    lift = 1 + raised**1.5 * 1.25 * (far / 100) ** 3 * np.exp(-far / 150)
    return np.asarray(np.minimum(ground * lift, 1))
