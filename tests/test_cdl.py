from dataclasses import replace

import numpy as np
import pytest

import xlab
from xlab.channels.cdl import clusters

TURNED = {"bs_bearing": 0.6, "ut_bearing": -1.9, "polarisation": "dual", "delay_spread": 300e-9}
TILTED = {"bs_downtilt": 0.3, "bs_slant": 0.5, "ut_downtilt": -0.7, "ut_slant": 2.2}


def covariances(csi):
    for axis in (1, 2, 3):
        rows = np.moveaxis(csi, axis, 0).reshape(csi.shape[axis], -1)
        yield rows @ rows.conj().T / rows.shape[1]


@pytest.mark.parametrize(
    ("profile", "link"),
    [
        *((profile, {}) for profile in "ABCDE"),
        *((profile, TURNED | TILTED) for profile in "ABCDE"),
        ("C", TILTED | {"ut_bearing": 1.0, "timing_offset": -250e-9}),
        ("D", TILTED | {"bs_shape": (1, 256)}),
    ],
)
def test_covariances_agree_with_sionna(profile, link):
    from sionna_peer import sionna_channel

    theirs = sionna_channel(profile, 100 if profile in "DE" else 600, **link)
    ours = xlab.cdl_channel(profile, 3000, seed=0, **link)
    for mine, expected in zip(covariances(ours), covariances(theirs), strict=True):
        assert np.linalg.norm(mine - expected) < 0.1 * np.linalg.norm(expected)
    if not link:
        for name in ("emev", "emev-lite", "robust"):
            assert np.mean(xlab.identifier(name)(theirs).argmax(1) == "ABCDE".index(profile)) > 0.97


def test_seeds_give_the_channels_of_the_first_release():
    assert xlab.cdl_channel("A", 30, seed=1)[29, 2, 1, 5] == pytest.approx(
        1.18068 - 0.35875j, abs=1e-4
    )
    turned = xlab.cdl_channel("D", 30, seed=1, **TURNED | {"delay_spread": None})
    assert turned[29, 2, 3, 45] == pytest.approx(-1.01591 - 0.47351j, abs=1e-4)


def test_a_slanted_terminal_loses_the_line_of_sight_as_cosine_squared():  # Malus's law
    upright, slanted = (
        xlab.cdl_channel("D", 400, seed=0, ut_slant=slant, ut_shape=(1, 1))[:, 6, 0, 0].mean()
        for slant in (0, np.pi / 3)
    )
    assert abs(slanted / upright) ** 2 == pytest.approx(0.25, abs=0.03)


def test_a_changed_link_takes_its_own_defaults():
    link = replace(xlab.CdlLink("A"), profile="B", polarisation="dual")
    assert link == xlab.CdlLink("B", polarisation="dual")
    assert (link.rms_delay_spread, link.settings()["bs_shape"]) == (634e-9, (4, 8))
    assert replace(xlab.CdlLink("A", 1e-7), profile="B").rms_delay_spread == 1e-7
    assert xlab.CdlLink("cdl-a", bs_shape=np.array([2, 3])).draw(1e1).shape == (10, 13, 4, 6)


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
        ({"bs_downtilt": 6}, "rad; got 6"),
        ({"timing_offset": 100}, "s; got 100"),
        ({"bs_shape": (1, 257)}, "1 to 256"),
        ({"bs_shape": 64}, "rows, columns"),
        ({"downtilt": 0.1}, "bs_downtilt.*got 'downtilt'"),
        ({"carrier": 28}, "Hz; got 28"),
        ({"count": 10**6}, "2 GiB"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(xlab.InputError, match=message):
        xlab.cdl_channel(**{"profile": "A", "count": 1} | arguments)
