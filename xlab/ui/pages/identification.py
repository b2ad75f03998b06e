"""Can a small network tell CDL-A to CDL-E apart, and what does it really go by?"""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import numpy as np

from xlab.channels.cdl import CLASSES, PROFILES, los_probability
from xlab.checks import Array, InputError
from xlab.evaluation.identification_sweep import IdentificationSweep
from xlab.figures.compression import Compressed
from xlab.figures.identification import accuracy_curves, confusion_matrix, identifier_costs
from xlab.models.by_name import identifier
from xlab.models.catalogue import COMPRESSED_COLOUR, IDENTIFIERS
from xlab.plotting.curves import progress
from xlab.plotting.figure import Figure, axis, bars, line, plot
from xlab.ui.controls import Choice, Slider, Stops
from xlab.ui.page import Changes, Frame, Page, Panel, Settings, View
from xlab.ui.pages import common, csi_views
from xlab.ui.pages.compression import BITS, KAPPA

DRAWS, CURVE_DRAWS = 200, 60
SNR_DB = (-10, -5, 0, 5, 10, 15, 20, 30)
SPREADS = (30, 65, 100, 129, 200, 300, 450, 634, 800, 1000)
CONTROLS = [
    Choice(
        "identifier", "Identifier", "emev", {name: row.title for name, row in IDENTIFIERS.items()}
    ),
    Choice(
        "profile",
        "Profile of the sample",
        "A",
        {p: f"CDL-{p} ({'LOS' if p > 'C' else 'NLOS'})" for p in PROFILES},
    ),
    Choice(
        "snr_db",
        "SNR (dB)",
        "clean",
        {snr: str(snr) for snr in range(-10, 31)} | {"clean": "clean"},
        slide=True,
    ),
    Choice(
        "spread",
        "Delay spread (ns)",
        "table",
        {"table": "Table II"} | {ns: str(ns) for ns in SPREADS},
        slide=True,
    ),
    Stops("bs_bearing", "Base station's bearing (degrees)", 0, range(-90, 91, 5)),
    Stops("ut_bearing", "Terminal's bearing (degrees)", 180, range(0, 361, 5)),
    Choice(
        "polarisation",
        "Polarisation",
        "single",
        {"single": "vertical (Table II)", "dual": "cross-polarised"},
    ),
    replace(KAPPA, default=0.0),
    replace(BITS, default="float", options=BITS.options | {"float": "shipped"}),  # type: ignore[operator]
    Stops("height", "Terminal's height (m)", 1.5, [half / 2 for half in range(3, 47)]),
]
PRESETS: dict[str, Changes] = {
    "Table II, as in the paper": {},
    "Same delay spread for every class": {"spread": 65},
    "Turn the arrays": {"bs_bearing": 40, "ut_bearing": 90},
    "Ours, turned and noisy": {
        "identifier": "robust",
        "bs_bearing": 40,
        "ut_bearing": 90,
        "spread": 300,
        "snr_db": 0,
    },
}


def link(s: Settings) -> dict[str, Any]:
    return {
        "delay_spread": None if s.spread == "table" else s.spread / 1e9,
        "bs_bearing": float(np.radians(s.bs_bearing)),
        "ut_bearing": float(np.radians(s.ut_bearing)),
        "polarisation": s.polarisation,
    }


def snr(s: Settings) -> int | None:
    return None if s.snr_db == "clean" else s.snr_db


def chosen(s: Settings) -> Any:
    """The identifier's name if it is as shipped, and otherwise how to compress it."""
    bits = None if s.bits == "float" else s.bits
    return Compressed(s.identifier, s.kappa, bits) if s.kappa or bits else s.identifier


def model_of(method: Any) -> Any:
    return identifier(method) if isinstance(method, str) else method.model()


@lru_cache(6)
def _trial(
    methods: tuple[Any, ...], values: tuple[int | None, ...], count: int, seed: int, **link: Any
) -> IdentificationSweep:
    callables = {m: m if isinstance(m, str) else (lambda csi, m=m: m.model()(csi)) for m in methods}
    return IdentificationSweep(callables, values, count, seed, **link)


