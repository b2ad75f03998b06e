"""The near-field lesson: its exercises and its page."""

import numpy as np
from lessons import check_exercises, page_of
from pytest import approx

import xlab


def test_the_answers_quote_the_page():
    check_exercises("near_far")


def test_a_plane_wave_is_off_by_an_eighth_of_pi_at_the_rayleigh_distance():
    page = page_of("near_far")
    table = page.figure("answer", **page.presets["At the Rayleigh distance"]).numbers
    assert table["rayleigh_m"] == approx(256**2 * 0.01 / 2, rel=1e-3)
    assert table["largest_lag_pi_rad"] == approx(1 / 8, rel=0.02)


def test_the_map_saves_metres_and_degrees_and_peaks_at_the_user():
    grid, *_, paths = page_of("near_far").figure("map", distance=7.5, angle=30).numbers
    assert (paths["path_distance_m"][0], paths["path_angle_deg"][0]) == approx((7.5, 30))
    ring, direction = np.unravel_index(grid["gain_db"].argmax(), grid["gain_db"].shape)
    assert (grid["distance_m"][ring, 0], grid["angle_deg"][direction]) == approx((7.5, 30))


def test_the_wavefronts_axis_never_more_than_doubles_in_a_step():
    page = page_of("near_far")
    distances = page.by_key["distance"].stops
    tops = np.array(
        [page.figure("phase", distance=r).layout["yaxis"]["range"][1] for r in distances]
    )
    assert (tops[:-1] <= 2 * tops[1:]).all()


def test_the_users_own_path_is_far_only_when_asked_and_then_the_page_says_so():
    explorer = xlab.explore("near_far")
    explorer.controls["paths"].value = 1
    assert explorer.controls["far_paths"].value == 0
    assert "own path is far" in explorer.page.figure("angles", paths=1, far_paths=1).note


def test_the_beams_close_up_is_blank_past_the_end_of_the_array():
    image = page_of("near_far").figure("beam", angle=89, antennas=16).traces[0]
    assert (np.isnan(image["z"]) == (image["x"] > 0)).all()
