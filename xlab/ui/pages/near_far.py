"""When does the plane-wave model break, and what does it cost? This page never loads torch."""

import numpy as np

from xlab.channels.focus import array_gain, phase_across, polar_spectrum
from xlab.channels.geometry import SPEED_OF_LIGHT, aperture, beams, boundaries, steering
from xlab.channels.hybrid import Paths, Scenario
from xlab.checks import Array
from xlab.plotting.figure import (
    INK,
    Figure,
    axis,
    decibels,
    dots,
    heat,
    line,
    mark,
    plot,
    signed,
)
from xlab.ui.controls import Choice, Measure, Slider, Stops
from xlab.ui.page import Changes, Page, Panel, Settings, View
from xlab.ui.pages import top_view
from xlab.ui.pages.common import ANTENNAS, FAR_PATHS, PATHS, keep_far_within

NEAR, FAR = "#D55E00", "#1F82C4"
GLOW = [[0, "rgba(230,159,0,0)"], [0.45, "rgba(230,159,0,0.55)"], [0.85, "#D55E00"], [1, "#A01000"]]
_DECADE = "10 11 12 13 15 16 18 20 22 24 27 30 33 36 40 43 47 50 56 62 68 75 80 90"
DISTANCES = [int(step) * scale / 10 for scale in (1, 10, 100) for step in _DECADE.split()] + [
    1000.0
]
CONTROLS = [
    Stops("distance", "r, user's distance (m)", 12.0, DISTANCES),
    Slider("angle", "φ, user's angle (degrees)", 20, -89, 89),
    ANTENNAS,
    Slider("carrier", "f, carrier (GHz)", 30, 3, 100),
    Choice("hold", "As f moves, hold", "antennas", {"antennas": "M", "aperture": "the aperture D"}),
    Choice(
        "beam", "Beam", "focused", {"focused": "focused on the user", "steered": "steered at φ"}
    ),
    Slider(PATHS.key, "L, paths (the first is the user's)", 3, 1, 12),
    Slider(FAR_PATHS.key, FAR_PATHS.label, 1, 0, 12),
]
HELD_APERTURE = Measure("aperture", "D (m)", 1.279, 0.02, 52)


def wavelength(s: Settings) -> float:
    return float(SPEED_OF_LIGHT / (s.carrier * 1e9))


def couple(s: Settings, changes: Changes) -> Changes:
    forced = keep_far_within(s, changes)
    if s.hold == "aperture" and "carrier" in changes and "antennas" not in changes:
        return forced | {"antennas": int(np.clip(round(2 * s.aperture / wavelength(s)), 16, 1024))}
    if changes.keys() & {"antennas", "carrier", "hold"} and "aperture" not in changes:
        return forced | {"aperture": HELD_APERTURE.check(aperture(s.antennas, wavelength(s)))}
    return forced


def scatterers(s: Settings) -> Paths:
    """The user's own path, then random ones. It is far only if all of them are."""
    others = Scenario(paths=12, far_paths=0).draw_paths(1, s.seed)
    angle, distance = others.angle[:, : s.paths], others.distance[:, : s.paths]
    gain = np.exp(1j * np.angle(others.gain[:, : s.paths])) / s.paths**0.5
    angle[0, 0], distance[0, 0] = np.radians(s.angle), s.distance
    distance[0, s.paths - s.far_paths :] = np.inf
    return Paths(angle, distance, gain)


def gain_grid(s: Settings) -> tuple[Array, Array, Array]:
    """The gain [dB] on rings × directions; the directions crowd round the user's."""
    sine = np.sin(np.radians(s.angle))
    spread = np.sinh(np.linspace(-1, 1, 49) * np.arcsinh(s.antennas)) * 2 / s.antennas
    sines = sine + spread[np.abs(sine + spread) <= 1]
    rings = np.geomspace(*top_view.REACH, 41)
    rings[np.abs(np.log(rings / s.distance)).argmin()] = s.distance
    gain = array_gain(beam_of(s), sines, rings[:, None], wavelength(s))
    return sines, rings, decibels(gain, -30)


