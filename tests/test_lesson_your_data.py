"""The upload page."""

import io

import numpy as np
import pytest
from browser import download
from playwright.sync_api import expect

import xlab


@pytest.mark.xdist_group("browser")
def test_a_large_upload_comes_back_denoised(visit):
    h = xlab.hybrid_channel(2800, paths=4, seed=0).astype(complex)
    np.savez(content := io.BytesIO(), y=xlab.observe(h, 10, seed=1), noise_var=0.1)
    assert content.tell() > 10 * 2**20
    tab = visit("your_data.ipynb")
    file = {
        "name": "<img src=x>.NPZ",
        "mimeType": "application/octet-stream",
        "buffer": content.getvalue(),
    }
    tab.page.set_input_files("input[name='Upload data']", file)
    expect(tab.page.locator("[data-key=report] footer")).to_contain_text(
        "Your file <img src=x>.NPZ"
    )
    assert xlab.nmse_db(np.load(download(tab, "Download")), h) < -20
