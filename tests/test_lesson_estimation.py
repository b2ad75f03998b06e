"""The estimation lesson: its exercises and its page."""

import numpy as np
from lessons import check_exercises, page_of
from pytest import approx


def test_the_answers_quote_the_page():
    check_exercises("estimation")


def test_the_answer_is_an_average_and_meets_the_lessons_formulas():
    ls, bound = page_of("estimation").figure("answer", methods=["ls"], snr_db=20).numbers
    assert ls["draws"] == 300
    assert ls["nmse_pooled_db"][0] == approx(-20, abs=0.3)
    assert bound["nmse_pooled_db"][0] == approx(-20 + 10 * np.log10(2 * 6 / 256), abs=0.3)


def test_the_bound_for_one_path_stays_on_the_plot():
    figure = page_of("estimation").figure("snr", methods=["ls"], paths=1)
    lowest = figure.trace("Cramér-Rao bound (unbiased)")["y"].min()
    assert figure.layout["yaxis"]["range"][0] < lowest < -50


def test_a_network_says_when_it_meets_fewer_paths_than_it_trained_on():
    page = page_of("estimation")
    assert "XLCNet: not trained on L = 3" in page.figure("beams", paths=3).note
    assert "not trained" not in page.figure("beams").note
