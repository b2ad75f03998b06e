"""`xlab train` and `xlab compress`."""

import signal
import subprocess
import sys

import numpy as np

import xlab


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
