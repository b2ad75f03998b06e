"""Recipes that users make: a short run on a scenario, on their own channels, or after pruning."""

from dataclasses import replace
from typing import Any

from xlab import checks
from xlab.channels.hybrid import Scenario
from xlab.checks import Argument, Array, InputError
from xlab.models.catalogue import ESTIMATORS, NETWORKS
from xlab.models.loading import find
from xlab.recipes.denoising import Denoising, Recorded
from xlab.recipes.estimators import CNN_TUNING, POLAR_TUNING, paper_recipe
from xlab.recipes.run import Recipe, Run
from xlab.recipes.table import RECIPES

TRAINABLE = [name for name in ESTIMATORS if name in NETWORKS]
OWN_DATA = "own data"


def scenario_recipe(
    network: str, seconds: float, scenario: Scenario, snr_db: tuple[float, float], seed: int
) -> Recipe:
    """From random weights, on one scenario, with small batches since the time is short."""
    base = RECIPES[checks.choice("network", network, TRAINABLE)]
    assert isinstance(base.task, Denoising)
    low = checks.number("the lowest SNR", snr_db[0], -30, 60, "dB")
    task = replace(
        base.task,
        source=scenario,
        snr_db=(low, checks.number("the highest SNR", snr_db[1], low, 60, "dB")),
    )
    return Recipe("scenario", network, task, replace(base.plan, batch=8), seed).within(seconds)


def tuning_recipe(start: str, kappa: float = 0.0, channels: Array | None = None) -> Recipe:
    """Go on from a model, gently, on `channels` or else on what it was trained on."""
    model = find(start)
    origin = str(model.record.get("recipe"))
    base = RECIPES.get(origin, RECIPES[model.name])
    name, task = base.name, base.task
    if channels is not None:
        if not isinstance(task, Denoising):
            raise InputError(f"{model.name} is an identifier; only estimators train on channels")
        name, task = OWN_DATA, replace(task, source=Recorded(channels))
    elif origin == OWN_DATA:
        raise InputError(
            f"{start} was trained on your own channels; give them again as ", Argument("data")
        )
    elif origin.startswith("paper:"):
        name, task = origin, paper_recipe(float(origin.removeprefix("paper:"))).task
    gentle = replace(base.plan, rate=base.plan.rate / 3)
    plan = {"xlcnet": CNN_TUNING, "vmrdn": CNN_TUNING, "polarnet": POLAR_TUNING}.get(
        model.name, gentle
    )
    return Recipe(name, model.name, task, plan, 1, start, checks.number("kappa", kappa, 0, 0.999))


def train(
    network: str,
    seconds: float,
    *,
    snr_db: tuple[float, float] = (0, 20),
    seed: int = 0,
    **scenario: Any,
) -> Any:
    """A network trained from random weights for `seconds`. Keywords are fields of `Scenario`."""
    run = Run(scenario_recipe(network, seconds, Scenario(**scenario), snr_db, seed))
    for _ in run.steps():
        pass
    return run.model()
