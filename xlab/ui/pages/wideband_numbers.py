"""The numbers of the wideband page. Its Code buttons show these functions as they stand."""

from collections.abc import Iterator
from typing import Any

import numpy as np

import xlab
from xlab.channels.geometry import SPEED_OF_LIGHT
from xlab.checks import Array
from xlab.evaluation.estimation_sweep import Sweep
from xlab.ui.pages.common import in_db, nmse_table
from xlab.ui.results import Table

DRAWS = 48
BANDWIDTHS_GHZ = (0.1, 0.3, 1, 2, 5, 10, 20)
METHODS = ("psomp", "psigw", "nomp", "bound")

Link = dict[str, Any]
"""The `antennas` and `carrier` [GHz], and the user's `angle` [degrees] and `distance` [m]."""


def receiver(link: Link, bandwidth: float, subcarriers: int) -> xlab.System:
    """Its antennas are half a wavelength apart at the carrier. `bandwidth` is in GHz."""
    wavelength = SPEED_OF_LIGHT / (link["carrier"] * 1e9)
    hertz = bandwidth * 1e9
    return xlab.System(link["antennas"], wavelength, bandwidth=hertz, subcarriers=subcarriers)


def user_channel(link: Link, system: xlab.System) -> Array:
    """The user's line of sight: subcarriers × antennas."""
    one_path = xlab.Paths(np.radians([link["angle"]]), np.array(link["distance"]), np.ones(1))
    return one_path.channel(system)[0]


