import os
import sys

import pytest
from browser import Tab, chromium, server
from hypothesis import settings
from playwright.sync_api import expect

from xlab.cli import main

# Two test processes share two cores, so each keeps to one thread; so do the kernels they start.
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile("quick", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("quick")
expect.set_options(timeout=60_000)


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


@pytest.fixture(scope="session")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="session")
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
