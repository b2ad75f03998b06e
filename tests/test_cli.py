import csv
import json
import signal
import subprocess
import sys

import numpy as np
import pytest
import scipy.io

import xlab
from xlab.cli import main
from xlab.ui import notebooks


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command in a fresh folder. Returns what it printed, or its refusal."""
    monkeypatch.chdir(tmp_path)

    def call(line, fails=False):
        monkeypatch.setattr(sys, "argv", ["xlab", *line.split()])
        with pytest.raises(SystemExit) as stop:
            main()
        assert bool(stop.value.code) == fails, stop.value.code
        return stop.value.code if fails else capsys.readouterr().out

    return call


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


def test_generate_then_identify(run):
    run("generate cdl -o set.npz --count 10 --snr-db 20 --polarisation dual")
    assert "nearest of five" in run("identify set.npz -o answers.csv")
    with open("answers.csv", encoding="utf-8-sig") as stream:
        answers = [row["answer"] for row in csv.DictReader(stream)]
    assert answers == [f"CDL-{'ABCDE'[label]}" for label in np.load("set.npz")["label"]]
    assert "not a setting of cdl" in run("generate cdl -o x.npz --paths 3", fails=True)


def test_names_inside_a_file_stay_text(run):
    np.savez("a.npz", **{"\x1b[31m[bold]\nname": np.ones(4, complex), "b": np.ones(4, complex)})
    message = run("estimate a.npz -o out.npy", fails=True)
    assert message.isprintable()
    assert "[bold]" in message


def test_train_on_own_channels_then_compress_with_fine_tuning(run):
    np.save("h.npy", xlab.hybrid_channel(20, 32, seed=0))
    run("train polarnet --data h.npy --minutes 0.005 -o mine.safetensors")
    run(
        "compress mine.safetensors --kappa 0.6 --bits 5 --minutes 0.005 --data h.npy -o "
        "small.safetensors"
    )
    small = xlab.load("small.safetensors")
    assert (round(small.kappa, 3), small.bits) == (0.6, 5)
    assert "never overwritten" in run("compress mine.safetensors -o mine.safetensors", fails=True)
    assert "xlcnet-k80" in run("compress xlcnet --kappa 0.85 -o x.safetensors")


def test_ctrl_c_saves_and_the_same_command_resumes(tmp_path, run):
    line = "train polarnet --minutes 0.04 -o m.safetensors"
    with subprocess.Popen(
        [sys.executable, "-m", "xlab", *line.split()], stdout=subprocess.PIPE, text=True
    ) as process:
        assert "Training" in process.stdout.readline()
        assert "step 1," in process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert "resumes" in process.stdout.read()
    assert process.returncode == 130
    printed = run(line)
    assert "Resuming" in printed
    assert "step 1," not in printed
    assert [path.name for path in tmp_path.iterdir()] == ["m.safetensors"]


def test_reproduce_writes_an_offline_report(tmp_path, run, monkeypatch):
    monkeypatch.setattr("xlab.experiments.reproduce.Reproduction.count", 8)
    run("reproduce --seed 4")
    with open("report/xlcnet-fig3-l-6.csv", encoding="utf-8-sig") as stream:
        ls = {
            float(row["x"]): float(row["y"])
            for row in csv.DictReader(stream)
            if row["series"] == "LS"
        }
    assert ls[0] - ls[30] == pytest.approx(30, abs=1e-3)
    page = (tmp_path / "report/report.html").read_text("utf-8")
    assert page.count("<h2>") == 9
    assert "<td>seed</td><td>4</td>" in page
    assert "<script src" not in page
    assert "left out" not in page.rpartition("<h1>")[2]


def test_lab_never_overwrites_a_changed_notebook(tmp_path):
    assert notebooks.copy_to(tmp_path) == []
    (tmp_path / "index.ipynb").write_text("mine")
    (tmp_path / "your_data.ipynb").unlink()
    assert notebooks.copy_to(tmp_path) == ["index.ipynb"]
    assert (tmp_path / "index.ipynb").read_text() == "mine"
    assert len(list(tmp_path.iterdir())) == 7
