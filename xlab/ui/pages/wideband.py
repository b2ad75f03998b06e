"""Why does a wide band break the beam? The numbers are in `wideband_numbers`. No torch loads."""

import numpy as np

from xlab.plotting.curves import level, styles
from xlab.plotting.figure import INK, Figure, axis, dots, heat, line, mark, plot, signed
from xlab.ui.controls import Slider, Stops
from xlab.ui.page import Changes, Page, Panel, Settings, View
from xlab.ui.pages import common
from xlab.ui.pages import wideband_numbers as numbers
from xlab.ui.results import Table

RAINBOW = ("#D7301F", "#F07F13", "#D4B300", "#2CA25F", "#17BECF", "#2B6FD6", "#8E44C9")
"""From the lowest frequency to the highest, as in light."""
PHASES, SOME_DELAYS, DELAYS = "#D55E00", "#009E73", "#1F82C4"
ROWS = styles({name: name for name in numbers.METHODS})
BANDS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10, 12, 15, 20)
RINGS = (0.5, 1, 2, 3, 5, 10, 20, 30, 50, 100, 200)
LINK = ("carrier", "antennas", "distance", "angle")
CONTROLS = [
    Stops("delay_lines", "Q, delay lines", 4, [2**n for n in range(11)]),
    Stops("bandwidth", "B, bandwidth (GHz)", 5, BANDS),
    Slider("carrier", "f, carrier (GHz)", 100, 28, 300),
    Stops("antennas", common.ANTENNAS.label, 256, [2**n for n in range(4, 11)]),
    Stops(
        "distance", "r, user's distance (m)", 3, (1, 1.5, 2, 3, 4, 6, 8, 10, 15, 20, 30, 50, 100)
    ),
    Slider("angle", "φ, user's angle (degrees)", 45, -70, 70),
    Stops("subcarriers", "K, subcarriers", 16, (2, 4, 8, 16, 32)),
    Slider("snr_db", common.SNR.label, 0, -10, 30),
]
PRESETS: dict[str, Changes] = {
    "Today: 400 MHz at 28 GHz, M = 16": {"bandwidth": 0.4, "carrier": 28, "antennas": 16},
    "The same band, M = 256": {"bandwidth": 0.4, "carrier": 28, "antennas": 256},
    "Terahertz: 20 GHz at 300 GHz": {"bandwidth": 20, "carrier": 300, "antennas": 512},
}


def couple(s: Settings, changes: Changes) -> Changes:
    return {"delay_lines": min(s.delay_lines, s.antennas)}


def decibels(value: float) -> str:
    """A difference, which is never shown as −0.0."""
    return f"{signed(round(float(value), 1) + 0.0)} dB"


def draw_verdict(s: Settings, table: Table) -> Figure:
    band = table["half_power_band_ghz"]
    widest = f"over {0.6 * s.carrier:.0f}" if np.isinf(band) else f"{float(f'{band:.2g}'):g}"
    edge = table["edge_loss_db"]
    facts = [
        (f"{widest} GHz", "B whose edges lose 3 dB"),
        ("over 40 dB" if edge > 40 else decibels(edge), "lost at this band's edges"),
        (decibels(table["mean_loss_db"]), "lost over the band"),
    ]
    return Figure(facts=facts)


def draw_footprints(s: Settings, table: Table) -> Figure:
    traces = []
    rows = zip(table["frequency_ghz"], table["angle_deg"], table["distance_m"], strict=True)
    for index, ((frequency,), angle, distance) in enumerate(rows):
        spot = line(f"{frequency:g} GHz", angle, distance, RAINBOW[index], width=2)
        traces.append(spot | {"fill": "toself", "showlegend": index % 3 == 0})
    user = dots("user", [s.angle], [s.distance], INK, symbol="x", size=11)
    # Both maps have the span that the phase shifters' beams need, in steps so that it seldom moves.
    spread = numbers.with_phase_shifters(link_of(s), s.bandwidth)["angle_deg"] - s.angle
    span = next(step for step in (2, 6, 20, 180) if step > abs(spread).max())
    x = axis("φ (degrees)", (max(s.angle - span, -90), min(s.angle + span, 90)))
    y = axis("r (m)", (s.distance / 3, s.distance * 3), log=True, fixedrange=True, tickvals=RINGS)
    note = "Each outline is 3 dB below its beam's peak."
    if s.distance < table["fresnel_m"]:
        note = "Inside the Fresnel distance, these outlines are only rough."
    return plot([*traces, user], x, y, note)


