"""The figures that both the pages and the report draw."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from xlab.channels.cdl import PROFILES
from xlab.checks import Array
from xlab.experiments import papers
from xlab.experiments.figure import (
    INK,
    Figure,
    Trace,
    axis,
    banded,
    dots,
    heat,
    line,
    plot,
    signed,
)
from xlab.experiments.montecarlo import MonteCarlo
from xlab.experiments.sweep import BOUND, Sweep
from xlab.experiments.trial import Trial
from xlab.models.catalogue import COMPRESSED_COLOUR, ESTIMATORS, IDENTIFIERS, Method

_GUEST_COLOURS = ("#E7298A", "#A6761D", "#17BECF", "#7F7FCE")
_BOUND = Method("Cramér-Rao bound (unbiased)", INK, "", "the true geometry", marker="")
CLASSES = [f"CDL-{profile}" for profile in PROFILES]
AXIS_TITLES = {
    "snr_db": "SNR per antenna (dB)",
    "distance": "distance of every near scatterer (m)",
    "paths": "L, paths",
    "antennas": "M, antennas",
}


def styles(methods: Mapping[Any, Any]) -> dict[Any, Method]:
    """Each method's row of the catalogue, or a row made up for a user's own."""
    known, result = ESTIMATORS | IDENTIFIERS | {BOUND: _BOUND}, {}
    colours = iter(_GUEST_COLOURS * len(methods))
    for label, method in methods.items():
        if isinstance(method, str):
            result[label] = known[method]
        else:
            result[label] = Method(
                str(label), next(colours), "", "what you gave it", marker="cross"
            )
    return result


def curve(style: Method, x: Any, y: Array) -> Trace:
    """A method's curve, in its colour and marker."""
    if not style.marker:
        return line(style.title, x, y, style.colour, dash="dash", width=1.5)
    marker = {"symbol": style.marker, "size": 8}
    return line(style.title, x, y, style.colour) | {"mode": "lines+markers", "marker": marker}


def progress(run: MonteCarlo, draws: int, total: int, what: str = "draws") -> str:
    """How far a sweep is, and why any method is missing from it."""
    titles = ESTIMATORS | IDENTIFIERS
    state = f"{draws} {what}." if run.done else f"{draws} of {total} {what}…"
    reasons = [
        f"{titles[label].label if label in titles else label} is left out: {reason}."
        for label, reason in run.failures.items()
    ]
    return " ".join([state, *reasons])


def nmse_axis(pooled: bool, limits: tuple[float, float] | None) -> Trace:
    """Names which of the two definitions a curve uses."""
    return axis(f"NMSE, {'pooled' if pooled else 'mean of ratios'} (dB)", limits)


def nmse_curves(
    sweep: Sweep,
    pooled: bool,
    limits: tuple[float, float] | None = None,
    rows: Mapping[Any, Method] | None = None,
) -> Figure:
    """NMSE along a sweep, with 95% bands."""
    traces, rows = [], rows or styles(sweep.methods)
    for label in sweep.methods:
        value, low, high = sweep.interval(label, pooled).T
        traces += banded(curve(rows[label], sweep.values, value), low, high)
    log = sweep.over in ("distance", "antennas")
    x = axis(AXIS_TITLES[sweep.over], log=log, tickvals=sweep.values)
    note = progress(sweep, sweep.draws, sweep.count, "draws a point, with 95% bands")
    return plot(traces, x, nmse_axis(pooled, limits), note)


def across_models(
    name: str,
    x: Any,
    sweep: Sweep,
    labels: Sequence[Any],
    pooled: bool,
    colour: str = COMPRESSED_COLOUR,
    marker: str = "square",
) -> list[Trace]:
    """One curve whose points are different models, all scored at a sweep's single setting."""
    value, low, high = np.concatenate([sweep.interval(label, pooled) for label in labels]).T
    return banded(curve(Method(name, colour, "", "", marker=marker), x, value), low, high)


def level(name: str, x: Sequence[float], value: float, colour: str, dash: str = "dash") -> Trace:
    """A flat reference line."""
    return line(name, [x[0], x[-1]], [value, value], colour, dash=dash, width=1.5)


def confusion_matrix(counts: Array, note: str = "") -> Figure:
    """Counts on a shaded grid, with the NLOS and LOS blocks framed."""
    share = counts / np.maximum(counts.sum(1, keepdims=True), 1)
    cells = heat("share of the true profile", share, (0, 1), x=CLASSES, y=CLASSES) | {
        "text": counts.astype(str).tolist(),
        "texttemplate": "%{text}",
        "colorscale": [[0, "#F4F7FA"], [0.02, "#D6E6F4"], [1, "#08407F"]],
        "hovertemplate": "%{y} taken for %{x}: %{text}<extra></extra>",
        "xgap": 2,
        "ygap": 2,
    }
    blocks = {"NLOS": (-0.5, 2.5), "LOS": (2.5, 4.5)}
    frame = {"type": "rect", "line": {"color": "#D55E00", "width": 2.5}}
    tag = {"showarrow": False, "font": {"color": "#D55E00"}, "yref": "paper", "yanchor": "bottom"}
    if counts.any():
        note = f"{signed(100 * counts.trace() / counts.sum())}% right. {note}"
    return plot(
        [cells],
        axis("answer", showgrid=False),
        axis("true profile", showgrid=False, autorange="reversed"),
        note,
        shapes=[frame | {"x0": a, "x1": b, "y0": a, "y1": b} for a, b in blocks.values()],
        annotations=[tag | {"text": k, "x": (a + b) / 2, "y": 1} for k, (a, b) in blocks.items()],
        margin={"t": 28},
    )


def accuracy_curves(trial: Trial, rows: Mapping[Any, Method] | None = None) -> Figure:
    """Accuracy against SNR, with the paper's Table III as points."""
    traces = []
    for label, style in (rows or styles(trial.methods)).items():
        value, low, high = 100 * trial.interval(label).T
        traces += banded(curve(style, trial.values, value), low, high)
    for name, printed in papers.TABLE_III.items():
        style = IDENTIFIERS[name]
        label, snr_db = f"{style.label}, the paper's Table III", papers.TABLE_III_SNR_DB
        traces.append(dots(label, snr_db, printed, style.colour, symbol="square-open", size=11))
    answers = (trial.answers(label, len(trial.values) - 1) for label in trial.methods)
    draws = min(part.size for part in answers)
    note = progress(trial, draws, 5 * trial.count, "samples a point, with 95% bands")
    return plot(traces, axis("SNR (dB)"), axis("accuracy (%)", (10, 103)), note)
