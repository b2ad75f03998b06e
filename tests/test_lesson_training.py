"""The training lesson: its exercises and its page."""

from itertools import islice

import pytest
from browser import MAIN, download
from lessons import nmse
from playwright.sync_api import expect

import xlab
from xlab.recipes.run import Run
from xlab.recipes.tuning import scenario_recipe
from xlab.ui.pages.trainer import Lesson, Trainer


def test_training():
    """Budgets are in steps here, about what a few seconds give, so that no clock is involved."""

    def trained(network, steps, far_paths):
        run = Run(scenario_recipe(network, 1e6, xlab.Scenario(far_paths=far_paths), (0, 20), 0))
        list(islice(run.steps(), steps))
        return run.model()

    far, hybrid = trained("polarnet", 250, 6), trained("polarnet", 250, 1)
    assert nmse(hybrid) < nmse("xlcnet")
    assert nmse(far, distance=(10, 20)) > nmse(hybrid, distance=(10, 20)) + 1
    assert nmse(trained("xlcnet", 100, 0)) > max(nmse("xlcnet"), nmse(hybrid) + 3)


def test_training_pauses_resumes_and_shares_its_places(tmp_path, monkeypatch):
    monkeypatch.setenv("XLAB_TRAINERS", "1")
    monkeypatch.setenv("XLAB_LOCKS", str(tmp_path))
    lesson, first, second = (
        Lesson("polarnet", xlab.Scenario(32), (0, 20), 600, 0),
        Trainer(),
        Trainer(),
    )
    first.start(lesson)
    first.advance()
    with pytest.raises(xlab.InputError, match="no place is free"):
        second.start(lesson)
    first.pause()
    first.advance()
    second.start(lesson)
    second.reset()
    first.start(lesson)
    first.advance()
    assert first.steps == 2


@pytest.mark.xdist_group("browser")
def test_a_student_trains_pauses_and_downloads(visit):
    tab = visit("training_explorer.ipynb?seconds=600")
    note = tab.page.locator("[data-key=learning] footer")
    tab.press("Start")
    tab.page.wait_for_function(f"document.querySelector('{MAIN}')._fullData.at(-1).y?.at(-1) < -15")
    tab.press("Pause")
    expect(note).to_contain_text("Paused")
    assert xlab.load(download(tab, "Download")).name == "polarnet"
    tab.press("Reset")
    expect(note).to_contain_text("Press Start")
