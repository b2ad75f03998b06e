"""Beams and rates for several users, against closed forms."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import fresnel

import xlab
from xlab import user_rates, zero_forcing


def gaussian(seed, *shape):
    return np.random.default_rng(seed).normal(size=(*shape, 2)) @ [1, 1j] / 2**0.5


@given(st.floats(0, 1), st.integers(-10, 30))
def test_two_users_of_a_known_overlap(overlap, snr_db):
    h = 8 * np.array([[1, 0], [1j * overlap**0.5, (1 - overlap) ** 0.5]])  # ‖h‖² = 64
    alone = 64 * 10 ** (snr_db / 10) / 2
    matched, nulling = alone / (1 + alone * overlap), alone * (1 - overlap)
    assert user_rates(h, h, snr_db) == pytest.approx(np.log2(1 + matched))
    assert user_rates(h, zero_forcing(h), snr_db) == pytest.approx(np.log2(1 + nulling), abs=1e-4)


@given(st.integers(1, 8), st.integers(0, 99))
def test_zero_forcing_nulls_the_others_however_weak_they_are(users, seed):
    h = gaussian(seed, users, 16)
    beams = zero_forcing(h * np.geomspace(1, 1e-9, users)[:, None])
    gains = abs(h.conj() @ beams.T) ** 2
    assert gains == pytest.approx(np.diag(1 / np.linalg.inv(h @ h.conj().T).diagonal().real))


def test_in_rayleigh_fading_each_null_costs_one_antenna():
    h = gaussian(0, 2000, 5, 12)  # the gain is Gamma(M − K + 1)
    sinr = 2 ** user_rates(h, zero_forcing(h), 0) - 1
    assert sinr.mean() == pytest.approx((12 - 5 + 1) / 5, rel=0.02)


def test_users_in_line_overlap_as_the_fresnel_integrals_say():
    h = xlab.Paths([[0], [0]], [[20], [60]], [[1], [1]]).channel(256)
    beta = (1.28**2 / (2 * 0.01) * (1 / 20 - 1 / 60)) ** 0.5
    overlap = np.hypot(*fresnel(beta)) ** 2 / beta**2
    assert 2 ** user_rates(h, h, 60) - 1 == pytest.approx(1 / overlap, rel=0.01)


def test_only_users_whose_channel_is_a_mix_of_the_others_go_unserved():
    h = gaussian(1, 3, 16)
    h[1] = 2j * h[0]
    assert np.linalg.norm(zero_forcing(h), axis=1) == pytest.approx([0, 0, 1])
    for users, norm in ((3, 1), (4, 0)):
        shared = xlab.hybrid_channel(50, paths=3, users=users, seed=0)
        assert np.linalg.norm(zero_forcing(shared), axis=2) == pytest.approx(norm)


def test_tensors_stacks_and_bad_input():
    h = gaussian(2, 4, 2, 8)
    assert user_rates(torch.tensor(h[0]), 5 * h, 0)[0] == pytest.approx(user_rates(h, h, 0)[0])
    for channels, beams, snr_db, named in [
        (h[0, 0], h, 0, "channels"),
        (h, h[:, :1], 0, "beams"),
        (h, h[:3], 0, "beams"),
        (h * np.nan, h, 0, "channels"),
        (h, h, "loud", "snr_db"),
    ]:
        with pytest.raises(xlab.InputError, match=named):
            user_rates(channels, beams, snr_db)
