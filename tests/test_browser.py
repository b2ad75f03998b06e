"""The pages in a real Chromium: under plain Voila, under `xlab serve`, and in JupyterLab."""

import json
import os
import signal

import numpy as np
import psutil
import pytest
from browser import MAIN, Tab, download, server
from playwright.sync_api import expect

pytestmark = pytest.mark.xdist_group("browser")


def test_after_a_quick_drag_the_picture_is_the_final_values(visit):
    tab = visit("estimation_explorer.ipynb?view=snr&methods=ls,homp&antennas=64")
    box = tab.control("M, antennas").locator(".noUi-handle").bounding_box()
    tab.page.mouse.move(box["x"] + 8, box["y"] + 8)
    tab.page.mouse.down()
    for shift in (120, 10, 90, 3):
        tab.page.mouse.move(box["x"] + 8 + shift, box["y"] + 8, steps=15)
    tab.page.mouse.up()
    tab.settle()
    antennas = int(tab.control("M, antennas").locator(".widget-readout").inner_text())
    assert antennas != 64
    bound = tab.traces("snr")["Cramér-Rao bound (unbiased)"]
    assert bound[2] - tab.traces("snr")["LS"][2] == pytest.approx(
        10 * np.log10(12 / antennas), abs=0.15
    )
    assert "300 draws" in tab.note("snr")


def test_clicks_links_export_and_the_projector(visit):
    tab = visit("near_far_explorer.ipynb?antennas=99999&carrier=60")
    expect(tab.page.locator(".xlab-notice")).to_contain_text(
        "antennas must be a whole number from 16 to 1024"
    )
    tab.settle()
    box = tab.page.locator(f"{MAIN} .nsewdrag").bounding_box()
    tab.page.mouse.click(box["x"] + box["width"] * 0.3, box["y"] + box["height"] * 0.5, delay=100)
    expect(tab.control("φ, user's angle").locator(".widget-readout")).to_contain_text("−")
    tab.press("Draw again")
    tab.settle()
    tab.press("Copy link")
    twin = visit(tab.page.input_value(".xlab-dialog textarea"))
    twin.settle()
    for key in ("map", "phase"):
        assert json.dumps(twin.traces(key)) == json.dumps(tab.traces(key))

    assert download(twin, "PNG").read_bytes().startswith(b"\x89PNG")
    assert b"Rayleigh" in download(twin, "SVG").read_bytes()
    assert b"Rayleigh" in download(twin, "CSV").read_bytes()
    twin.press("Code")
    assert "xlab.boundaries" in twin.page.input_value(".xlab-dialog textarea")
    twin.press("Close")
    twin.press("Projector")
    expect(twin.page.locator(".xlab-card")).to_have_count(1)
    twin.settle()
    sizes = twin.page.eval_on_selector_all(
        ".xlab-page :is(text, label, select, button, footer, .widget-readout)",
        "nodes => nodes.map(node => parseFloat(getComputedStyle(node).fontSize))",
    )
    assert min(sizes) >= 20


def test_a_page_says_when_its_kernel_has_died(browser, lab):
    before = set(psutil.Process(lab.pid).children())
    with Tab(browser, f"{lab.url}/voila/render/near_far_explorer.ipynb") as tab:
        (kernel,) = set(psutil.Process(lab.pid).children()) - before
        os.kill(kernel.pid, signal.SIGKILL)
        expect(tab.page.locator(".xlab-dead")).to_contain_text("The kernel has stopped")


def test_an_explorer_in_jupyterlab_follows_the_theme(browser, tmp_path):
    home = {
        f"JUPYTER{name}_DIR": str(tmp_path / name)
        for name in ("LAB_SETTINGS", "LAB_WORKSPACES", "_RUNTIME")
    }
    with server("xlab", "lab", tmp_path / "mine", JUPYTER_TOKEN="test", **home) as process:
        address = f"{process.url}/lab/tree/near_far_explorer.ipynb?token=test"
        with Tab(browser, address, "text=| Idle") as tab:
            tab.page.click(".jp-CodeCell .cm-content")
            tab.page.keyboard.press("Control+a")
            tab.page.keyboard.insert_text('import xlab; xlab.explore("near_far", antennas=64)')
            tab.page.keyboard.press("Control+Enter")
            tab.page.wait_for_selector(f".xlab-page {MAIN} .main-svg")
            expect(tab.control("M, antennas").locator(".widget-readout")).to_have_text("64")
            for item in ("Settings", "Theme", "JupyterLab Dark"):
                tab.page.get_by_text(item, exact=True).click()
            expect(tab.page.locator(f"{MAIN} .legendtext").first).to_have_css(
                "fill", "rgb(255, 255, 255)"
            )


PICTURE = """() => [...document.querySelectorAll(
    '.xlab-plot :is(.plot, .overplot) path, .xlab-plot text')].map(
    node => node.textContent || node.getAttribute('d') + node.getAttribute('transform'))"""


@pytest.mark.parametrize(
    ("address", "slider"),
    [
        ("estimation_explorer.ipynb?distance=5,50", "SNR per"),
        ("compression_explorer.ipynb?kappa=0.57&bits=4", "SNR per"),
    ],
)
def test_a_picture_reached_by_steps_is_the_one_that_its_link_draws_afresh(visit, address, slider):
    tab = visit(address)
    tab.settle()
    tab.step(slider, "ArrowLeft", 3)
    tab.settle()
    tab.press("Copy link")
    link = tab.page.input_value(".xlab-dialog textarea")
    assert set(address.partition("?")[2].split("&")) < set(link.split("&"))
    twin = visit(link)
    twin.settle()
    assert sorted(tab.page.evaluate(PICTURE)) == sorted(twin.page.evaluate(PICTURE))
