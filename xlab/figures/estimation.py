"""Figures of an estimation sweep."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from xlab.evaluation.estimation_sweep import Sweep
from xlab.models.catalogue import COMPRESSED_COLOUR, Method
from xlab.plotting.curves import curve
from xlab.plotting.figure import (
    Trace,
    banded,
)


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
