import numpy as np
import pytest
from scipy.stats import binomtest

import xlab
from xlab.channels.noise import white_noise

CSI = np.concatenate([xlab.cdl_channel(profile, 4, seed=0) for profile in "ABCDE"])


def test_parameter_counts_are_table_iv():
    assert xlab.identifier("emev").parameters == 575_157
    assert xlab.identifier("csi").parameters == 6_848_869
    assert max(xlab.identifier(name).parameters for name in ("emev-lite", "robust")) < 20_000


def test_eigen_features_are_the_svd():
    csi = xlab.observe(xlab.unit_power(CSI), 10, seed=0)
    (u, s), (expected_u, expected_s, _) = xlab.eigen(csi), np.linalg.svd(csi, full_matrices=False)
    assert np.allclose(s, expected_s / 8, atol=1e-4)
    assert np.allclose(np.abs(np.vecdot(u, expected_u, axis=-2)), 1, atol=1e-3)
    assert np.allclose(u[..., 0, :], np.abs(u[..., 0, :]), atol=1e-6)


@pytest.mark.parametrize("name", xlab.IDENTIFIERS)
def test_scale_and_common_phase_change_no_answer(name):
    identify = xlab.identifier(name)
    expected = identify(CSI)
    assert np.allclose(expected.sum(1), 1)
    assert (expected.argmax(1) == np.repeat(range(5), 4)).mean() >= 0.95
    for factor in (1e-5, 1e5, np.exp(2j), np.float64(1e-60)):
        assert np.allclose(identify(CSI * factor), expected, atol=0.02)
    assert identify(CSI[0]).shape == (5,)


def test_ours_keep_95_percent_at_0_db():
    trial = xlab.identification_sweep(["emev-lite"], [0], count=600)
    assert trial.accuracy("emev-lite") >= 0.95
    link = {"bs_bearing": -0.9, "ut_bearing": 0.4, "delay_spread": 400e-9, "polarisation": "dual"}
    assert (
        xlab.identification_sweep("robust", [0, None], count=100, **link).accuracy("robust")
        >= [0.95, 0.99]
    ).all()


def test_accuracy_bands_are_wilsons():
    trial = xlab.identification_sweep({"always A": lambda csi: np.eye(5)[[0] * len(csi)]}, count=8)
    expected = binomtest(8, 40).proportion_ci(method="wilson")
    assert trial.interval("always A")[0] == pytest.approx([0.2, *expected], abs=1e-3)


@pytest.mark.parametrize("name", ["emev", "robust"])
@pytest.mark.parametrize(
    ("csi", "message"),
    [
        (white_noise((2, 13, 64, 4), 0), "13 resource blocks × 4 terminal ports × 64"),
        (CSI * np.nan, "NaN"),
        (np.concatenate([CSI, CSI[:1] * 0]), "all zeros"),
        (CSI[:0], "no samples"),
    ],
)
def test_bad_csi_never_gets_a_label(name, csi, message):
    with pytest.raises(xlab.InputError, match=message):
        xlab.identifier(name)(csi)