def trial(s: Settings) -> IdentificationSweep:
    return _trial((chosen(s),), (snr(s),), DRAWS, s.seed, **link(s))


def sample(s: Settings) -> Array:
    return trial(s).sample(s.profile, s.sample)


def caution(s: Settings, name: str) -> str:
    row = IDENTIFIERS[name]
    moved = (s.spread, s.bs_bearing, s.ut_bearing, s.polarisation) != ("table", 0, 180, "single")
    moved = abs(s.bs_bearing) > 65 if name == "robust" else moved
    strange = ["this set-up"] * moved + ["noise"] * (snr(s) is not None and "clean" in row.trained)
    return f"{row.label} sees {row.told}" + (
        f", and was never trained on {' or '.join(strange)}." if strange else "."
    )


def confusion(s: Settings) -> Iterator[Frame]:
    run = trial(s)

    def figure() -> Figure:
        counts = run.confusion(chosen(s))
        note = (
            f"{progress(run, counts.sum(), 5 * DRAWS, 'samples')} Click a cell to see one. "
            f"{caution(s, s.identifier)}"
        )
        return confusion_matrix(counts, note)

    return common.streamed(run, figure)


def pick_sample(s: Settings, answer: str, true: str) -> Changes:
    """The cell's next sample after the one on show."""
    found = np.flatnonzero(
        trial(s).answers(chosen(s))[CLASSES.index(true)] == CLASSES.index(answer)
    )
    if not len(found):
        raise InputError(f"No sample of {true} has been taken for {answer}")
    return {
        "profile": true[-1],
        "sample": int(found[np.searchsorted(found, s.sample, "right") % len(found)]),
    }


def probabilities(s: Settings) -> Iterator[Frame]:
    yield Figure(note="Loading the network…")
    shares = model_of(chosen(s))(sample(s))
    colours = ["#009E73" if profile == s.profile else "#D55E00" for profile in PROFILES]
    note = f"Sample {s.sample + 1} of CDL-{s.profile} is taken for {CLASSES[shares.argmax()]}."
    yield plot(
        [bars("probability", list(PROFILES), shares, colours)],
        axis(""),
        axis("probability", (0, 1.02)),
        note,
        margin={"b": 22},
    )


def accuracy(s: Settings) -> Iterator[Frame]:
    rows: dict[Any, Any] = dict(IDENTIFIERS)
    if chosen(s) not in rows:
        rows[chosen(s)] = replace(
            rows[s.identifier], label=f"C-{rows[s.identifier].label}", colour=COMPRESSED_COLOUR
        )
    run = _trial(tuple(rows), SNR_DB, CURVE_DRAWS, s.seed, **link(s))

    def figure() -> Figure:
        result = accuracy_curves(run, rows)
        result.note += (
            " The paper's two networks trained on clean Table II channels; only robust trained "
            "on other set-ups."
        )
        return result

    return common.streamed(run, figure)


def costs(s: Settings) -> Iterator[Frame]:
    yield Figure(note="Timing the networks…")
    models = {row.title: identifier(name) for name, row in IDENTIFIERS.items()}
    if chosen(s) != s.identifier:
        models[f"C-{IDENTIFIERS[s.identifier].label}, κ = {s.kappa:g}, b = {s.bits}"] = chosen(
            s
        ).model()
    yield identifier_costs(models, 16)


def line_of_sight(s: Settings) -> Figure:
    distance = np.arange(0, 501, 2)
    traces = [
        line("up to 13 m", distance, los_probability(distance), "#999999", dash="dot"),
        line(
            f"terminal at {s.height:g} m",
            distance,
            los_probability(distance, s.height),
            "#1F82C4",
            width=2.5,
        ),
    ]
    note = (
        "Urban macro cell, TR 38.901. With a line of sight the channel is like CDL-D or E; "
        "without, like A, B or C."
    )
    return plot(
        traces,
        axis("distance along the ground (m)", (0, 500)),
        axis("probability of a line of sight", (0, 1.03)),
        note,
    )


