"""The compression explorer's pictures of a model itself. torch loads after their first frames."""

import sys
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np

from xlab.checks import Array
from xlab.figures.compression import Compressed
from xlab.models.by_name import network as estimator
from xlab.models.catalogue import COMPRESSED_COLOUR, NETWORKS
from xlab.plotting.figure import FAINT, INK, Figure, axis, bars, line, plot
from xlab.ui.page import Frame

LOADING = Figure(note="Loading the network…")


def _kernels(model: Any) -> list[Array]:
    return [weight.numpy() for weight in model.network.parameters() if weight.ndim > 1]


@lru_cache(2)
def _unpruned(network: str) -> tuple[list[Array], Array]:
    """Each kernel of the shipped network, and all its magnitudes in order: equation 11's θ."""
    kernels = _kernels(estimator(network))
    return kernels, np.sort(np.abs(np.concatenate([kernel.ravel() for kernel in kernels])))


def histogram(settings: Compressed, layer: int) -> Iterator[Frame]:
    yield LOADING
    model, (before, magnitudes) = settings.model(), _unpruned(settings.network)
    index = min(layer, len(before)) - 1
    kept = model.kept_by_layer()[index]
    left = _kernels(model)[index].reshape(kept.shape)[kept]
    edges = np.linspace(-1, 1, 122) * 2.5 * np.quantile(np.abs(before[index]), 0.99)
    centres, (counts, now) = (
        (edges[1:] + edges[:-1]) / 2,
        (np.histogram(w, edges)[0] for w in (before[index], left)),
    )
    traces = [
        line("before", centres, counts, NETWORKS[settings.network].colour, shape="hvh", width=1.5),
        line("left", centres, now, COMPRESSED_COLOUR, shape="hvh", width=1) | {"fill": "tozeroy"},
    ]
    note = f"Layer {index + 1} of {len(before)}. Equation 11 cuts the shaded band."
    if model.record["from"] != settings.network:
        note += " Fine-tuning has since moved the survivors."
    if model.bits and model.bits <= 8:
        name = "levels of channel 1" if model.packed.per_channel else "levels"
        levels = model.levels(index)
        teeth = np.tile([0.1, 0.8, 0.1], len(levels))  # one comb draws far faster than 256 markers
        traces.append(line(name, np.repeat(levels, 3), teeth, INK, width=0.75, simplify=False))
    elif model.bits:
        note += f" Its {2**model.bits:,} levels are too close to draw."
    threshold = float(magnitudes[int(settings.kappa * len(magnitudes))])
    top = 8 * counts.max()
    band = {"x": np.array([-threshold, threshold]), "y": np.full(2, top), "fill": "tozeroy"}
    band |= {"fillcolor": FAINT, "mode": "none", "showlegend": False, "hoverinfo": "skip"}
    y = axis("weights", (0.4, top), log=True)
    yield plot([band, *traces], axis("value", edges[[0, -1]]), y, note)


def sparsity(settings: Compressed) -> Iterator[Frame]:
    yield LOADING
    pruned = [100 * (1 - kept.mean()) for kept in settings.model().kept_by_layer()]
    layers = np.arange(1, len(pruned) + 1)
    overall = line(
        "κ", [0.5, len(pruned) + 0.5], [100 * settings.kappa] * 2, INK, dash="dash", width=1
    )
    note = "One threshold serves all layers, so they lose unequally."
    yield plot(
        [bars("pruned", layers, pruned, COMPRESSED_COLOUR), overall],
        axis("layer", dtick=1),
        axis("pruned (%)", (0, 100)),
        note,
        showlegend=False,
    )


def costs(settings: Compressed, antennas: int) -> Iterator[Frame]:
    if "xlab.evaluation.costs" not in sys.modules:
        yield LOADING
    from xlab.evaluation.costs import ideal_bytes, operations, seconds_each, size_text

    label, models = (
        NETWORKS[settings.network].label,
        [estimator(settings.network), settings.model()],
    )
    rows = [
        ["", label, f"C-{label}"],
        ["weights left", *(f"{model.parameters:,}" for model in models)],
        ["multiply-adds", *(f"{operations(model, antennas) / 1e6:.2f} M" for model in models)],
        ["real file", *(size_text(len(model.file_bytes)) for model in models)],
        ["by equation 16", *(size_text(ideal_bytes(model)) for model in models)],
    ]
    note = "The file must also say where the zeros are. b changes the size here, not the speed."
    if settings.network != "xlcnet":
        note += " Only XLCNet has a sparse kernel."
    times = ["ms a channel", "…", "…"]
    for column, model in enumerate(models, 1):
        yield Figure(table=[*rows, list(times)], note=note)
        times[column] = f"{1e3 * seconds_each(model, max(1, 4096 // antennas), antennas):.2f}"
    yield Figure(table=[*rows, times], note=note)
