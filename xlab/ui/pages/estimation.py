"""How good is each estimator, and why?"""

from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from typing import Any

import numpy as np

from xlab.channels.noise import noise_variance
from xlab.checks import Array
from xlab.evaluation.estimation_sweep import Point, Sweep, checked_estimate, resolve
from xlab.evaluation.montecarlo import explain, labelled
from xlab.figures.estimation import AXIS_TITLES, nmse_curves, progress
from xlab.models.by_name import estimator
from xlab.models.catalogue import BOUND, ESTIMATORS
from xlab.plotting.curves import curve, styles
from xlab.plotting.figure import (
    DIVERGING,
    INK,
    Figure,
    axis,
    dots,
    heat,
    line,
    mark,
    plot,
    signed,
)
from xlab.ui.controls import Choice, Several
from xlab.ui.page import Changes, Frame, Page, Panel, Settings, View
from xlab.ui.pages import common
from xlab.ui.pages.common import cautions, channel_code, one_channel, scenario_code, scenario_of

DRAWS = 300
_WARM: set[str] = set()
VALUES = {
    "snr_db": (-10, -5, 0, 5, 10, 15, 20, 25, 30),
    "distance": (1, 3, 10, 30, 100, 300, 1000),
    "paths": (1, 2, 3, 4, 6, 9, 12),
    "antennas": (16, 32, 64, 128, 256, 512, 1024),
}
OVER = Choice(
    "over", "Plot against", "distance", {"distance": "distance", "paths": "L", "antennas": "M"}
)
PAPER = {
    "view": "snr",
    "pooled": False,
    "methods": ("ls", "lmmse", "homp", "vmrdn", "xlcnet", "match"),
}
PRESETS: dict[str, Changes] = {
    f"Figure {figure}: {field} field, L = {paths}": PAPER
    | {"paths": paths, "far_paths": paths * (field == "far")}
    for figure, field in ((3, "near"), (4, "far"))
    for paths in (3, 6)
} | {
    "The paper's best against ours": {
        "view": "snr",
        "methods": ("ls", "xlcnet", "polarnet", "nomp"),
    }
}