def draw_gains(s: Settings, tables: list[Table]) -> Figure:
    looks = {1: ("phase shifters", PHASES), s.antennas: ("true time delays", DELAYS)}
    traces = []
    for table in tables:
        lines = table["delay_lines"]
        name, colour = looks.get(lines, (f"with {lines} delay lines", SOME_DELAYS))
        traces.append(line(name, table["frequency_ghz"], table["gain_db"], colour, width=2.5))
    edges = tables[0]["frequency_ghz"][[0, -1]]
    traces.append(level("−3 dB", edges, -3, INK, "dot"))
    return plot(traces, axis("frequency (GHz)", edges), axis("gain (dB)", (-30, 2), floor=True))


def draw_arrivals(s: Settings, table: Table) -> Figure:
    traces = [
        line("the wave's delay", table["antenna"], table["late_ns"], DELAYS, width=2.5),
        line("undone by delay lines", table["antenna"], table["undone_ns"], SOME_DELAYS),
    ]
    note = (
        f"The wave takes {table['late_ns'].max():.3g} ns to cross the array, and 1/B is "
        f"{1 / s.bandwidth:.3g} ns. Each step must be shorter than 1/B."
    )
    return plot(traces, axis("antenna", (1, s.antennas)), axis("delay (ns)", (-0.03, 1)), note)


def draw_received(s: Settings, table: Table) -> Figure:
    grid = {"x": table["beamwidths"], "y": table["frequency_ghz"][:, 0]}
    image = heat("power (dB)", np.rint(table["power_db"]).astype(np.int8), (-25, 0), "dB", **grid)
    note = "One path. A method that ignores the split expects an upright line."
    return plot([image], axis("beamwidths from the user"), axis("frequency (GHz)"), note)


def draw_nmse(s: Settings, tables: list[Table]) -> Figure:
    traces = []
    for table in tables:
        traces += common.nmse_traces(ROWS[table["method"]], table["bandwidth_ghz"], table, True)
    note = (
        "NOMP fits one gain and one delay to a path, and models the split. P-SOMP and P-SIGW fit "
        f"a gain for each subcarrier, and ignore it. {tables[0]['draws']} draws a point."
    )
    x = axis("B (GHz)", (0.09, 22), log=True, tickvals=[0.1, 0.3, 1, 3, 10])
    y = axis("NMSE (dB)", (-38 - s.snr_db, 2))
    return plot(traces, x, y, note, shapes=[mark(s.bandwidth)])


def draw_cost(s: Settings, table: Table) -> Figure:
    facts = [
        (decibels(table["split_costs_psigw_db"]), "the split costs P-SIGW"),
        (decibels(table["split_costs_psomp_db"]), "it costs P-SOMP"),
        (decibels(table["delay_gains_db"]), "gained by fitting a delay"),
    ]
    return Figure(facts=facts, note=f"NMSE, over {table['draws']} draws")


def link_of(s: Settings) -> numbers.Link:
    return {key: getattr(s, key) for key in LINK}


def page() -> Page:
    panels = [
        Panel("answer", "Phase shifters", numbers.phase_shifters_verdict, draw_verdict),
        Panel("phases", "Beams of phase shifters", numbers.with_phase_shifters, draw_footprints),
        Panel("delays", "Beams of true time delays", numbers.with_delays, draw_footprints),
        Panel("gain", "Gain at the user", numbers.phase_shifters_gains, draw_gains),
        Panel("cured", "With Q delay lines", numbers.verdict, draw_verdict),
        Panel("cure", "Gain at the user", numbers.gains, draw_gains),
        Panel("arrivals", "Delay across the array", numbers.arrivals, draw_arrivals),
        Panel("cost", "In estimation", numbers.cost_and_gain, draw_cost, streams=True),
        Panel("received", "What the array sees", numbers.as_received, draw_received),
        Panel("nmse", "NMSE against B", numbers.against_bandwidth, draw_nmse, streams=True),
    ]
    shared = f"bandwidth {' '.join(LINK)}"
    maps = " / ".join(["phases delays"] * 3 + ["gain gain"] * 2)
    errors = "received received nmse nmse nmse"
    views = [
        View("split", "The split", maps, shared, answer="answer", buttons=[]),
        View("cure", "The cure", "cure arrivals", f"delay_lines {shared}", "cured", buttons=[]),
        View("estimation", "Estimation", errors, f"{shared} subcarriers snr_db", answer="cost"),
    ]
    return Page(
        "wideband", CONTROLS, panels, views, PRESETS, couple=couple, given={"link": link_of}
    )