def beam_of(s: Settings) -> Array:
    inverse = (s.beam == "focused") / s.distance
    return steering(s.antennas, np.sin(np.radians(s.angle)), inverse, wavelength(s))


def plan_view(s: Settings) -> Figure:
    size, here = (
        aperture(s.antennas, wavelength(s)),
        boundaries(s.antennas, wavelength(s), np.radians(s.angle)),
    )
    angles = np.linspace(-np.pi / 2, np.pi / 2, 91)
    around = boundaries(s.antennas, wavelength(s), angles)
    traces = [top_view.shading(*gain_grid(s), GLOW), *top_view.frame()]
    for key, name, colour, dash in (
        ("rayleigh", "Rayleigh 2D²/λ", FAR, "solid"),
        ("effective_rayleigh", "far beam loses 5%", "#56B4E9", "dash"),
        ("focusing", "focus has a depth", "#009E73", "dashdot"),
        ("fresnel", "Fresnel", "#CC79A7", "solid"),
        ("uniform_amplitude", "amplitude varies", "#999999", "dot"),
    ):
        label = f"{name}: {top_view.metres(getattr(here, key))}"
        traces.append(line(label, *top_view.place(angles, getattr(around, key)), colour, dash=dash))
    paths, half = scatterers(s), top_view.radius(size / 2)
    traces += [
        line(f"array, D = {top_view.metres(size)}", [-half, half], [0, 0], INK, width=6),
        dots(
            "scatterers (far: on the rim)",
            *top_view.place(paths.angle[0, 1:], paths.distance[0, 1:]),
            INK,
            symbol="x",
            size=8,
        ),
        dots(
            "user",
            *top_view.place(np.radians([s.angle]), s.distance),
            INK,
            symbol="circle-open",
            size=15,
            line={"width": 2},
        ),
    ]
    side = "inside" if s.distance < here.rayleigh else "beyond"
    note = (
        f"The user is {side} the Rayleigh distance. Orange is the beam's gain. Click to move the "
        "user."
    )
    if abs(size - s.aperture) > wavelength(s) and s.antennas in ANTENNAS.ends():
        note += f" M has reached {s.antennas}, so D is no longer held."
    if s.distance < here.uniform_amplitude:
        note += " So close, real amplitudes would vary along the array; this model's do not."
    return top_view.figure(traces, note)


def move_user(s: Settings, x: float, y: float) -> Changes:
    angle, distance = top_view.locate(x, y)
    return {
        "angle": int(np.clip(round(np.degrees(angle)), -89, 89)),
        "distance": float(np.clip(distance, 1, 1000)),
    }


def beam_close_up(s: Settings) -> Figure:
    offset, decades = np.linspace(-8, 8, 41), np.linspace(0, 3, 43)
    sines = np.sin(np.radians(s.angle)) + offset * 2 / s.antennas
    gain = array_gain(beam_of(s), sines.clip(-1, 1), 10 ** decades[:, None], wavelength(s))
    gain = np.where(np.abs(sines) <= 1, decibels(gain), np.nan)  # no direction lies past ±90°
    image = heat("gain (dB)", gain, (-20, 0), "dB", x=offset, y=decades, zsmooth="fast")
    ring = {"symbol": "circle-open", "size": 13, "line": {"width": 2}}
    user = dots("user", [0], [np.log10(s.distance)], NEAR, **ring)
    y = axis("distance (m)", (0, 3.03), tickvals=[0, 1, 2, 3], ticktext=["1", "10", "100", "1000"])
    return plot([image, user], axis("beamwidths from the user", (-8, 8)), y, showlegend=False)


