"""Pages as functions from settings to figures: no browser."""

import json
import queue
import threading
from importlib import import_module
from itertools import islice

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import xlab
from xlab.plotting.figure import Figure
from xlab.ui.explore import PAGES
from xlab.ui.page import Panel, realise
from xlab.ui.scheduler import Scheduler


def page_of(name, *methods):
    return import_module(f"xlab.ui.pages.{name}").page(*methods)


def at_the_ends(page):
    return st.fixed_dictionaries({c.key: st.sampled_from(c.ends()) for c in page.controls})


@pytest.mark.parametrize("name", PAGES)
@settings(max_examples=8)
@given(st.data())
def test_end_values_give_a_result_or_a_plain_reason(name, data):
    page = page_of(name)
    chosen = page.settings(**data.draw(at_the_ends(page)))
    assert page.follow(page.link(chosen)) == (chosen, [])
    for panel in page.panels:
        *_, frame = islice(panel.frames(chosen), 10)
        figure = realise(frame)
        assert "Something went wrong" not in figure.note
        assert "raised" not in figure.note
        assert figure.traces or figure.table or figure.note
        json.loads(figure.to_json(), parse_constant=pytest.fail)
        assert figure.to_csv()
        compile(page.code(panel.key, chosen), "code", "exec")


@pytest.mark.parametrize("name", PAGES)
def test_every_preset_and_view_is_well_formed(name):
    explorer = xlab.explore(name)
    for preset in explorer.page.presets.values():
        explorer.set(**preset)
        assert all(getattr(explorer.settings, key) == value for key, value in preset.items())
    for view in explorer.page.views:
        explorer.set(view=view.key)
        assert all(explorer.page.panel(key) for key in view.panels)


def test_a_prime_m_and_a_user_inside_the_fresnel_distance():
    assert "Fresnel" in page_of("near_far").figure("polar", antennas=251, distance=3).note
    figure = page_of("estimation").figure(
        "beams", antennas=251, distance=(3, 5), paths=1, far_paths=0
    )
    assert "XLCNet: not trained on M = 251, r = 3 m" in figure.note


def test_lowering_l_drags_l0_with_it():
    explorer = xlab.explore("estimation", far_paths=5)
    explorer.controls["paths"].value = 2
    assert explorer.controls["far_paths"].value == 2
    explorer.controls["far_paths"].value = 4
    assert (explorer.settings.paths, explorer.settings.far_paths) == (4, 4)


def test_holding_the_aperture_moves_m_and_does_not_drift():
    explorer = xlab.explore("near_far", hold="aperture")
    for carrier, antennas in ((60, 512), (7, 60), (3, 26), (30, 256)):
        explorer.controls["carrier"].value = carrier
        assert explorer.controls["antennas"].value == antennas


def test_a_bad_value_in_a_link_gives_a_notice_and_the_default():
    page = page_of("compression")
    chosen, notices = page.follow(
        "?kappa=7&bits=4&antennas=<b>&distance=80,10&nope=1&token=x&snr_db=nan"
    )
    assert chosen == page.settings(bits=4)
    assert len(notices) == 5


@pytest.mark.parametrize(
    ("name", "query"),
    [
        (
            "near_far",
            "view=domains&distance=8.0&angle=-5&antennas=64&carrier=3&hold=aperture&beam=steered"
            "&paths=2&far_paths=1&aperture=3.198",
        ),
        (
            "estimation",
            "view=other&snr_db=0&antennas=97&paths=3&far_paths=3&distance=5,20&over=paths"
            "&methods=ls,nomp&pooled=false",
        ),
        (
            "compression",
            "view=size&network=polarnet&kappa=0.5&bits=float&quantiser=layer&fine_tuned=false"
            "&baselines=true&layer=2&snr_db=0&antennas=97&paths=3&far_paths=3&distance=5,20"
            "&pooled=false",
        ),
        (
            "training",
            "view=test&network=xlcnet&paths=2&far_paths=1&distance=5,20&snr_range=-5,10"
            "&seconds=60&test_paths=3&test_far_paths=0&test_distance=1,2&pooled=true",
        ),
        (
            "identification",
            "view=los&identifier=robust&profile=d&snr_db=clean&spread=300&bs_bearing=40"
            "&ut_bearing=90&polarisation=dual&kappa=0.5&bits=4&height=20.0&sample=3",
        ),
        (
            "your_data",
            "view=identify&method=homp&identifier=csi&variable=H&truth_variable=&noise_var=0.1"
            "&transpose=true&format=mat",
        ),
    ],
)
def test_format_1_links_still_open(name, query):
    """Never edit these links: they stand for those that users have handed out."""
    page = page_of(name)
    chosen, notices = page.follow(f"v=1&{query}&seed=7")
    assert not notices
    assert set(query.split("&")) <= set(page.link(chosen).split("&"))


