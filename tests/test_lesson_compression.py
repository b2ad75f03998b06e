"""The compression lesson: its exercises and its page."""

import pytest
from browser import MAIN, Tab, download, server
from lessons import nmse
from pytest import approx

import xlab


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


@pytest.mark.xdist_group("browser")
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