def phase(s: Settings) -> Figure:
    spherical, planar = (
        phase_across(s.antennas, np.radians(s.angle), r, wavelength(s))
        for r in (s.distance, np.inf)
    )
    x, lag = np.linspace(-1, 1, s.antennas), planar - spherical
    traces = [
        line("spherical", x, lag / np.pi, NEAR, width=2.5),
        line("planar", [-1, 1], [0, 0], FAR),
        line("π/8", [-1, 1], [1 / 8, 1 / 8], INK, dash="dash", width=1),
    ]
    top = next(limit for limit in (0.5, 4, 32, 256, np.inf) if lag.max() / np.pi <= limit)
    y = axis("phase lag (π rad)", (-top / 20, top) if np.isfinite(top) else None)
    return plot(
        traces,
        axis("place on the array (D/2)", (-1, 1)),
        y,
        f"At the ends: {lag.max() / np.pi:.3g}π.",
    )


def loss(s: Settings) -> Figure:
    sine, distances = np.sin(np.radians(s.angle)), np.append(np.geomspace(1, 1000, 120), s.distance)
    gain = decibels(array_gain(steering(s.antennas, sine), sine, distances, wavelength(s)))
    traces = [
        line("steered beam", distances[:-1], gain[:-1], FAR),
        dots("user", distances[-1:], gain[-1:], NEAR, size=10),
    ]
    x, y = axis("distance (m)", (1, 1050), log=True), axis("gain (dB)", (-25, 1))
    return plot(
        traces, x, y, f"It loses {signed(abs(gain[-1]), 2)} dB at the user.", showlegend=False
    )


def angle_domain(s: Settings) -> Figure:
    paths = scatterers(s)
    sine, power = beams(paths.channel(s.antennas, wavelength(s))[0], 2)
    curve = line("channel", sine, decibels(power), FAR, width=1.5)
    note = "Dotted lines are the true directions. A far path is one spike; a near one smears."
    shapes = [mark(float(np.sin(angle))) for angle in paths.angle[0]]
    return plot(
        [curve],
        axis("sin φ", (-1, 1)),
        axis("power (dB)", (-40, 2)),
        note,
        shapes=shapes,
        margin={"r": 70},
    )


def polar_rings(s: Settings) -> tuple[float, int]:
    """The largest cos²φ/r on show, and enough rings to catch every peak."""
    top = 0.12 if np.cos(np.radians(s.angle)) ** 2 / s.distance <= 0.11 else 1.1
    return top, 40 * int(np.clip(np.ceil(top * s.antennas**2 * wavelength(s) / 400), 1, 8))


