"""Identifying a user's file."""

import csv

import numpy as np
import pytest
from saving import pairs, save

import xlab
from xlab.channels.noise import white_noise


@pytest.mark.parametrize(
    "layout", [lambda v: v, pairs, lambda v: v.T], ids=["plain", "pairs", "reversed"]
)
def test_identify_names_profiles_and_flags_noise(tmp_path, layout):
    csi = np.concatenate(
        [*(xlab.cdl_channel(p, 1, seed=1) for p in "ABCDE"), white_noise((2, 13, 4, 64), 0)]
    )
    result = xlab.identify_file(save(tmp_path / "v73.mat", layout(csi * 1e-6)))
    assert [row[1] for row in result.table()[1:]] == [
        *(f"CDL-{p}" for p in "ABCDE"),
        *["unlike all five"] * 2,
    ]
    assert "nearest of five fixed profiles" in " ".join(result.summary())


def test_generate_then_identify(run):
    run("generate cdl -o set.npz --count 10 --snr-db 20 --polarisation dual")
    assert "nearest of five" in run("identify set.npz -o answers.csv")
    with open("answers.csv", encoding="utf-8-sig") as stream:
        answers = [row["answer"] for row in csv.DictReader(stream)]
    assert answers == [f"CDL-{'ABCDE'[label]}" for label in np.load("set.npz")["label"]]
    assert "not a setting of cdl" in run("generate cdl -o x.npz --paths 3", fails=True)