class Estimation:
    """The panels, for the catalogue's estimators and any of the user's own."""

    def __init__(self, own: dict[str, Any]) -> None:
        self.own = {
            str(label).replace(",", ";") + "′" * (label in (*ESTIMATORS, BOUND)): method
            for label, method in own.items()
        }
        self.methods = {name: name for name in (*ESTIMATORS, BOUND)} | self.own
        self.styles = styles(self.methods)
        self._sweep, self._estimate = (
            lru_cache(8)(self._new_sweep),
            lru_cache(32)(self._new_estimate),
        )
        self._resolve = lru_cache(32)(
            lambda label, scenario: resolve(self.methods[label], scenario)
        )

    def _new_estimate(self, label: str, point: Point, seed: int) -> Array:
        y = one_channel(point.scenario, point.snr_db, seed)[2]
        return checked_estimate(
            self._resolve(label, point.scenario), y, noise_variance(point.snr_db)
        )

    def _new_sweep(
        self, labels: tuple[str, ...], point: Point, over: str, values: tuple[int, ...], seed: int
    ) -> Sweep:
        return Sweep(
            {label: self.methods[label] for label in (*labels, BOUND)},
            point,
            over,
            values,
            DRAWS,
            seed,
        )

    def sweep(self, s: Settings, over: str | None) -> Sweep:
        """Cached on what it depends on, so that moving the slider of its own axis costs nothing."""
        point = Point(scenario_of(s), s.snr_db)
        if over is None:
            return self._sweep(s.methods, point, "snr_db", (s.snr_db,), s.seed)
        start = point if over == "paths" else point.moved(over, VALUES[over][0])
        return self._sweep(s.methods, start, over, VALUES[over], s.seed)

    def channel(self, draw: Callable[..., Figure], note: str, s: Settings) -> Iterator[Frame]:
        point, missing = Point(scenario_of(s), s.snr_db), []
        estimates: dict[str, tuple[str, Array]] = {}
        true = one_channel(point.scenario, s.snr_db, s.seed)[1]
        for label in s.methods:
            if label != "ls":
                yield partial(draw, true, dict(estimates), f"Running {self.styles[label].label}…")
            style = self.styles[label]
            try:
                estimates[style.title] = style.colour, self._estimate(label, point, s.seed)
            except Exception as error:  # a user's estimator may raise anything
                missing.append(f"{style.label} is left out: {explain(error)}.")
        yield draw(true, estimates, " ".join([*missing, note or cautions(s, s.methods)]))

    def nmse(self, s: Settings, over: str) -> Iterator[Frame]:
        sweep = self.sweep(s, over)

        def figure() -> Figure:
            result = nmse_curves(
                sweep,
                s.pooled,
                (-48, 13) if over == "snr_db" else (-s.snr_db - 23, 5 - s.snr_db),
                self.styles,
            )
            result.layout["shapes"] = [] if over == "distance" else [mark(getattr(s, over))]
            result.note += f" {cautions(s, s.methods)}"
            if over != "snr_db":
                result.note += " The networks of the paper saw only M = 256, L = 6 and 10 to 80 m."
            return result

        return common.streamed(sweep, figure)

    def cost(self, s: Settings, rate: bool) -> Iterator[Frame]:
        sweep = self.sweep(s, "snr_db")

        def figure() -> Figure:
            perfect = sweep.spectral_efficiency(BOUND, perfect=True)
            traces = [
                curve(
                    self.styles[label],
                    sweep.values,
                    sweep.spectral_efficiency(label) if rate else sweep.beam_gain_db(label),
                )
                for label in s.methods
            ]
            traces.append(
                line(
                    "perfect knowledge",
                    sweep.values,
                    perfect if rate else 0 * perfect,
                    INK,
                    dash="dash",
                    width=1.5,
                )
            )
            y = (
                axis("spectral efficiency (bit/s/Hz)", (0, 21))
                if rate
                else axis("beamforming gain against perfect (dB)", (-12, 0.5))
            )
            note = (
                "The beam points along the estimate, and data is sent at the pilot's power."
                if rate
                else progress(sweep, sweep.draws, DRAWS)
            )
            return plot(traces, axis(AXIS_TITLES["snr_db"]), y, note, shapes=[mark(s.snr_db)])

        return common.streamed(sweep, figure)

    def table(self, s: Settings) -> Iterator[Frame]:
        sweep = self.sweep(s, None)

        def figure() -> Figure:
            rows = [["method", "NMSE (dB)", "± 95%", "ms a channel", "is told", "trained on"]]
            for label in sweep.methods:
                style, (value, _, high) = self.styles[label], sweep.interval(label, s.pooled)[0]
                time = signed(1e3 * sweep.seconds(label)[0], 3)
                rows.append(
                    [
                        style.title,
                        signed(value),
                        signed(high - value),
                        time,
                        style.told,
                        style.trained or "–",
                    ]
                )
            note = (
                f"{'Pooled' if s.pooled else 'The paper’s'} NMSE at {s.snr_db} dB. "
                f"{progress(sweep, sweep.draws, DRAWS)}"
            )
            return Figure(table=rows, note=note)

        return common.streamed(sweep, figure)

    def sweep_code(self, s: Settings, over: str | None, result: str) -> str:
        along = f'"{over}", {list(VALUES[over])}, ' if over else ""
        names = [label for label in (*s.methods, BOUND) if label not in self.own]
        return (
            f"methods = {names}" + "  # and your own" * bool(self.own) + "\n"
            f"scenario = dict({scenario_code(s)})\n"
            f"sweep = xlab.sweep(methods, {along}snr_db={s.snr_db}, count={DRAWS}, seed={s.seed}, "
            "**scenario)\n"
            f"result = {result}"
        )

    def channel_code(self, s: Settings, shown: str) -> str:
        calls = ""
        for name in (label for label in s.methods if label in ESTIMATORS):
            told = "".join(
                f", {k}={getattr(s, k)}" for k in ESTIMATORS[name].keywords if hasattr(s, k)
            )
            calls += f'    "{name}": xlab.estimator("{name}"{told})(y, noise_var)[0],\n'
        return channel_code(s) + (
            f"estimates = {{\n{calls}}}\n"
            f"result = {{name: {shown} for name, x in estimates.items()}}"
        )


