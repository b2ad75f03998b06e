"""The identification lesson: its exercises and its page."""

import numpy as np
import pytest
from browser import MAIN
from playwright.sync_api import expect
from pytest import approx

from xlab.ui.pages import identification


@pytest.mark.parametrize(
    ("changes", "low", "high"),
    [
        ({}, 99, 100),
        ({"snr_db": 0}, 0, 50),
        ({"snr_db": 0, "identifier": "emev-noisy"}, 80, 100),
        ({"snr_db": 0, "identifier": "emev-lite"}, 90, 100),
        (identification.PRESETS["Same delay spread for every class"], 78, 83),
        (identification.PRESETS["Turn the arrays"], 0, 50),
        (identification.PRESETS["Turn the arrays"] | {"identifier": "robust"}, 99, 100),
    ],
)
def test_identification(changes, low, high):
    shares = identification.page().figure("confusion", **changes).traces[0]["z"]
    assert low <= 20 * np.trace(shares) <= high


def test_line_of_sight():
    low, high = (trace["y"][50] for trace in identification.page().figure("los", height=23).traces)
    assert (low, high) == (approx(0.35, abs=0.005), approx(0.57, abs=0.005))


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
    expect(tab.page.locator("[data-key=probabilities] footer")).to_contain_text(
        f"of CDL-{'ABCDE'[true]} is taken for CDL-{'ABCDE'[answer]}"
    )
