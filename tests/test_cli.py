import json

import numpy as np
import scipy.io

import xlab


def test_generate_then_estimate(run):
    run("generate hybrid -o set.mat --count 100 --paths 4 --seed 2")
    data = scipy.io.loadmat("set.mat")
    assert json.loads(data["settings"][0])["paths"] == 4
    gain = data["path_amplitude"] * np.exp(1j * data["path_phase"])
    assert np.allclose(
        xlab.Paths(data["path_angle"], data["path_distance"], gain).channel(256),
        data["h"],
        atol=1e-5,
    )
    assert "--variable" in run("estimate set.mat -o out.npy", fails=True)
    printed = run("estimate set.mat -o out.npy --variable y --truth-variable h")
    assert "100 channels of 256 antennas" in printed
    assert "estimated from the data" in printed
    assert "polarnet" in printed
    assert xlab.nmse_db(np.load("out.npy"), data["h"]) <= -20


def test_names_inside_a_file_stay_text(run):
    np.savez("a.npz", **{"\x1b[31m[bold]\nname": np.ones(4, complex), "b": np.ones(4, complex)})
    message = run("estimate a.npz -o out.npy", fails=True)
    assert message.isprintable()
    assert "[bold]" in message