def scatterers(s: Settings) -> Iterator[Frame]:
    true, _, y = one_channel(scenario_of(s), s.snr_db, s.seed)

    def points(name: str, paths: Any, colour: str, symbol: str, grow: float) -> dict[str, Any]:
        inverse = 1 / paths.distance[0]
        distance = 1 / np.where(inverse < 1 / 2000, 1 / 2000, inverse)
        size = grow + 14 * np.minimum(np.abs(paths.gain[0]), 1)
        return dots(name, np.degrees(paths.angle[0]), distance, colour, symbol=symbol, size=size)

    traces, style = [points("true", true, INK, "circle-open", 9)], ESTIMATORS["nomp"]
    ticks = {"tickvals": [1, 10, 100, 2000], "ticktext": ["1", "10", "100", "far"]}
    axes = axis("φ (degrees)", (-92, 92), dtick=30), axis("r (m)", (0.7, 4000), log=True, **ticks)
    if not _WARM:  # the first call loads numba, which must not hold up the main plot
        yield plot(list(traces), *axes, "Loading NOMP…")
    found = estimator("nomp").paths(y, noise_variance(s.snr_db))
    _WARM.add("nomp")
    traces.append(points(f"found by {style.title}", found, style.colour, style.marker, 3))
    yield plot(traces, *axes, f"{found.angle.size} found, of {s.paths}. Size shows gain.")


def xlcnet_view(s: Settings) -> Iterator[Frame]:
    _, true, y = one_channel(scenario_of(s), s.snr_db, s.seed)

    def figure(images: dict[str, Array], note: str) -> Figure:
        result = Figure(note=note, layout={"annotations": [], "margin": {"l": 24, "b": 6, "t": 26}})
        for index, (name, values, part) in enumerate(
            (n, v, p) for p in ("real", "imag") for n, v in images.items()
        ):
            row, column = divmod(index, len(images))
            z = np.pad(
                getattr(values[0], part), (0, -s.antennas % 16), constant_values=np.nan
            ).reshape(-1, 16)
            x, y = (
                f"x{index + 1}".removesuffix("1" * (not index)),
                f"y{index + 1}".removesuffix("1" * (not index)),
            )
            result.traces.append(
                heat(
                    f"{name}, {part}",
                    z,
                    (-2, 2),
                    "amplitude" * (not index),
                    colorscale=DIVERGING,
                    xaxis=x,
                    yaxis=y,
                )
            )
            result.layout[f"xaxis{x[1:]}"] = {
                "domain": [column / 5, column / 5 + 0.19],
                "visible": False,
                "anchor": y,
            }
            title = axis(
                "" if column else ("real part", "imaginary part")[row],
                showticklabels=False,
                showgrid=False,
                zeroline=False,
            )
            result.layout[f"yaxis{y[1:]}"] = title | {
                "domain": [0.51 * (1 - row), 1 - 0.51 * row],
                "autorange": "reversed",
                "anchor": x,
            }
            if not row:
                place = {
                    "xref": "paper",
                    "yref": "paper",
                    "x": column / 5 + 0.095,
                    "y": 1,
                    "xanchor": "center",
                    "yanchor": "bottom",
                }
                result.layout["annotations"].append({"text": name, "showarrow": False} | place)
        return result

    yield partial(figure, {"LS image": y}, "Running XLCNet…")
    clean = estimator("xlcnet")(y, noise_variance(s.snr_db))
    images = {
        "LS image": y,
        "− noise it extracts": y - clean,
        "= result": clean,
        "true channel": true,
        "error left": clean - true,
    }
    note = (
        "Each row of 16 pixels is 16 neighbouring antennas. A 3×3 kernel sees a few at a time, "
        "so it removes only part of the noise. "
    )
    yield figure(images, note + cautions(s, ["xlcnet"]))