def polar_domain(s: Settings) -> Figure:
    paths, (top, rings) = scatterers(s), polar_rings(s)
    channel, bend = paths.channel(s.antennas, wavelength(s))[0], np.linspace(0, top, rings)
    columns = np.arange(0, 2 * s.antennas, -(-s.antennas // 256))  # a pixel shows its largest bin
    power = np.maximum.reduceat(polar_spectrum(channel, bend, wavelength(s)), columns, 1)
    power, bend = power.reshape(40, rings // 40, -1).max(1), bend.reshape(40, -1).mean(1)
    z = np.rint(decibels(power, -60)).astype(np.int8)
    image = heat(
        "power (dB)", z, (-25, 0), "dB", x=beams(channel, 2)[0][columns], y=bend, zsmooth="fast"
    )
    true = dots(
        "true paths",
        np.sin(paths.angle[0]),
        np.cos(paths.angle[0]) ** 2 / paths.distance[0],
        "#FF7F2A",
        symbol="circle-open",
        size=20,
        line={"width": 1.5},
    )
    note = (
        "Each row undoes one curvature. Every path, circled, comes to a point; the bottom row is "
        "the plot above."
    )
    if s.distance < boundaries(s.antennas, wavelength(s)).fresnel:
        note += " Inside the Fresnel distance, curvature alone no longer sharpens a path."
    y = axis("curvature cos²φ/r (1/m)", (-top / 14, top))
    return plot([image, true], axis("sin φ", (-1, 1)), y, note, showlegend=False, margin={"r": 70})


def _start(s: Settings) -> str:
    return (
        f"antennas, wavelength = {s.antennas}, {wavelength(s)!r}\n"
        f"angle, distance = np.radians({s.angle}), {s.distance}\n"
    )


def _beam_code(s: Settings) -> str:
    return _start(s) + (
        "beam = xlab.steering(antennas, np.sin(angle), "
        f"{'1 / distance' if s.beam == 'focused' else 0}, wavelength)\n"
        "rings = np.geomspace(1, 1000, 43)\n"
        "result = 10 * np.log10(xlab.array_gain(beam, np.sin(angle), rings, wavelength))  # "
        "towards the user"
    )


def _channel_code(s: Settings) -> str:
    paths = scatterers(s)
    lists = [
        repr(part.round(9).tolist()).replace("inf", "np.inf")
        for part in (paths.angle, paths.distance, paths.gain)
    ]
    return _start(s) + (
        f"angles = np.array({lists[0]})\ndistances = np.array({lists[1]})\n"
        f"gains = np.array({lists[2]})\n"
        "h = xlab.Paths(angles, distances, gains).channel(antennas, wavelength)[0]\n"
    )


def page() -> Page:
    panels = [
        Panel(
            "map",
            "Top view: each ring is ten times farther",
            plan_view,
            lambda s: _start(s) + "result = xlab.boundaries(antennas, wavelength, angle)",
            click=move_user,
        ),
        Panel("beam", "The beam, close up", beam_close_up, _beam_code),
        Panel(
            "phase",
            "Wavefront",
            phase,
            lambda s: (
                _start(s)
                + (
                    "planar = xlab.phase_across(antennas, angle, np.inf, wavelength)\n"
                    "result = (planar - xlab.phase_across(antennas, angle, distance, "
                    "wavelength)) / np.pi"
                )
            ),
        ),
        Panel(
            "loss",
            "Cost of a far-field beam",
            loss,
            lambda s: (
                _start(s)
                + (
                    "beam = xlab.steering(antennas, np.sin(angle))\n"
                    "gain = xlab.array_gain(beam, np.sin(angle), np.geomspace(1, 1000, 120), "
                    "wavelength)\nresult = 10 * np.log10(gain)"
                )
            ),
        ),
        Panel(
            "angles",
            "The channel in the angle domain",
            angle_domain,
            lambda s: _channel_code(s) + "result = 10 * np.log10(xlab.beams(h, oversample=2)[1])",
        ),
        Panel(
            "polar",
            "The same channel in the polar domain",
            polar_domain,
            lambda s: (
                _channel_code(s)
                + (
                    "result = 10 * np.log10(xlab.polar_spectrum(h, np.linspace(0, "
                    f"*{polar_rings(s)}), wavelength))"
                )
            ),
        ),
    ]
    shared = "distance angle antennas carrier hold"
    views = [
        View(
            "beams",
            "Boundaries and beams",
            "map map map / " * 4 + " / ".join(["beam phase loss"] * 3),
            f"{shared} beam paths far_paths",
        ),
        View(
            "domains",
            "Angle and polar domains",
            "angles / angles / polar / polar / polar",
            f"{shared} paths far_paths",
        ),
    ]
    presets: dict[str, Changes] = {
        "A spot: user at 8 m": {"distance": 8.0, "angle": 0},
        "At the Rayleigh distance": {"distance": 330.0, "angle": 0},
        "A far-field beam on a near user": {"distance": 8.0, "angle": 0, "beam": "steered"},
        "Today's array: M = 64 at 3 GHz": {"antennas": 64, "carrier": 3, "distance": 100.0},
    }
    return Page("near_far", CONTROLS, panels, views, presets, [HELD_APERTURE], couple)
