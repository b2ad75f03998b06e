"""How much of a network can go before its estimates suffer?"""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import numpy as np

from xlab.channels.noise import noise_variance
from xlab.evaluation.estimation_sweep import Point, Sweep
from xlab.figures.compression import (
    BASELINES,
    PAPER_KAPPAS,
    Compressed,
    bits_figure,
    bits_models,
    model_sweep,
)
from xlab.figures.compression import BITS as SWEPT_BITS
from xlab.figures.estimation import across_models
from xlab.models.by_name import estimator
from xlab.models.catalogue import COMPRESSED_COLOUR, ESTIMATORS
from xlab.models.weight_files import ladder
from xlab.plotting.curves import level, nmse_axis, progress
from xlab.plotting.figure import INK, Figure, axis, dots, plot
from xlab.ui.controls import Choice, Slider, Stops, Switch
from xlab.ui.page import Download, Frame, Page, Panel, Settings, View
from xlab.ui.pages import common, weights
from xlab.ui.pages.common import cautions, channel_code, one_channel, scenario_code, scenario_of

DRAWS = 200
NETWORKS = ("xlcnet", "polarnet")
KAPPAS = (0, 0.2, 0.35, 0.5, 0.6, 0.7, 0.75, 0.8, 0.85, 0.9, 0.93, 0.95, 0.97, 0.99)
KAPPA = Stops("kappa", "κ, share of weights pruned", 0.9, [percent / 100 for percent in range(100)])
BITS = Choice(
    "bits",
    "b, bits per weight",
    8,
    {b: str(b) for b in range(1, 17)} | {"float": "float"},
    slide=True,
)
CONTROLS = [
    Choice("network", "Network", "xlcnet", {name: ESTIMATORS[name].title for name in NETWORKS}),
    KAPPA,
    BITS,
    Choice(
        "quantiser",
        "Quantiser: one range for each",
        "channel",
        {"layer": "layer (the paper's)", "channel": "output channel (ours)"},
    ),
    Switch("fine_tuned", "Fine-tuned after pruning", True),
    Switch("baselines", "Baselines, and κ = 0.8 and 0.9", False),
    Slider("layer", "Layer in the histogram", 5, 1, 15),
    common.SNR,
    common.ANTENNAS,
    common.PATHS,
    common.FAR_PATHS,
    common.DISTANCE,
    common.POOLED,
]
PRESETS = {
    "Figure 5: near field, L = 3, 10 dB": {
        "view": "nmse",
        "paths": 3,
        "pooled": False,
        "baselines": True,
        "quantiser": "layer",
    },
    "Prune with no fine-tuning": {"kappa": 0.5, "bits": "float", "fine_tuned": False},
    "polarnet in 8 kB": {"network": "polarnet", "kappa": 0.0, "bits": 6},
}
_sweep = lru_cache(6)(model_sweep)


def chosen(s: Settings) -> Compressed:
    return Compressed(
        s.network, s.kappa, None if s.bits == "float" else s.bits, s.quantiser, s.fine_tuned
    )


def sweep_of(s: Settings, models: list[Any]) -> Sweep:
    return _sweep(tuple(dict.fromkeys(models)), Point(scenario_of(s), s.snr_db), DRAWS, s.seed)


def limits(s: Settings) -> tuple[float, float]:
    """Around LS, and down as far as the networks on show can get."""
    gain = 16 if s.network == "polarnet" or s.view == "size" else 8 + max(0, 10 - s.snr_db) / 3
    return -s.snr_db - gain, -s.snr_db + 5


def origin(s: Settings) -> str:
    """Which rung of the ladder the model comes from."""
    rung = {name: kappa for kappa, name in ladder(s.network).items()}.get(
        chosen(s).model().record["from"]
    )
    if rung is None:
        return "From the unpruned network, with no fine-tuning."
    return f"From the rung fine-tuned at κ = {rung:g}" + (
        "." if rung == s.kappa else ", pruned further with no more training."
    )


