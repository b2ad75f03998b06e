"""The upload page."""

import io

import numpy as np
import pytest
from browser import download
from lessons import check_exercises, page_of, words
from playwright.sync_api import expect

import xlab

H = xlab.hybrid_channel(8, 64, 4, seed=0)
Y = xlab.observe(H, 10, seed=1)


def upload(page, settings, key, **arrays):
    np.savez(content := io.BytesIO(), **arrays)
    return page.settings(settings, **{key: page.by_key[key].store("mine.npz", content.getvalue())})


def test_exercises():
    check_exercises("your_data")


def test_what_was_said_of_one_file_is_not_applied_to_the_next():
    page = page_of("your_data")
    first = upload(page, page.settings(variable="a", noise_var="0,1"), "data", a=Y, b=H)
    assert "Noise variance 0.1 (as given)" in words(page.figure("report", first))
    first = upload(page, page.settings(first, transpose=True), "truth", h=H)
    second = upload(page, first, "data", y=Y, noise_var=0.09)
    assert second == page.settings(data=second.data)
    assert "Noise variance 0.09 (the file's" in words(page.figure("report", second))


def test_true_channels_may_come_before_their_data_every_time():
    page = page_of("your_data")
    settings = page.settings()
    for scale in (1, 2):
        settings = upload(page, settings, "truth", h=H * scale)
        truth = settings.truth
        settings = upload(page, settings, "data", y=Y * scale, noise_var=0.1 * scale**2)
        assert settings.truth is truth
    assert page.result("report", settings)[-1].nmse_db["ls"] == pytest.approx(xlab.nmse_db(Y, H))
    assert page.settings(settings, data=None) == page.settings()


def test_errors_use_the_pages_words_and_the_users_file_name():
    page = page_of("your_data")
    empty = page.settings(data=page.by_key["data"].store("my run.npy", b""))
    assert page.figure("report", empty).error == "my run.npy is empty."
    settings = upload(page, empty, "data", y=Y.reshape(2, 4, 64))
    assert "“Antenna axis" in page.figure("report", settings).error
    assert "must be a number" in page.figure("report", settings, antenna_axis="last").error
    assert not page.figure("report", settings, antenna_axis="−1", snr_db="10").error


def test_a_combiner_a_band_and_a_planar_array():
    matrix = xlab.combiner(64, pilots=8, seed=0)
    system = xlab.System((4, 16), bandwidth=1e9, subcarriers=3, combiner=matrix)
    h = xlab.hybrid_channel(2, paths=2, system=system, seed=0)
    page = page_of("your_data")
    typed = {"antennas": "4 x 16", "bandwidth": "1e9", "subcarrier_axis": "1", "view": "system"}
    settings = upload(page, page.settings(**typed), "combiner", A=matrix)
    settings = upload(page, settings, "data", y=system.observe(h, 10, seed=1), noise_var=0.1)
    assert "middle subcarrier" in page.figure("channel", settings).note
    estimate = np.load(io.BytesIO(page.buttons["Download"](settings).content))
    assert xlab.nmse_db(estimate, h, pooled=True) < -15


def test_csi_of_another_shape_gets_its_line_of_sight():
    page = page_of("your_data")
    csi = xlab.cdl_channel("D", 3, seed=0)[:, :12, :2].transpose(3, 0, 1, 2)
    settings = upload(page, page.settings(view="identify", axes="2,3,0"), "data", csi=csi)
    figure = page.figure("answers", settings)
    assert "3 samples of 12×2×64" in figure.note
    assert figure.numbers[0]["answer"] == ["line of sight"] * 3
    assert page.buttons["Download"](settings).content.count(b"\n") == 4


@pytest.mark.xdist_group("browser")
def test_a_large_upload_is_denoised_after_one_click(visit):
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
    report = tab.page.locator("[data-key=report]")
    expect(report).to_contain_text("The data suggests a variance of 0.")
    tab.press("Set the noise to auto")
    expect(report).to_contain_text("Your file <img src=x>.NPY")
    expect(report).to_contain_text("2800 channels")
    assert xlab.nmse_db(np.load(download(tab, "Download")), h) < -20
    tab.press("Remove <img src=x>.NPY")
    expect(report).to_contain_text("An example")
