import numpy as np
import pytest

import xlab
from xlab.channels.cdl import clusters

TURNED = {"bs_bearing": 0.6, "ut_bearing": -1.9, "polarisation": "dual", "delay_spread": 300e-9}


def covariances(csi):
    for axis in (1, 2, 3):
        rows = np.moveaxis(csi, axis, 0).reshape(csi.shape[axis], -1)
        yield rows @ rows.conj().T / rows.shape[1]


@pytest.mark.parametrize("profile", "ABCDE")
@pytest.mark.parametrize("link", [{}, TURNED], ids=["table II", "turned and dual"])
def test_covariances_agree_with_sionna(profile, link):
    from sionna_peer import sionna_channel

    theirs = sionna_channel(profile, 100 if profile in "DE" else 600, **link)
    ours = xlab.cdl_channel(profile, 3000, seed=0, **link)
    for mine, expected in zip(covariances(ours), covariances(theirs), strict=True):
        assert np.linalg.norm(mine - expected) < 0.1 * np.linalg.norm(expected)
    if not link:
        for name in ("emev", "emev-lite", "robust"):
            assert np.mean(xlab.identifier(name)(theirs).argmax(1) == "ABCDE".index(profile)) > 0.97


@pytest.mark.parametrize("profile", "ABCDE")
def test_tables_have_unit_delay_spread_and_channels_unit_power(profile):  # section 7.7.3
    table = clusters(profile)
    spread = np.sqrt(table.power @ table.delay**2 - (table.power @ table.delay) ** 2)
    assert spread == pytest.approx(1, abs=0.01)
    csi = xlab.cdl_channel(profile, 1000, bs_pattern="omni", seed=0)
    assert csi.shape == (1000, 13, 4, 64)
    assert np.mean(np.abs(csi) ** 2) == pytest.approx(1, abs=0.04)


@pytest.mark.parametrize(("profile", "k_db"), [("D", 13.3), ("E", 22)])  # tables 7.7.1-4 and -5
def test_rician_factor_of_the_first_cluster(profile, k_db):
    power = clusters(profile).power
    assert 10 * np.log10(power[-1] / power[0]) == pytest.approx(k_db, abs=0.01)


def test_doppler_turns_the_line_of_sight():
    csi = xlab.cdl_channel("D", 300, speed=10, heading=np.pi, times=[0, 1e-4], seed=0)
    turn = np.angle(csi[:, 1, 6, 0, 0].mean() / csi[:, 0, 6, 0, 0].mean())
    shift = 10 * np.sin(np.radians(81.5)) * 28e9 / 299_792_458
    assert turn == pytest.approx(2 * np.pi * shift * 1e-4, abs=0.01)


def test_los_probability_follows_table_7_4_2_1():
    ground = 0.18 + np.exp(-100 / 63) * 0.82
    assert xlab.los_probability([0, 18, 100]) == pytest.approx([1, 1, ground])
    assert xlab.los_probability(100, 23) == pytest.approx(ground * (1 + 1.25 * np.exp(-2 / 3)))
    assert xlab.los_probability(np.linspace(18, 25), 23).max() <= 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"profile": "F"}, "one of A, B"),
        ({"delay_spread": 100}, "delay_spread .* s; got 100"),
        ({"bs_bearing": 60}, "rad; got 60"),
        ({"carrier": 28}, "Hz; got 28"),
        ({"count": 10**6}, "2 GiB"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(xlab.InputError, match=message):
        xlab.cdl_channel(**{"profile": "A", "count": 1} | arguments)
