import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import xlab

angles = st.floats(-1.5, 1.5)


def test_200_antennas_at_30_ghz_reach_200_metres():  # XLCNet paper, section II-B
    assert xlab.rayleigh_distance(200, wavelength=0.01) == pytest.approx(200)


@given(st.integers(2, 1024), angles, st.floats(3, 1000))
def test_steering_is_equation_5(antennas, angle, distance):
    offset = (2 * np.arange(1, antennas + 1) - antennas - 1) / 2 * 0.005
    each = np.sqrt(distance**2 + offset**2 - 2 * distance * offset * np.sin(angle))
    expected = np.exp(-2j * np.pi / 0.01 * (each - distance))
    assert np.allclose(xlab.steering(antennas, np.sin(angle), 1 / distance), expected, atol=1e-5)


@given(angles)
def test_a_near_path_tends_to_the_far_one(angle):
    far = xlab.steering(256, np.sin(angle))
    assert np.allclose(far[1:] / far[:-1], np.exp(1j * np.pi * np.sin(angle)), atol=1e-5)
    assert np.allclose(xlab.steering(256, np.sin(angle), 1e-7), far, atol=1e-4)


def test_the_phase_error_is_an_eighth_of_pi_at_the_rayleigh_distance():
    phase = xlab.phase_across(1024, 0, xlab.rayleigh_distance(1024))
    assert -phase[0] == pytest.approx(np.pi / 8, rel=0.005)


@pytest.mark.parametrize("angle", [0, 0.5, 1.0])
def test_boundaries_mean_what_they_say(angle):
    limits, sine = xlab.boundaries(256, 0.01, angle), np.sin(angle)
    gain = xlab.array_gain(
        xlab.steering(256, sine), sine, [limits.effective_rayleigh, limits.focusing]
    )
    assert gain[0] ** 0.5 == pytest.approx(0.95, abs=0.003)
    assert gain[1] == pytest.approx(0.5, abs=0.01)


def test_a_near_path_smears_over_angles_and_is_a_point_in_the_polar_domain():
    path = xlab.steering(256, 0.25, 1 / 12)
    assert xlab.beams(path, 2)[1].max() < 0.2
    power = xlab.polar_spectrum(path, [(1 - 0.25**2) / 12])[0]
    assert power.max() > 0.98
    assert xlab.beams(path, 2)[0][power.argmax()] == 0.25


@pytest.mark.parametrize(("paths", "far"), [(1, 0), (3, 3), (6, 1)])
def test_channels_have_unit_mean_power(paths, far):
    channels = xlab.hybrid_channel(8000, 61, paths, far, seed=0)
    assert np.mean(np.abs(channels) ** 2) == pytest.approx(1, abs=0.04)


@pytest.mark.parametrize("paths", [4, 6])
def test_ls_matches_its_closed_form(paths):
    h = xlab.hybrid_channel(6000, paths=paths, seed=0)
    y = xlab.estimator("ls")(xlab.observe(h, 10, seed=1), 0.1)
    assert xlab.nmse_db(y, h) == pytest.approx(10 * np.log10(0.1 * paths / (paths - 1)), abs=0.15)
    assert xlab.nmse_db(y, h, pooled=True) == pytest.approx(-10, abs=0.1)


def test_users_share_their_scatterers():  # equation 3: H = A·G has rank L
    channels = xlab.hybrid_channel(2, 64, 3, users=8, seed=0)
    assert channels.shape == (2, 8, 64)
    assert np.linalg.matrix_rank(channels[0], tol=1e-3) == 3


def test_a_seed_fixes_the_draw_while_other_settings_move():
    few, more = xlab.Scenario(paths=3).draw_paths(2, 5), xlab.Scenario(64, 7, 2).draw_paths(9, 5)
    assert np.array_equal(few.angle, more.angle[:2, :3])


def test_torch_goes_in_and_numpy_comes_out():
    y = xlab.observe(torch.ones(2, 16, dtype=torch.complex64, requires_grad=True).conj(), 10, 0)
    assert isinstance(y, np.ndarray)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"antennas": 5000}, "antennas .* 2 to 4096; got 5000"),
        ({"paths": 2, "far_paths": 3}, "far_paths .* 0 to 2; got 3"),
        ({"paths": 2.5}, "paths must be a whole number"),
        ({"distance": (80, 10)}, "distance must be .least, greatest"),
        ({"distance": 10}, "distance must be"),
        ({"wavelength": 30e9}, "wavelength"),
        ({"wavelength": float("nan")}, "wavelength"),
        ({"count": 10**9}, "2 GiB"),
    ],
)
def test_refusals_name_the_argument(arguments, message):
    with pytest.raises(xlab.InputError, match=message):
        xlab.hybrid_channel(**{"count": 1} | arguments)
