"""Figures about identifiers."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from xlab.channels.cdl import CLASSES
from xlab.checks import Array
from xlab.evaluation.identification_sweep import IdentificationSweep
from xlab.figures import papers
from xlab.models.catalogue import IDENTIFIERS, NETWORKS, Method
from xlab.plotting.curves import curve, progress, styles
from xlab.plotting.figure import (
    Figure,
    axis,
    banded,
    dots,
    heat,
    plot,
    signed,
)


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


def accuracy_curves(trial: IdentificationSweep, rows: Mapping[Any, Method] | None = None) -> Figure:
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


def identifier_costs(models: Mapping[str, Any], batch: int) -> Figure:
    """Table IV of the EMEV paper for these models, with the paper's own rows beneath."""
    from xlab.evaluation.costs import operations, seconds_each, size_text  # these load torch

    def row(label: str, parameters: int, work: float, size: float, delay: float) -> list[Any]:
        return [label, parameters, f"{work / 1e6:.3g} M", size_text(size), round(1e6 * delay)]

    rows = [["", "parameters", "operations", "file", "delay (µs)"]]
    for label, model in models.items():
        costs = 2 * operations(model), len(model.file_bytes), seconds_each(model, batch)
        rows.append(row(label, model.parameters, *costs))
    rows += [row(f"{NETWORKS[n].label}, in the paper", *r) for n, r in papers.TABLE_IV.items()]
    note = (
        f"Delay is from CSI to answer, in batches of {batch}. Operations are two for each use of a "
        "weight, without the features. Our files are quantised; the paper's include Adam's state."
    )
    return Figure(table=rows, note=note)
