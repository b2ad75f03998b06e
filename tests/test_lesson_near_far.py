"""The near-field lesson: its exercises and its page."""

from pytest import approx

import xlab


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
