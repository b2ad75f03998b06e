"""The identification lesson: its exercises and its page."""

import numpy as np
import pytest
from browser import MAIN
from lessons import check_exercises, page_of
from playwright.sync_api import expect

import xlab


def test_exercises():
    check_exercises("identification")


def test_next_mistake_marks_a_wrong_cell_and_shows_why():
    explorer = xlab.explore("identification", snr_db=20)
    seen = set()
    for _ in range(3):
        explorer.press("Next mistake")
        seen.add((explorer.settings.profile, explorer.settings.sample))
    assert len(seen) == 3
    page, settings = explorer.page, explorer.settings
    mark = page.figure("confusion", settings).layout["shapes"][-1]
    assert (round(mark["y0"]), round(mark["x0"])) == (3, 4)  # CDL-D, taken for CDL-E
    curves = page.figure("curves", settings)
    weakest = {trace["name"]: trace["y"].mean() for trace in curves.traces}  # the last of each
    assert weakest["this sample"] == pytest.approx(-20, abs=1.5)  # the noise floor
    assert weakest["without noise"] < weakest["typical CDL-E"] - 2 < weakest["this sample"]


@pytest.mark.parametrize("name", xlab.IDENTIFIERS)
def test_every_identifier_shows_what_it_sees(name):
    page = page_of("identification")
    noisy, clean, _ = page.figure("images", identifier=name, snr_db=0, profile="D").traces
    assert np.abs(noisy["z"] - clean["z"]).max() > 1
    first, second, _ = page.figure("images", identifier=name, profile="D").traces
    assert np.array_equal(first["z"], second["z"])


def test_a_timing_offset_moves_the_delay_profile():
    curve = page_of("identification").figure("delays", profile="D", timing_offset=-200).traces[0]
    assert curve["x"][curve["y"].argmax()] == pytest.approx(-200, abs=14)


@pytest.mark.xdist_group("browser")
def test_clicking_a_confusion_cell_shows_one_of_its_samples(visit):
    tab = visit("identification_explorer.ipynb?snr_db=0")
    tab.settle()
    counts = np.array(tab.page.eval_on_selector(MAIN, "plot => plot.data[0].text"), int)
    true, answer = np.unravel_index((counts * (1 - np.eye(5))).argmax(), (5, 5))
    box = tab.page.locator(f"{MAIN} .nsewdrag").bounding_box()
    tab.page.mouse.click(
        box["x"] + box["width"] * (answer + 0.5) / 5,
        box["y"] + box["height"] * (true + 0.5) / 5,
        delay=100,
    )
    expect(tab.page.locator("[data-key=curves] footer")).to_contain_text(
        f"of CDL-{'ABCDE'[true]} is taken for CDL-{'ABCDE'[answer]}"
    )