def page(*own: Any) -> Page:
    """`own` is some estimators, or one mapping from labels to estimators."""
    state = Estimation(labelled(own[0] if len(own) == 1 else own))
    options = {
        label: style.title.replace("XLCNet, match training", "match training")
        for label, style in state.styles.items()
        if label != BOUND
    }
    methods = Several("methods", "Estimators", ("ls", "xlcnet", "polarnet", *state.own), options)
    controls = [
        common.SNR,
        common.ANTENNAS,
        common.PATHS,
        common.FAR_PATHS,
        common.DISTANCE,
        OVER,
        methods,
        common.POOLED,
    ]
    model = "One noisy sample per antenna. The legend gives each estimate's error on this draw."

    def nmse_code(s: Settings, over: str | None) -> str:
        return state.sweep_code(s, over, f"sweep.nmse_db(pooled={s.pooled})")

    def cost_code(s: Settings, what: str) -> str:
        return state.sweep_code(
            s, "snr_db", f"{{name: sweep.{what}(name) for name in methods[:-1]}}"
        )

    panels = [
        Panel(
            "beams",
            "One channel, over beams",
            partial(state.channel, common.over_beams, ""),
            partial(state.channel_code, shown="10 * np.log10(xlab.beams(x)[1])"),
        ),
        Panel(
            "antennas",
            "The same, over antennas",
            partial(state.channel, common.over_antennas, model),
            partial(state.channel_code, shown="x.real"),
        ),
        Panel(
            "scatterers",
            "Its scatterers",
            scatterers,
            lambda s: channel_code(s) + 'result = xlab.estimator("nomp").paths(y, noise_var)',
            streams=True,
        ),
        Panel(
            "images",
            "The channel as XLCNet sees it",
            xlcnet_view,
            lambda s: (
                channel_code(s)
                + 'result = xlab.estimator("xlcnet")(y, noise_var).real  # in rows of 16'
            ),
        ),
        Panel(
            "snr",
            "NMSE against SNR",
            lambda s: state.nmse(s, "snr_db"),
            lambda s: nmse_code(s, "snr_db"),
            streams=True,
        ),
        Panel(
            "other",
            "NMSE against distance, L or M",
            lambda s: state.nmse(s, s.over),
            lambda s: nmse_code(s, s.over),
            streams=True,
        ),
        Panel(
            "gain",
            "What the error costs a beam",
            partial(state.cost, rate=False),
            partial(cost_code, what="beam_gain_db"),
            streams=True,
        ),
        Panel(
            "rate",
            "What it costs the link",
            partial(state.cost, rate=True),
            partial(cost_code, what="spectral_efficiency"),
            streams=True,
        ),
        Panel(
            "table",
            "Error, time and knowledge",
            state.table,
            lambda s: nmse_code(s, None),
            streams=True,
        ),
    ]
    shared = "snr_db antennas paths far_paths distance"
    views = [
        View(
            "channel",
            "One channel",
            "beams beams beams beams beams / antennas antennas antennas scatterers scatterers",
            f"{shared} methods",
        ),
        View("xlcnet", "Inside XLCNet", "images", shared),
        View("snr", "Against SNR", "snr", f"{shared} methods pooled"),
        View("other", "Against r, L, M", "other", f"over {shared} methods pooled"),
        View("cost", "What it costs", "gain rate", f"{shared} methods"),
        View("table", "Table", "table", f"{shared} methods pooled"),
    ]
    presets = {
        name: preset | {"methods": (*preset["methods"], *state.own)}
        for name, preset in PRESETS.items()
    }
    return Page("estimation", controls, panels, views, presets, couple=common.keep_far_within)
