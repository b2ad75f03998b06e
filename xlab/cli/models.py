"""`xlab train` and `xlab compress`."""

import signal
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Exit, Option

from xlab.cli.shared import Output, Transpose, VariableName, progress_bar

Data = Annotated[Path | None, Option(help="Fine-tune on the clean channels in this file.")]


def train(
    model: Annotated[
        str, Argument(help="A shipped model's name; with --data, also a model file.")
    ] = "xlcnet",
    output: Annotated[Path, Option("--output", "-o", help="The model file to write.")] = Path(
        "model.safetensors"
    ),
    preset: Annotated[
        Literal["fast", "paper"],
        Option(help="Our recipe, or XLCNet's own: 200 epochs of Adam at one SNR."),
    ] = "fast",
    snr_db: Annotated[float | None, Option(help="The paper preset's SNR.  [default: 10]")] = None,
    minutes: Annotated[
        float | None,
        Option(
            help="Fit the schedule into this time.  [default: the recipe's steps; 2 with --data]"
        ),
    ] = None,
    seed: Annotated[int | None, Option(help="Replaces the recipe's seed.")] = None,
    data: Data = None,
    variable: VariableName = None,
    transpose: Transpose = False,
) -> None:
    """Train a network. Ctrl-C stops it, and the same command resumes it."""
    from xlab import checks
    from xlab.storage.files import check_output

    check_output(output, data, model)
    if preset == "paper" and (model != "xlcnet" or data):
        raise checks.InputError("the paper's preset trains xlcnet on its own channels")
    if snr_db is not None and preset != "paper":
        raise checks.InputError("--snr-db goes with --preset paper; the fast one covers every SNR")
    from xlab.recipes.estimators import paper_recipe
    from xlab.recipes.table import RECIPES
    from xlab.recipes.tuning import tuning_recipe

    if preset == "paper":
        recipe = paper_recipe(
            checks.number("--snr-db", 10 if snr_db is None else snr_db, -30, 60, "dB")
        )
    elif data:
        recipe = tuning_recipe(model, 0, _channels(data, variable, transpose)).within(120)
    else:
        recipe = RECIPES[checks.choice("model", model, RECIPES)]
    recipe = recipe if minutes is None else recipe.within(60 * minutes)
    _finish(_run(recipe if seed is None else replace(recipe, seed=seed), output), output)


def compress(
    model: Annotated[str, Argument(help="A shipped network's name, or a model file.")],
    output: Output,
    kappa: Annotated[float, Option(help="κ, the share of weights to prune.")] = 0.0,
    bits: Annotated[int | None, Option(help="b, from 1 to 16.  [default: float32]")] = None,
    quantiser: Annotated[
        Literal["channel", "layer"],
        Option(help="One range for each output channel, or each layer."),
    ] = "channel",
    minutes: Annotated[
        float | None, Option(help="Prune gradually while fine-tuning for this long.")
    ] = None,
    data: Data = None,
    variable: VariableName = None,
    transpose: Transpose = False,
) -> None:
    """Prune and quantise a network, and write it as a small file."""
    from xlab import checks
    from xlab.storage.files import check_output

    check_output(output, model, data)
    if data and minutes is None:
        raise checks.InputError("--data is for fine-tuning; give --minutes too")
    from xlab.models import compressing
    from xlab.models.weight_files import nearest_rung, shipped_names
    from xlab.recipes.tuning import tuning_recipe

    result = compressing.compress(model, kappa, bits, quantiser=quantiser)
    if minutes is not None:
        start = nearest_rung(model, kappa) if model in shipped_names() else model
        recipe = tuning_recipe(start, kappa, _channels(data, variable, transpose))
        result = compressing.compress(
            _run(recipe.within(60 * minutes), output), kappa, bits, quantiser=quantiser
        )
    _finish(result, output)


def _channels(path: Path | None, variable: str | None, transpose: bool) -> Any:
    from xlab.userdata.estimate import open_channels

    if path is None:
        return None
    with open_channels(path, variable, transpose) as stack:
        print(f"Read {stack} as {len(stack)} channels of {stack.sample[0]} antennas.")
        return stack.first(len(stack))


def _run(recipe: Any, output: Path) -> Any:
    from xlab.recipes.run import Run
    from xlab.training.loop import best_device

    run, checkpoint = Run(recipe), output.with_name(f"{output.name}.checkpoint")
    interrupts, tenths = [], -1
    print(
        f"{'Resuming' if checkpoint.exists() else 'Training'} {recipe.network} on the "
        f"{best_device().type}.",
        flush=True,
    )
    # Ctrl-C waits for the step to end, so that the checkpoint is never half an update.
    before = signal.signal(signal.SIGINT, lambda *_: interrupts.append(True))
    try:
        with progress_bar("") as show, closing(run.steps(checkpoint)) as steps:
            for step in steps:
                state = f"step {step.number}, loss {step.loss:.3f}"
                show(step.progress, state)
                if not sys.stderr.isatty() and tenths < (tenths := int(10 * step.progress)):
                    print(f"{step.progress:.0%}: {state}", flush=True)
                if interrupts:
                    break
    finally:
        signal.signal(signal.SIGINT, before)
    if run.step.progress < 1 and interrupts:
        print(f"Stopped at step {run.step.number}. The same command resumes from {checkpoint}.")
        raise Exit(130)
    checkpoint.unlink(missing_ok=True)
    return run.model()


def _finish(model: Any, output: Path) -> None:
    from xlab.evaluation.costs import size_text

    model.save(output)
    print(
        f"Wrote {model} to {output}: {model.parameters:,} weights in "
        f"{size_text(len(model.file_bytes))}."
    )