def channel(s: Settings) -> Iterator[Frame]:
    _, true, y = one_channel(scenario_of(s), s.snr_db, s.seed)
    row, noise_var = ESTIMATORS[s.network], noise_variance(s.snr_db)
    estimates = {"LS": (ESTIMATORS["ls"].colour, y)}
    yield partial(common.over_beams, true, dict(estimates), "Loading the network…")
    estimates[row.title] = row.colour, estimator(s.network)(y, noise_var)
    estimates[f"C-{row.label}"] = COMPRESSED_COLOUR, chosen(s).model()(y, noise_var)
    yield common.over_beams(true, estimates, f"{origin(s)} {cautions(s, [s.network])}")


def with_present(s: Settings, sweep: Sweep, figure: Figure, x: Any) -> Figure:
    value = sweep.interval(chosen(s), s.pooled)[:, 0]
    figure.traces.append(
        dots("present setting", [x], value, INK, symbol="circle-open", size=17, line={"width": 2})
    )
    return figure


def against_bits(s: Settings) -> Iterator[Frame]:
    family = replace(chosen(s), bits=None)
    families = [
        family,
        *(replace(family, kappa=k) for k in PAPER_KAPPAS if s.baselines and k != s.kappa),
    ]
    references = [*(BASELINES if s.baselines else ["ls"]), s.network]
    sweep = sweep_of(s, [*bits_models(families, references), chosen(s)])

    def figure() -> Figure:
        result = bits_figure(sweep, families, references, s.pooled, limits(s))
        result.note += f" {cautions(s, references)}"
        return with_present(s, sweep, result, chosen(s).bits or 16.3)

    return common.streamed(sweep, figure)


def against_kappa(s: Settings) -> Iterator[Frame]:
    models = [replace(chosen(s), kappa=kappa) for kappa in KAPPAS]
    sweep = sweep_of(s, ["ls", *models, chosen(s)])

    def figure() -> Figure:
        traces = [
            level(
                "LS", KAPPAS, sweep.interval("ls", s.pooled)[0, 0], ESTIMATORS["ls"].colour, "solid"
            )
        ]
        traces += across_models(f"b = {s.bits}", KAPPAS, sweep, models, s.pooled)
        if s.fine_tuned:
            rungs = list(ladder(s.network))
            values = traces[-1]["y"][np.isin(KAPPAS, rungs)]
            traces.append(
                dots(
                    "fine-tuned rungs",
                    rungs,
                    values,
                    ESTIMATORS[s.network].colour,
                    symbol="diamond",
                    size=12,
                )
            )
        note = (
            progress(sweep, sweep.draws, DRAWS)
            + " Between rungs nothing is retrained." * s.fine_tuned
        )
        return with_present(
            s,
            sweep,
            plot(traces, axis(KAPPA.label, (-0.03, 1.02)), nmse_axis(s.pooled, limits(s)), note),
            s.kappa,
        )

    return common.streamed(sweep, figure)


def size_families(s: Settings) -> dict[str, list[Compressed]]:
    return {
        name: [replace(chosen(s), network=name, kappa=kappa) for kappa in (0, *ladder(name))]
        for name in NETWORKS
    }


@lru_cache(256)
def _kilobytes(model: Compressed) -> float:
    return len(model.model().file_bytes) / 1e3


