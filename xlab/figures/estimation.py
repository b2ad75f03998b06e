"""Figures of an estimation sweep."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from xlab.evaluation.estimation_sweep import Sweep
from xlab.evaluation.montecarlo import MonteCarlo
from xlab.models.catalogue import COMPRESSED_COLOUR, ESTIMATORS, IDENTIFIERS, Method
from xlab.plotting.curves import curve, styles
from xlab.plotting.figure import (
    Figure,
    Trace,
    axis,
    banded,
    plot,
)

AXIS_TITLES = {
    "snr_db": "SNR per antenna (dB)",
    "distance": "distance of every near scatterer (m)",
    "paths": "L, paths",
    "antennas": "M, antennas",
}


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
