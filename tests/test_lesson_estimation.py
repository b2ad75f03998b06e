"""The estimation lesson: its exercises and its page."""

from lessons import nmse
from pytest import approx

import xlab


def test_estimation():
    assert nmse("nomp", 500) - nmse("nomp", 500, paths=3) == approx(3, abs=0.6)
    assert nmse("ls", 1000) == approx(nmse("ls", 1000, paths=3), abs=0.3)
    assert nmse("xlcnet", 60) - nmse("xlcnet", 60, antennas=1024) < 1
    assert nmse("nomp", 60) - nmse("nomp", 60, antennas=1024) == approx(6, abs=1)
    assert 0 < nmse("ls") - nmse("lmmse") < 1
    sweep = xlab.sweep(["ls", "nomp"], values=[-10, 20], count=300, far_paths=0)
    assert sweep.beam_gain_db("ls") == approx([-10, -0.05], rel=0.08, abs=0.05)
    assert sweep.beam_gain_db("nomp")[0] == approx(-5, abs=0.5)