def _model_code(s: Settings) -> str:
    return (
        f'xlab.identifier("{s.identifier}")' if chosen(s) == s.identifier else str(chosen(s).code())
    )


def _trial_code(s: Settings, methods: str, values: list[Any], count: int) -> str:
    return (
        f"link = {link(s)}\nmethods = {methods}\n"
        f"trial = xlab.identification_sweep(methods, {values}, count={count}, seed={s.seed}, "
        "**link)\n"
    )


def _sample_code(result: str, s: Settings) -> str:
    return (
        _trial_code(s, "[]", [snr(s)], DRAWS)
        + f'csi = trial.sample("{s.profile}", {s.sample})\nresult = {result}'
    )


def page() -> Page:
    def sample_panel(key: str, title: str, draw: Any, result: str) -> Panel:
        return Panel(
            key,
            title,
            lambda s: draw(sample(s), trial(s).links[PROFILES.index(s.profile)]),
            partial(_sample_code, result),
        )

    panels = [
        Panel(
            "confusion",
            "Confusion matrix",
            confusion,
            lambda s: (
                _trial_code(s, f'{{"chosen": {_model_code(s)}}}', [snr(s)], DRAWS)
                + 'result = trial.confusion("chosen")'
            ),
            streams=True,
            click=pick_sample,
        ),
        Panel(
            "probabilities",
            "The answer",
            probabilities,
            lambda s: _sample_code(f"{_model_code(s)}(csi)", s),
        ),
        sample_panel(
            "delays",
            "Delay profile",
            csi_views.delays,
            "10 * np.log10((abs(np.fft.ifft(csi, 104, 0) * 8) ** 2).mean((1, 2)))",
        ),
        sample_panel(
            "angles",
            "Angle profile",
            csi_views.angles,
            "csi  # the plot is its 2-D FFT over the base station's rows and columns",
        ),
        sample_panel("magnitude", "|H|", csi_views.magnitude, "abs(csi).reshape(52, 64)"),
        sample_panel("u", "|U|", csi_views.left_vectors, "abs(xlab.eigen(csi)[0]).reshape(13, 16)"),
        sample_panel("s", "S", csi_views.singular_values, "20 * np.log10(xlab.eigen(csi)[1])"),
        Panel(
            "accuracy",
            "Accuracy against SNR",
            accuracy,
            lambda s: (
                _trial_code(s, str(list(IDENTIFIERS)), list(SNR_DB), CURVE_DRAWS)
                + "result = {name: 100 * trial.accuracy(name) for name in methods}"
            ),
            streams=True,
        ),
        Panel(
            "costs",
            "What each identifier costs",
            costs,
            lambda s: f"model = {_model_code(s)}\nresult = model.parameters, len(model.file_bytes)",
            streams=True,
        ),
        Panel(
            "los",
            "How likely is a line of sight?",
            line_of_sight,
            lambda s: f"result = xlab.los_probability(np.arange(0, 501, 2), height={s.height})",
        ),
    ]
    setup, model = "spread bs_bearing ut_bearing polarisation", "kappa bits"
    every = f"identifier profile snr_db {setup} {model}"
    views = [
        View(
            "confusion",
            "Confusion",
            "confusion confusion confusion delays delays / confusion confusion confusion angles "
            "angles / confusion confusion confusion probabilities probabilities",
            every,
        ),
        View("sample", "One sample", "magnitude delays angles / u s probabilities", every),
        View("accuracy", "Against SNR", "accuracy", f"{setup} identifier {model}"),
        View("costs", "Costs", "costs", f"identifier {model}"),
        View("los", "Line of sight", "los", "height"),
    ]
    return Page(
        "identification",
        CONTROLS,
        panels,
        views,
        PRESETS,
        [Slider("sample", "sample", 0, 0, DRAWS - 1)],
    )