@pytest.mark.parametrize(
    ("name", "key", "shown", "computed"),
    [
        ("near_far", "phase", lambda f: f.trace("spherical")["y"], lambda r: r),
        ("near_far", "loss", lambda f: f.trace("steered beam")["y"], lambda r: r),
        ("near_far", "angles", lambda f: f.trace("channel")["y"], lambda r: r),
        ("estimation", "beams", lambda f: f.traces[-1]["y"], lambda r: r["polarnet"]),
        ("estimation", "snr", lambda f: f.trace("XLCNet")["y"], lambda r: r["xlcnet"]),
        ("estimation", "other", lambda f: f.trace("XLCNet")["y"], lambda r: r["xlcnet"]),
        ("estimation", "rate", lambda f: f.trace("LS")["y"], lambda r: r["ls"]),
        ("compression", "channel", lambda f: f.traces[-1]["y"], lambda r: r),
        ("compression", "sparsity", lambda f: f.trace("pruned")["y"], lambda r: r),
        ("compression", "bits", lambda f: f.trace("κ = 0.9")["y"], lambda r: r),
        ("compression", "kappa", lambda f: f.trace("b = 8")["y"], lambda r: r),
        ("compression", "size", lambda f: f.trace("XLCNet")["y"], lambda r: r),
        ("identification", "confusion", lambda f: f.traces[0]["z"] * 200, lambda r: r),
        ("identification", "probabilities", lambda f: f.traces[0]["y"], lambda r: r),
        ("identification", "s", lambda f: f.trace("s2")["y"], lambda r: r[:, 1]),
    ],
)
def test_show_the_code_gives_the_plots_numbers(name, key, shown, computed):
    page, scope = page_of(name), {}
    changes = {"seed": 5} | ({"snr_db": 12} if name == "identification" else {"antennas": 32})
    exec(page.code(key, page.settings(**changes)), scope)
    assert np.allclose(shown(page.figure(key, **changes)), computed(scope["result"]), atol=1e-3)


def test_a_users_broken_estimator_is_named_and_the_rest_go_on():
    page = page_of(
        "estimation",
        {"=<b>half</b>": lambda y, noise_var: y / 2, "bad": lambda y, noise_var: y[:, :3]},
    )
    for key in ("beams", "snr"):
        figure = page.figure(key, antennas=16, methods=("ls", "=<b>half</b>", "bad"))
        assert "bad is left out: it returned shape" in figure.note
        assert "<b>" not in figure.to_json()
        assert b"\n'=<b>half</b>" in figure.to_csv()
    assert figure.trace("LS")["y"][-1] == pytest.approx(-30, abs=0.5)


def test_a_newer_setting_cancels_an_older_sweep():
    published, started, dropped = queue.Queue(), threading.Event(), threading.Event()

    def compute(setting):
        try:
            yield Figure(note=setting)
            while setting == "endless":
                started.set()
                yield Figure(note=setting)
        finally:
            if setting == "endless":
                dropped.set()

    scheduler, panels = (
        Scheduler(lambda *item: published.put(item)),
        [Panel("p", "", compute, str, True)],
    )
    scheduler.submit(panels, "endless")
    assert started.wait(30)
    scheduler.submit(panels, "new")
    while not (item := published.get(timeout=30))[3]:
        assert (item[0] == scheduler.version) == (item[2].note == "new")
    assert (item[0], item[2].note) == (scheduler.version, "new")
    assert dropped.wait(30)


def test_the_beams_close_up_is_blank_past_the_end_of_the_array():
    image = xlab.explore("near_far").page.figure("beam", angle=89, antennas=16).traces[0]
    assert (np.isnan(image["z"]) == (image["x"] > 0)).all()
