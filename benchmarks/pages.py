"""Each page against the one that anyone would write first, in one run, in Chromium."""

import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

import nbformat
from shared import table

from browser import MAIN, ROOT, Tab, chromium, server  # isort: skip

BASELINE = """
import ipywidgets, numpy as np, plotly.graph_objects as go, torch
curves = np.random.default_rng(0).normal(size=(101, 256))
figures = [go.FigureWidget(go.Scatter(y=curves[0]), {"height": 300}) for _ in range(4)]
slider = ipywidgets.IntSlider(50, description="step")
def show(change):
    for figure in figures:
        figure.data[0].y = curves[change.new]
slider.observe(show, "value")
ipywidgets.VBox([slider, ipywidgets.HBox(figures[:2]), ipywidgets.HBox(figures[2:])])
"""
PAGES = [
    ("near_far_explorer.ipynb", "r, user's", False),
    ("estimation_explorer.ipynb", "SNR per", False),
    ("compression_explorer.ipynb", "κ, share", False),
    ("training_explorer.ipynb", "L, paths", False),
    ("identification_explorer.ipynb", "Base station", False),
    ("estimation_explorer.ipynb?view=snr", "M, antennas", True),
    ("compression_explorer.ipynb?view=nmse", "SNR per", True),
    ("pilots_explorer.ipynb", "P, pilots", False),
    ("wideband_explorer.ipynb", "φ, user's", False),
    ("users_explorer.ipynb", "r, distance", False),
]
STEP = """(handle, key) => new Promise(resolve => {
    const cards = [...document.querySelectorAll(".xlab-card:not(.xlab-answer)")];
    const start = performance.now();
    const plots = cards.length ? cards : [...document.querySelectorAll(".js-plotly-plot")];
    const state = plot => plot.dataset.version ?? plot.querySelector(".js-line")?.getAttribute("d");
    const painted = plots.map(plot => new Promise(done => {
        const before = state(plot), finish = time => { watch.disconnect(); done(time) };
        const watch = new MutationObserver(() => {
            if (state(plot) !== before) finish(performance.now() - start) });
        watch.observe(plot, { attributes: true, subtree: true });
        setTimeout(finish, cards.length ? 10000 : 500);
    }));
    Promise.all(painted).then(resolve);
    handle.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
})"""


def step(handle, index, label):
    """Milliseconds from a slider's step until the first plot is redrawn, and until all are.

    The slider goes one way for as long as it can, so that no cache holds the answer.
    """
    span = {"L, paths": 5, "P, pilots": 12}.get(label, 17)
    times = handle.evaluate(STEP, "ArrowRight" if index // span % 2 else "ArrowLeft")
    times = [each for each in times if each]  # a FigureWidget may fail to start at all
    return min(times), max(times)


def measure(browser, url, label, sweeping=False, opens=2):
    """The shorter time to the first plot, and the median repaint times."""
    first = []
    for attempt in range(opens):
        start = time.perf_counter()
        with Tab(browser, url, ".js-plotly-plot .main-svg") as tab:
            first.append(time.perf_counter() - start)
            if attempt < opens - 1:
                continue
            if label:
                tab.settle(final=not sweeping)
            time.sleep(2)
            handle = (tab.control(label) if label else tab.page).locator(".noUi-handle").first
            steps = []
            for index in range(17):
                steps.append(step(handle, index, label))
                time.sleep(0.7 if sweeping else 0.2)  # long enough for the sweep to be under way
    return min(first), *(round(statistics.median(times)) for times in zip(*steps, strict=True))


if __name__ == "__main__":
    pages = [page for page in PAGES if not sys.argv[1:] or page[0].startswith(tuple(sys.argv[1:]))]
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        shutil.copytree(ROOT / "notebooks", folder, dirs_exist_ok=True)
        nbformat.write(
            nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(BASELINE)]),
            Path(folder, "baseline.ipynb"),
        )
        with server("voila", folder) as voila:
            rows = (
                (name, *measure(browser, f"{voila.url}/voila/render/{name}", *how))
                for name, *how in [("baseline.ipynb", None), *pages]
            )
            table(["plain voila", "first plot (s)", "first repaint (ms)", "all plots (ms)"], rows)
        with server("xlab", "serve") as lab:
            rows = []
            for name in (name for name, _, sweeping in pages if not sweeping):
                time.sleep(12 if rows else 60)  # until the pool is warm
                start = time.perf_counter()
                with Tab(browser, f"{lab.url}/voila/render/{name}", f"{MAIN} .main-svg"):
                    rows.append((name, time.perf_counter() - start))
            table(["xlab serve", "first plot (s)"], rows)