def gain(link: Link, bandwidth: float, delay_lines: int, points: int) -> Array:
    """The gain at the user, from 0 to 1, at an odd number of `points` from edge to edge."""
    # Subcarriers stop half a step short of a band's edges, so this band is one step wider.
    h = user_channel(link, receiver(link, bandwidth * points / (points - 1), points))
    at_carrier = h[points // 2]
    # Phase shifters undo the phases at the carrier. What is left, only a delay can undo.
    left = h * at_carrier.conj()
    # Each delay line serves a group of neighbours, and is right for the one in their middle.
    groups = left.reshape(points, delay_lines, -1)
    middle = groups[:, :, groups.shape[2] // 2, None]
    return np.abs((groups * middle.conj()).mean((1, 2))) ** 2


def half_power_band(link: Link, delay_lines: int) -> float:
    """The bandwidth [GHz] whose edges lose 3 dB, by bisection. Infinite past 0.6 of the carrier."""
    narrow, wide = 0.01, 0.6 * link["carrier"]
    if gain(link, wide, delay_lines, 3)[0] > 0.5:
        return np.inf
    while wide > 1.002 * narrow:
        middle = (narrow * wide) ** 0.5
        holds = gain(link, middle, delay_lines, 3)[0] > 0.5
        narrow, wide = (middle, wide) if holds else (narrow, middle)
    return float((narrow * wide) ** 0.5)


def verdict(link: Link, bandwidth: float, delay_lines: int = 1) -> Table:
    """What the band costs. One delay line, common to all antennas, is as good as none."""
    across = gain(link, bandwidth, delay_lines, 201)
    return {
        "half_power_band_ghz": half_power_band(link, delay_lines),
        "edge_loss_db": -in_db(across[0]),
        "mean_loss_db": -in_db(across.mean()),
    }


def phase_shifters_verdict(link: Link, bandwidth: float) -> Table:
    return verdict(link, bandwidth)


def gains(link: Link, bandwidth: float, delay_lines: int = 1) -> list[Table]:
    """The gain across the band: with phase shifters alone, some delay lines, and one each."""
    frequency = link["carrier"] + bandwidth * np.linspace(-0.5, 0.5, 201)
    return [
        {"delay_lines": lines, "frequency_ghz": frequency}
        | {"gain_db": in_db(gain(link, bandwidth, lines, len(frequency)))}
        for lines in sorted({1, delay_lines, link["antennas"]})
    ]


def phase_shifters_gains(link: Link, bandwidth: float) -> list[Table]:
    return gains(link, bandwidth)


def footprints(link: Link, frequency: Array, drift: Array) -> Table:
    """Where a beam is within 3 dB of its peak, as an outline for each frequency [GHz].

    `drift` is the factor by which its sin φ and its curvature cos²φ/r differ from the user's.
    """
    antennas, sine = link["antennas"], np.sin(np.radians(link["angle"]))
    curvature = (1 - sine**2) / link["distance"]
    field = xlab.boundaries(antennas, receiver(link, 0, 1).wavelength)
    # In those two coordinates the outline is close to an ellipse. It shrinks as f grows.
    around, size = np.linspace(0, 2 * np.pi, 61), link["carrier"] / frequency
    sines = drift * sine + size * 0.886 / antennas * np.cos(around)
    curvatures = drift * curvature + size / field.focusing * np.sin(around)
    sines = sines.clip(-1, 1)  # nothing radiates past the array's end
    distance = (1 - sines**2) / np.maximum(curvatures, 1e-9)
    outline = {"angle_deg": np.degrees(np.arcsin(sines)), "distance_m": distance.clip(0.01, 1e4)}
    return {"frequency_ghz": frequency, **outline, "fresnel_m": field.fresnel}


def with_phase_shifters(link: Link, bandwidth: float) -> Table:
    """The phases stay as they are, so the delays that they stand for shrink as f grows."""
    frequency = link["carrier"] + bandwidth * np.linspace(-0.5, 0.5, 7)[:, None]
    return footprints(link, frequency, drift=link["carrier"] / frequency)


def with_delays(link: Link, bandwidth: float) -> Table:
    """A true delay is right at every frequency."""
    frequency = link["carrier"] + bandwidth * np.linspace(-0.5, 0.5, 7)[:, None]
    return footprints(link, frequency, drift=np.ones_like(frequency))


def arrivals(link: Link, delay_lines: int) -> Table:
    """When the wave reaches each antenna, after the first, and what its delay line makes up for."""
    antennas, wavelength = link["antennas"], receiver(link, 0, 1).wavelength
    phase = xlab.phase_across(antennas, np.radians(link["angle"]), link["distance"], wavelength)
    late_ns = (phase.max() - phase) / (2 * np.pi * link["carrier"])
    group = antennas // delay_lines
    undone_ns = late_ns[group // 2 :: group].repeat(group)
    return {"antenna": np.arange(1, antennas + 1), "late_ns": late_ns, "undone_ns": undone_ns}


def as_received(link: Link, bandwidth: float, subcarriers: int, snr_db: int, seed: int) -> Table:
    """Each subcarrier's power in the carrier's beams, within 12 beamwidths of the user."""
    system = receiver(link, bandwidth, subcarriers)
    y = system.observe(user_channel(link, system), snr_db, seed)
    # Turned and focused on the user as the carrier sees it, so that the user is at zero.
    sine, power = xlab.beams(y * user_channel(link, system.at_carrier()).conj(), oversample=4)
    beamwidths = sine * link["antennas"] / 2
    near = abs(beamwidths) <= 12
    frequency = link["carrier"] + system.offsets[:, None] / 1e9
    place = {"frequency_ghz": frequency, "beamwidths": beamwidths[near]}
    return place | {"power_db": in_db(power[:, near])}


def streamed(link: Link, bands: Any, subcarriers: int, snr_db: int, seed: int) -> Iterator[Sweep]:
    """The estimators on the user's one path, over these bandwidths [GHz], as the draws come in."""
    angle, system = np.radians(link["angle"]), receiver(link, bands[0], subcarriers)
    path = {"paths": 1, "far_paths": 0, "unit_power": True}
    place = {"sector": (angle, angle), "distance": (link["distance"], link["distance"])}
    held: dict[str, Any] = {"system": system, "snr_db": snr_db, "seed": seed, **path, **place}
    hertz = 1e9 * np.array(bands)
    return xlab.sweep(METHODS, "bandwidth", hertz, count=DRAWS, wait=False, **held).stream()


def against_bandwidth(link: Link, subcarriers: int, snr_db: int, seed: int) -> Iterator[Any]:
    for sweep in streamed(link, BANDWIDTHS_GHZ, subcarriers, snr_db, seed):
        tables = [nmse_table(sweep, name) for name in METHODS]
        yield [{"bandwidth_ghz": BANDWIDTHS_GHZ} | table for table in tables]


def cost_and_gain(
    link: Link, bandwidth: float, subcarriers: int, snr_db: int, seed: int
) -> Iterator[Table]:
    """This band against one of 1 MHz, which is too narrow to split, with the same noise."""
    for sweep in streamed(link, (0.001, bandwidth), subcarriers, snr_db, seed):
        nmse, narrow, wide = sweep.nmse_db(pooled=True), 0, 1
        yield {
            "split_costs_psigw_db": nmse["psigw"][wide] - nmse["psigw"][narrow],
            "split_costs_psomp_db": nmse["psomp"][wide] - nmse["psomp"][narrow],
            "delay_gains_db": nmse["psigw"][narrow] - nmse["nomp"][narrow],
            "draws": sweep.draws,
        }