def against_size(s: Settings) -> Iterator[Frame]:
    families = size_families(s)
    models = [*(model for family in families.values() for model in family), chosen(s)]
    sweep, sizes = sweep_of(s, ["ls", *models]), dict.fromkeys(models, np.nan)

    def figure() -> Figure:
        traces = [
            level(
                "LS",
                (1, 2000),
                sweep.interval("ls", s.pooled)[0, 0],
                ESTIMATORS["ls"].colour,
                "solid",
            )
        ]
        for name, family in families.items():
            row = ESTIMATORS[name]
            traces += across_models(
                row.title,
                [sizes[m] for m in family],
                sweep,
                family,
                s.pooled,
                row.colour,
                row.marker,
            )
            traces[-1] |= {
                "mode": "lines+markers+text",
                "text": [f"{m.kappa:g}" for m in family],
                "textposition": ["top center", "bottom center"] * 4,
            }
        note = (
            f"Each network at b = {s.bits}, along its ladder; the labels are κ. "
            f"{progress(sweep, sweep.draws, DRAWS)} {cautions(s, NETWORKS)}"
        )
        x = axis("size of the real file (kB)", (1, 2000), log=True)
        return with_present(
            s, sweep, plot(traces, x, nmse_axis(s.pooled, limits(s)), note), sizes[chosen(s)]
        )

    for model in models:
        yield figure
        sizes[model] = _kilobytes(model)
    yield from common.streamed(sweep, figure)


def sweep_code(s: Settings, models: str) -> str:
    return (
        f"models = {models}\nscenario = dict({scenario_code(s)})\n"
        f"sweep = xlab.sweep(models, snr_db={s.snr_db}, count={DRAWS}, seed={s.seed}, **scenario)\n"
        f"result = np.concatenate(list(sweep.nmse_db(pooled={s.pooled}).values()))"
    )


def download(s: Settings) -> Download:
    name = f"{s.network}-kappa{s.kappa:g}-b{s.bits}.safetensors"
    return Download(name, chosen(s).model().file_bytes)


def page() -> Page:
    def model_code(s: Settings, result: str) -> str:
        return f"model = {chosen(s).code()}\n{result}"

    kernels = "kernels = [w.numpy() for w in model.network.parameters() if w.ndim > 1]\n"
    panels = [
        Panel(
            "channel",
            "One channel, over beams",
            channel,
            lambda s: (
                channel_code(s)
                + model_code(s, "result = 10 * np.log10(xlab.beams(model(y, noise_var)[0])[1])")
            ),
        ),
        Panel(
            "histogram",
            "Weights",
            lambda s: weights.histogram(chosen(s), s.layer),
            lambda s: model_code(
                s, kernels + f"result = kernels[min({s.layer}, len(kernels)) - 1]"
            ),
        ),
        Panel(
            "sparsity",
            "Each layer",
            lambda s: weights.sparsity(chosen(s)),
            lambda s: model_code(
                s, "result = np.array([100 * (1 - kept.mean()) for kept in model.kept_by_layer()])"
            ),
        ),
        Panel(
            "costs",
            "What it saves",
            lambda s: weights.costs(chosen(s), s.antennas),
            lambda s: model_code(s, "result = model.parameters, len(model.file_bytes)"),
            streams=True,
        ),
        Panel(
            "bits",
            "NMSE against b",
            against_bits,
            lambda s: sweep_code(s, f"[{chosen(s).code(bits='b')} for b in {SWEPT_BITS}]"),
            streams=True,
        ),
        Panel(
            "kappa",
            "NMSE against κ",
            against_kappa,
            lambda s: sweep_code(s, f"[{chosen(s).code(kappa='k')} for k in {KAPPAS}]"),
            streams=True,
        ),
        Panel(
            "size",
            "NMSE against file size",
            against_size,
            lambda s: sweep_code(
                s, f"[{chosen(s).code(kappa='k')} for k in {(0, *ladder(s.network))}]"
            ),
            streams=True,
        ),
    ]
    model, link = (
        "network kappa bits quantiser fine_tuned",
        "snr_db antennas paths far_paths distance",
    )
    views = [
        View(
            "model",
            "Prune and quantise",
            "channel channel channel channel channel costs costs costs / histogram histogram "
            "histogram histogram histogram sparsity sparsity sparsity",
            f"{model} layer {link}",
        ),
        View("nmse", "Against b and κ", "bits kappa", f"{model} {link} baselines pooled"),
        View("size", "Against file size", "size", f"{model} {link} pooled"),
    ]
    return Page(
        "compression",
        CONTROLS,
        panels,
        views,
        PRESETS,
        couple=common.keep_far_within,
        buttons={"Download model": download},
    )
