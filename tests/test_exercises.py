"""The notebooks' folded answers, in their order, against the pages."""

from itertools import islice

import numpy as np
import pytest
from pytest import approx

import xlab
from xlab.experiments.run import Run
from xlab.experiments.tuning import scenario_recipe
from xlab.ui.pages import identification


def nmse(method, count=200, **scenario):
    return xlab.sweep({0: method}, count=count, **{"far_paths": 0} | scenario).nmse_db(True)[0][0]


def test_near_far():
    explorer = xlab.explore("near_far")
    page = explorer.page

    def loss(**changes):
        return -page.figure("loss", **changes).trace("user")["y"][0]

    def rayleigh(*steps):
        chosen = page.settings()
        for step in steps:
            chosen = page.settings(chosen, **step)
        names = [trace.get("name", "") for trace in page.figure("map", **vars(chosen)).traces]
        return next(name for name in names if "Rayleigh" in name).split(": ")[1]

    assert loss(**page.presets["At the Rayleigh distance"]) == approx(0.06, abs=0.006)
    assert loss(distance=47, angle=0) == approx(3, abs=0.1)
    assert (rayleigh(), rayleigh({"antennas": 512})) == ("327 m", "1.31 km")
    assert (rayleigh({"carrier": 60}), rayleigh({"hold": "aperture"}, {"carrier": 60})) == (
        "164 m",
        "655 m",
    )
    assert (loss(angle=0), loss(angle=80)) == (approx(12, abs=0.5), approx(0, abs=0.1))


def test_estimation():
    assert nmse("nomp", 500) - nmse("nomp", 500, paths=3) == approx(3, abs=0.6)
    assert nmse("ls", 1000) == approx(nmse("ls", 1000, paths=3), abs=0.3)
    assert nmse("xlcnet", 60) - nmse("xlcnet", 60, antennas=1024) < 1
    assert nmse("nomp", 60) - nmse("nomp", 60, antennas=1024) == approx(6, abs=1)
    assert 0 < nmse("ls") - nmse("lmmse") < 1
    sweep = xlab.sweep(["ls", "nomp"], values=[-10, 20], count=300, far_paths=0)
    assert sweep.beam_gain_db("ls") == approx([-10, -0.05], rel=0.08, abs=0.05)
    assert sweep.beam_gain_db("nomp")[0] == approx(-5, abs=0.5)


def test_compression():
    tuned = xlab.compress("xlcnet", 0.9, 8)
    assert nmse(xlab.compress("xlcnet", 0.9, 8, fine_tuned=False)) > nmse("ls")
    assert nmse("ls") - nmse(tuned) == approx(4, abs=0.7)
    assert 4 * 262_914 / len(tuned.file_bytes) == approx(22, abs=1)
    arrays = tuned.packed.to_arrays()
    assert (arrays["mask"].nbytes, arrays["side"].nbytes) == (
        approx(15e3, abs=1e3),
        approx(7e3, abs=500),
    )
    assert nmse(xlab.compress("xlcnet", 0.9, 4)) < nmse(
        xlab.compress("xlcnet", 0.9, 4, quantiser="layer")
    )
    small = xlab.compress("polarnet", 0, 6)
    assert len(small.file_bytes) == approx(8e3, abs=500)
    assert nmse(small) < nmse("xlcnet") - 6


def test_training():
    """Budgets are in steps here, about what a few seconds give, so that no clock is involved."""

    def trained(network, steps, far_paths):
        run = Run(scenario_recipe(network, 1e6, xlab.Scenario(far_paths=far_paths), (0, 20), 0))
        list(islice(run.steps(), steps))
        return run.model()

    far, hybrid = trained("polarnet", 250, 6), trained("polarnet", 250, 1)
    assert nmse(hybrid) < nmse("xlcnet")
    assert nmse(far, distance=(10, 20)) > nmse(hybrid, distance=(10, 20)) + 1
    assert nmse(trained("xlcnet", 100, 0)) > max(nmse("xlcnet"), nmse(hybrid) + 3)


@pytest.mark.parametrize(
    ("changes", "low", "high"),
    [
        ({}, 99, 100),
        ({"snr_db": 0}, 0, 50),
        ({"snr_db": 0, "identifier": "emev-noisy"}, 80, 100),
        ({"snr_db": 0, "identifier": "emev-lite"}, 90, 100),
        (identification.PRESETS["Same delay spread for every class"], 78, 83),
        (identification.PRESETS["Turn the arrays"], 0, 50),
        (identification.PRESETS["Turn the arrays"] | {"identifier": "robust"}, 99, 100),
    ],
)
def test_identification(changes, low, high):
    shares = identification.page().figure("confusion", **changes).traces[0]["z"]
    assert low <= 20 * np.trace(shares) <= high


def test_line_of_sight():
    low, high = (trace["y"][50] for trace in identification.page().figure("los", height=23).traces)
    assert (low, high) == (approx(0.35, abs=0.005), approx(0.57, abs=0.005))
