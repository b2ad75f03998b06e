"""Finding the noise level from the data."""

import numpy as np
import pytest

import xlab
from xlab.channels.noise import white_noise
from xlab.estimation.noise_level import UnknownNoise


@pytest.mark.parametrize(
    ("count", "antennas", "snr_db"), [(1, 256, 10), (50, 64, 20), (50, 256, 0), (50, 256, 35)]
)
def test_the_noise_level_of_sparse_channels_is_found(count, antennas, snr_db):
    y = xlab.observe(xlab.hybrid_channel(count, antennas, 4, seed=0), snr_db, seed=1)
    assert xlab.estimate_noise(y * 1e-5) == pytest.approx(1e-10 * 10 ** (-snr_db / 10), rel=0.2)


@pytest.mark.parametrize("count", [1, 40])
@pytest.mark.parametrize("snr_db", [10, 20, 30])
def test_a_guessed_noise_level_never_does_harm(count, snr_db):
    rng = np.random.default_rng(count)
    rows, columns = xlab.steering(16, rng.uniform(-1, 1, (2, count, 4)))
    planar = np.einsum("np,npi,npj->nij", white_noise((count, 4), rng) / 2, rows, columns)
    rich = xlab.hybrid_channel(count, paths=60, seed=0)
    for h in (white_noise((count, 256), 0), rich, planar.reshape(count, 256)):
        y = xlab.observe(h, snr_db, seed=1)
        try:
            estimate = xlab.estimator("nomp")(y, xlab.estimate_noise(y))
        except UnknownNoise:
            continue
        assert xlab.nmse_db(estimate, h) < xlab.nmse_db(y, h) + 0.3
