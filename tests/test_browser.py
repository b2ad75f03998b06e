"""The pages in a real Chromium: under plain Voila, under `xlab serve`, and in JupyterLab."""

import io
import json
import os
import signal
import urllib.error
import urllib.request

import numpy as np
import psutil
import pytest
from browser import MAIN, Tab, chromium, server
from playwright.sync_api import expect

import xlab

pytestmark = pytest.mark.xdist_group("browser")
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="module")
def lab():
    with server("xlab", "serve", "--preheat=0") as process:
        yield process


@pytest.fixture
def visit(browser, lab):
    """Open a page. Afterwards its console must be clean, and it must have stayed on the machine."""
    tabs = []

    def open_page(address):
        tabs.append(
            Tab(browser, address if "://" in address else f"{lab.url}/voila/render/{address}")
        )
        return tabs[-1]

    yield open_page
    for tab in tabs:
        with tab:
            assert (tab.errors, tab.outside) == ([], [])


def download(tab, name):
    with tab.page.expect_download() as event:
        tab.press(name)
    return event.value.path()


def status(url):
    try:
        with urllib.request.urlopen(url) as response:
            return response.status, response.url, response.read()
    except urllib.error.HTTPError as error:
        return error.code, url, b""


def test_compression_under_plain_voila(browser):
    with (
        server("voila", "notebooks/compression_explorer.ipynb") as voila,
        Tab(browser, voila.url) as tab,
    ):
        tab.settle()
        before = tab.traces("channel")
        tab.step("κ, share", "ArrowLeft", 2)
        tab.settle()
        after = tab.traces("channel")
        assert after["true"] == before["true"]
        assert list(after.values())[-1] != list(before.values())[-1]
        assert "κ = 0.8, pruned further" in tab.note("channel")
        assert xlab.load(download(tab, "Download model")).kappa == pytest.approx(0.88, abs=1e-4)
        for part in (MAIN, ".xlab-controls .xlab-buttons"):
            box = tab.page.locator(part).bounding_box()
            assert box["y"] + box["height"] <= 768
        assert tab.errors == []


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


def test_clicking_a_confusion_cell_shows_one_of_its_samples(visit):
    tab = visit("identification_explorer.ipynb?snr_db=0")
    tab.settle()
    counts = np.array(tab.page.eval_on_selector(MAIN, "plot => plot.data[0].text"), int)
    true, answer = np.unravel_index((counts * (1 - np.eye(5))).argmax(), (5, 5))
    box = tab.page.locator(f"{MAIN} .nsewdrag").bounding_box()
    tab.page.mouse.click(
        box["x"] + box["width"] * (answer + 0.5) / 5,
        box["y"] + box["height"] * (true + 0.5) / 5,
        delay=100,
    )
    expect(tab.page.locator("[data-key=probabilities] footer")).to_contain_text(
        f"of CDL-{'ABCDE'[true]} is taken for CDL-{'ABCDE'[answer]}"
    )


def test_a_student_trains_pauses_and_downloads(visit):
    tab = visit("training_explorer.ipynb?seconds=600")
    note = tab.page.locator("[data-key=learning] footer")
    tab.press("Start")
    tab.page.wait_for_function(f"document.querySelector('{MAIN}')._fullData.at(-1).y?.at(-1) < -15")
    tab.press("Pause")
    expect(note).to_contain_text("Paused")
    assert xlab.load(download(tab, "Download")).name == "polarnet"
    tab.press("Reset")
    expect(note).to_contain_text("Press Start")


def test_a_large_upload_comes_back_denoised(visit):
    h = xlab.hybrid_channel(2800, paths=4, seed=0).astype(complex)
    np.save(content := io.BytesIO(), xlab.observe(h, 10, seed=1))
    assert content.tell() > 10 * 2**20
    tab = visit("your_data.ipynb")
    file = {
        "name": "<img src=x>.NPY",
        "mimeType": "application/octet-stream",
        "buffer": content.getvalue(),
    }
    tab.page.set_input_files("input[name='Upload data']", file)
    expect(tab.page.locator("[data-key=report] footer")).to_contain_text(
        "Your file <img src=x>.NPY"
    )
    assert xlab.nmse_db(np.load(download(tab, "Download")), h) < -20


def test_a_page_says_when_its_kernel_has_died(browser, lab):
    before = set(psutil.Process(lab.pid).children())
    with Tab(browser, f"{lab.url}/voila/render/near_far_explorer.ipynb") as tab:
        (kernel,) = set(psutil.Process(lab.pid).children()) - before
        os.kill(kernel.pid, signal.SIGKILL)
        expect(tab.page.locator(".xlab-dead")).to_contain_text("The kernel has stopped")


def test_the_server_offers_pages_and_nothing_else(lab):
    assert lab.stdout.readline().startswith(f"The lab is at: {lab.url}")
    assert {
        c.laddr.ip for c in psutil.Process(lab.pid).net_connections() if c.status == "LISTEN"
    } == {"127.0.0.1"}
    code, address, body = status(lab.url)
    assert (code, address.endswith("/voila/render/index.ipynb"), b"near_far_explorer" in body) == (
        200,
        True,
        True,
    )
    for path in (
        "voila/files/index.ipynb",
        "voila/api/contents/",
        "api/kernels",
        "voila/render/..%2Fpages%2F..%2Fx.ipynb",
    ):
        assert status(f"{lab.url}/{path}")[0] in (403, 404)


def test_a_visitor_cannot_run_code(visit, tmp_path):
    tab = visit("near_far_explorer.ipynb")
    replies = tab.page.evaluate(
        """async code => {
        const { kernelId } = JSON.parse(document.getElementById("jupyter-config-data").textContent);
        const socket = new WebSocket(`ws://${location.host}/api/kernels/${kernelId}/channels`);
        await new Promise(resolve => socket.onopen = resolve);
        const replies = [];
        for (const msg_type of ["execute_request", "kernel_info_request"]) {
            const header = { msg_id: msg_type, msg_type, session: "test", version: "5.3" };
            const rest = { channel: "shell", parent_header: {}, metadata: {} };
            socket.send(JSON.stringify({ header, content: { code, silent: false }, ...rest }));
        }
        await new Promise(resolve => socket.onmessage = ({ data }) => {
            if (typeof data === "string") replies.push(JSON.parse(data).header.msg_type);
            if (replies.includes("kernel_info_reply")) resolve();
        });
        return replies }""",
        f"open({str(tmp_path / 'ran')!r}, 'w')",
    )
    assert "execute_reply" not in replies
    assert not (tmp_path / "ran").exists()


def test_a_class_needs_the_token_and_links_keep_it(browser, tmp_path):
    """The server takes loopback for another address, so that no port opens to the network."""
    (tmp_path / "classroom.py").write_text(
        "import xlab.cli, xlab.ui.server\nxlab.ui.server._is_loopback = lambda host: False\n"
        "xlab.cli.main()"
    )
    with server("classroom", "serve", "--preheat=0", cwd=tmp_path) as process:
        address = process.stdout.readline().removeprefix("Hand out this address: ").strip()
        assert "/login" in status(address.partition("?")[0])[1]
        with Tab(browser, address, "h1") as tab:
            tab.page.click("text=See the near field")
            tab.press("Copy link")
            link = tab.page.input_value(".xlab-dialog textarea")
        assert link.endswith(address.partition("?")[2])
        with Tab(browser, link) as newcomer:
            assert not newcomer.page.inner_text(".xlab-notice")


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
