from contextlib import closing
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
import torch

import xlab
from xlab.recipes.denoising import Denoising, epoch_rows
from xlab.recipes.estimators import paper_recipe
from xlab.recipes.run import Run
from xlab.recipes.table import RECIPES
from xlab.recipes.tuning import tuning_recipe
from xlab.training.loop import train
from xlab.training.plan import Plan

TINY = replace(RECIPES["polarnet"], task=Denoising(xlab.Scenario(32)), plan=Plan(12, 4, 3e-3))


def finished(recipe, checkpoint=None):
    run = Run(recipe)
    for _ in run.steps(checkpoint):
        pass
    return run.model()


@pytest.mark.parametrize("optimiser", ["soap", "adam"])
def test_the_loop_finds_the_least_squares_solution(optimiser):
    torch.manual_seed(0)
    inputs, targets, network = (
        torch.randn(50, 4),
        torch.randn(50, 3),
        torch.nn.Linear(4, 3, bias=False),
    )
    for _ in train(
        network,
        lambda net, *_: (net(inputs) - targets).square().mean(),
        Plan(400, 50, 0.03, optimiser),
        0,
    ):
        pass
    assert torch.allclose(network.weight.T, torch.linalg.lstsq(inputs, targets).solution, atol=2e-3)


@pytest.mark.parametrize("optimiser", ["soap", "adam"])
def test_a_resumed_run_ends_where_an_unbroken_one_does(tmp_path, optimiser):
    recipe, checkpoint = replace(TINY, plan=replace(TINY.plan, optimiser=optimiser)), tmp_path / "c"
    with closing(Run(recipe).steps(checkpoint)) as steps:
        list(islice(steps, 7))
    with pytest.raises(xlab.InputError, match="other settings"):
        finished(replace(recipe, seed=1), checkpoint)
    resumed = Run(recipe)
    assert [step.number for step in resumed.steps(checkpoint)] == [8, 9, 10, 11, 12]
    assert np.allclose(resumed.model().packed.values, finished(recipe).packed.values, atol=1e-5)


def test_fine_tuning_reaches_kappa_and_holds_the_mask():
    before = xlab.compress("polarnet", 0.5)
    after = finished(replace(TINY, start="polarnet-k50", kappa=0.75))
    assert after.kappa == pytest.approx(0.75, abs=1e-3)
    assert not (after.packed.keep & ~before.packed.keep).any()


def test_the_papers_preset_is_its_section_v():
    recipe = paper_recipe(5)
    assert (recipe.task.samples, recipe.task.snr_db, recipe.task.source) == (
        90_000,
        (5,),
        xlab.Scenario(256, 6, 1),
    )
    assert (recipe.plan.optimiser, recipe.plan.batch, recipe.plan.rate_at(0, 0.9)) == (
        "adam",
        128,
        1e-3,
    )
    assert recipe.plan.steps == 200 * np.ceil(90_000 / 128)
    small = replace(
        recipe, task=replace(recipe.task, samples=6), plan=replace(recipe.plan, steps=3, batch=4)
    )
    assert finished(small).record["steps"] == 3


def test_an_epoch_visits_every_sample_once():
    assert sorted(np.concatenate([epoch_rows(10, 4, step) for step in (3, 4, 5)])) == list(
        range(10)
    )


def test_identifiers_train_through_the_same_loop():
    recipe = RECIPES["robust"]
    small = replace(
        recipe,
        task=replace(recipe.task, per_class=16),
        plan=replace(recipe.plan, steps=200, batch=88),
    )
    losses = [step.loss for step in Run(small).steps()]
    assert losses[0] == pytest.approx(np.log(6), abs=0.2)
    assert losses[-1] < losses[0] / 2


def test_a_model_tuned_on_own_channels_is_not_tuned_further_on_others(tmp_path):
    recipe = tuning_recipe("polarnet", 0, 1e-6 * xlab.hybrid_channel(5, 32, seed=0))
    finished(replace(recipe, plan=TINY.plan)).save(tmp_path / "own")
    with pytest.raises(xlab.InputError, match="again as data"):
        tuning_recipe(str(tmp_path / "own"), 0.5)
