"""ONNX files, run as a user without xlab would."""

import math
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from own_modules import Convolving, Dense, Gain, Spectral

import xlab


def estimate(path, y, noise_var):
    inputs = {"y": np.stack([y.real, y.imag], -1), "noise_var": np.array(noise_var, np.float32)}
    (h,) = onnxruntime.InferenceSession(path).run(["h"], inputs)
    return h[..., 0] + 1j * h[..., 1]


def test_xlcnet_in_floats_and_in_8_bits(run):
    h, model = xlab.hybrid_channel(100, far_paths=0, seed=5), xlab.estimator("xlcnet")
    y = xlab.observe(h, 10, seed=6)
    model.export("float.onnx")
    assert "dB after" in run("export xlcnet --bits 8 -o int.onnx")
    assert np.allclose(estimate("float.onnx", y[:7], 0.1), model(y[:7], 0.1), atol=1e-4)
    small = estimate("int.onnx", y * np.float32(1e-6), 1e-13) * 1e6  # at a physical scale
    assert xlab.nmse_db(small, h) < xlab.nmse_db(model(y, 0.1), h) + 0.2
    assert Path("int.onnx").stat().st_size < Path("float.onnx").stat().st_size / 3
    onnx.checker.check_model("int.onnx")
    assert b".py" not in Path("float.onnx").read_bytes()  # no paths of the user's machine


@pytest.mark.parametrize("kind", [Convolving, Dense, Spectral])
def test_ones_own_module(tmp_path, kind):
    model, y = xlab.compress(kind(), scored=False), xlab.hybrid_channel(5, 16, seed=0)
    model.export(tmp_path / "m.onnx", antennas=16)
    for rows, noise_var in ((y, 0.02), (y[:1], 0.3)):
        expected = model.network(*(torch.tensor(rows), noise_var)[: 1 if kind is Dense else 2])
        assert np.allclose(estimate(tmp_path / "m.onnx", rows, noise_var), expected, atol=1e-5)


def test_emev_idnet_from_the_documented_features(tmp_path):
    csi = np.concatenate([xlab.cdl_channel(profile, 2, seed=0) for profile in "ABCDE"])
    unit = csi / np.sqrt(np.mean(np.abs(csi) ** 2, (1, 2, 3), keepdims=True))
    u, s, _ = np.linalg.svd(unit, full_matrices=False)
    u = u * np.exp(-1j * np.angle(u[..., :1, :]))
    pairs = np.stack([u.real, u.imag], -1).reshape(10, 13, 4, 8)
    features = np.concatenate([pairs, s[..., None] / 64**0.5], -1)
    (model := xlab.identifier("emev")).export(tmp_path / "m.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    (probabilities,) = session.run(["probabilities"], {"features": features})
    assert np.allclose(probabilities, model(csi), atol=1e-3)


class Deciding(Gain):
    def forward(self, y, noise_var):
        return y * math.exp(-noise_var)


class Decomposing(Gain):
    def forward(self, y):
        return y * torch.linalg.svdvals(y.real.reshape(-1, 4, 4))[:, :1]


@pytest.mark.parametrize(
    ("module", "keywords", "message"),
    [
        (Deciding(), {}, "a Python number or a decision"),
        (Decomposing(), {}, "ONNX has no operation for its .*svd"),
        (Gain(), {"bits": 4}, "bits must be 8"),
    ],
)
def test_what_cannot_be_exported_gets_a_plain_reason(tmp_path, module, keywords, message):
    with pytest.raises(xlab.InputError, match=message):
        xlab.compress(module, scored=False).export(tmp_path / "m.onnx", antennas=16, **keywords)
    assert not list(tmp_path.iterdir())
