"""The controls, channel and figures that the pages about estimation share."""

from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from xlab.channels.geometry import beams, boundaries
from xlab.channels.hybrid import Paths, Scenario
from xlab.channels.noise import observe
from xlab.checks import Array
from xlab.estimation.metrics import nmse_db
from xlab.evaluation.montecarlo import MonteCarlo
from xlab.models.catalogue import ESTIMATORS
from xlab.plotting.figure import INK, Figure, axis, decibels, line, plot, signed
from xlab.ui.controls import Slider, Span, Switch
from xlab.ui.page import Changes, Frame, Settings

DISTANCES = (1, 2, 3, 5, 7, 10, 15, 20, 30, 50, 80, 100, 150, 200, 300, 500, 1000)
ANTENNAS = Slider("antennas", "M, antennas", 256, 16, 1024)
PATHS = Slider("paths", "L, paths", 6, 1, 12)
FAR_PATHS = Slider("far_paths", "L0, paths that are far", 0, 0, 12)
DISTANCE = Span("distance", "r, distance of near scatterers (m)", (10, 80), DISTANCES)
SNR = Slider("snr_db", "SNR per antenna (dB)", 10, -10, 30)
POOLED = Switch("pooled", "Pooled NMSE (off: the paper's)", True)

Estimates = Mapping[str, tuple[str, Array]]
"""For each label, a colour and an estimate of the one channel."""


def keep_far_within(s: Settings, changes: Changes, prefix: str = "") -> Changes:
    """L0 never exceeds L: lowering L drags L0 down, and raising L0 pushes L up."""
    paths, far = f"{prefix}paths", f"{prefix}far_paths"
    if getattr(s, far) <= getattr(s, paths):
        return {}
    return {far: getattr(s, paths)} if paths in changes else {paths: getattr(s, far)}


def scenario_of(s: Settings) -> Scenario:
    return Scenario(s.antennas, s.paths, s.far_paths, distance=s.distance)


def scenario_code(s: Settings) -> str:
    return f"antennas={s.antennas}, paths={s.paths}, far_paths={s.far_paths}, distance={s.distance}"


@lru_cache(2)
def one_channel(scenario: Scenario, snr_db: float, seed: int) -> tuple[Paths, Array, Array]:
    """The scatterers, the channel and its observation; the draw is fixed by the seed alone."""
    paths = scenario.draw_paths(1, seed)
    channel = paths.channel(scenario.antennas, scenario.wavelength)
    return paths, channel, observe(channel, snr_db, seed + 1)


def channel_code(s: Settings) -> str:
    return (
        f"h = xlab.hybrid_channel(1, {scenario_code(s)}, seed={s.seed})\n"
        f"y = xlab.observe(h, snr_db={s.snr_db}, seed={s.seed + 1})\n"
        f"noise_var = 10 ** ({-s.snr_db} / 10)\n"
    )


def _compared(
    channel: Array | None, estimates: Estimates, x: Array, view: Callable[[Array], Array]
) -> list[Any]:
    traces = []
    for label, (colour, estimate) in estimates.items():
        score = "" if channel is None else f" {signed(nmse_db(estimate, channel))} dB"
        width = 1 if colour == ESTIMATORS["ls"].colour else 1.5
        traces.append(line(label + score, x, view(estimate.ravel()), colour, width=width))
    if channel is not None:
        traces.insert(0, line("true", x, view(channel.ravel()), INK, width=5) | {"opacity": 0.3})
    return traces


def over_antennas(
    channel: Array | None, estimates: Estimates, note: str = "", limit: float | None = 3
) -> Figure:
    """The real part along the array. It opens on 64 antennas, which the eye can follow."""
    antennas = next(iter(estimates.values()))[1].size if channel is None else channel.size
    traces = _compared(channel, estimates, np.arange(1, antennas + 1), np.real)
    x = axis(f"antenna (of {antennas}; double-click for all)", (1, min(antennas, 64)))
    return plot(traces, x, axis("Re h", limit and (-limit, limit)), note)


def over_beams(
    channel: Array | None, estimates: Estimates, note: str = "", fixed: bool = True
) -> Figure:
    """The power in each direction."""
    sine = beams(next(iter(estimates.values()))[1] if channel is None else channel)[0]
    traces = _compared(channel, estimates, sine, lambda h: decibels(beams(h)[1], -400))
    y = axis("power (dB)", (-55, 0) if fixed else None)
    return plot(traces, axis("sin φ, direction of the beam", (-1, 1)), y, note)


def cautions(s: Settings, names: Any) -> str:
    """What a reader must know of the methods on show: extra knowledge, and unfamiliar channels."""
    rows = {name: ESTIMATORS[name] for name in names if name in ESTIMATORS}
    near, nearest = s.far_paths < s.paths, s.distance[0]
    notes = [f"{row.label} is told {row.told}." for row in rows.values() if "paths" in row.keywords]
    strange = [f"M = {s.antennas}"] * (s.antennas != 256) + [f"L = {s.paths}"] * (s.paths > 6)
    strange += [f"r = {nearest} m"] * (near and nearest < 10)
    if strange and (cnns := [rows[n].label for n in ("vmrdn", "xlcnet", "match") if n in rows]):
        notes.append(f"{', '.join(cnns)}: not trained on {', '.join(strange)}.")
    if "polarnet" in rows and near and nearest < 9:
        notes.append("polarnet saw few scatterers inside 9 m.")
    if near and nearest < boundaries(s.antennas).uniform_amplitude:
        notes.append("So close, real amplitudes would vary along the array; here they do not.")
    if s.paths == 1 and not s.pooled:
        notes.append("At L = 1 the paper's NMSE has no finite mean, so it never settles.")
    return " ".join(notes)


def streamed(run: MonteCarlo, figure: Callable[[], Figure]) -> Iterator[Frame]:
    """A frame now, and one after each job."""
    yield figure
    while not run.done:
        run.advance()
        yield figure
