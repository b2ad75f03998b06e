import io
import tracemalloc
import zipfile

import h5py
import numpy as np
import pytest
import scipy.io
from saving import pairs, save, save_v73

import xlab
from xlab.channels.noise import white_noise

H = xlab.hybrid_channel(40, paths=4, seed=0)
Y = xlab.observe(H, 10, seed=1)


@pytest.mark.parametrize("name", ["a.npy", "A.NPY", "a.Npz", "v5.mat", "v7.MAT", "v73.mat"])
@pytest.mark.parametrize(
    ("layout", "transpose"),
    [
        (lambda v: v, False),
        (lambda v: np.asfortranarray(v).astype(">c16") * 1e-9, False),
        (pairs, False),
        (lambda v: v.T, True),
        (lambda v: pairs(v.T), True),
        (lambda v: v.reshape(5, 8, 256), False),
    ],
    ids=["plain", "double, tiny", "pairs", "transposed", "transposed pairs", "users"],
)
def test_every_layout_gives_the_same_estimate(tmp_path, name, layout, transpose):
    path = save(tmp_path / name, layout(Y), snr=np.array([[0.0, 10, 20]]))
    result = xlab.estimate_file(path, tmp_path / "out.npy", transpose=transpose)
    assert "40 channels of 256 antennas" in result.read
    estimate, true = np.load(tmp_path / "out.npy"), layout(H)
    assert (estimate.shape, estimate.itemsize) == (true.shape, true.itemsize)
    assert np.sum(np.abs(estimate - true) ** 2) < 0.01 * np.sum(np.abs(true) ** 2)  # −20 dB


@pytest.mark.parametrize("shape", [(256,), (1, 256), (256, 1)])
def test_one_vector_in_any_orientation(tmp_path, shape):
    xlab.estimate_file(save(tmp_path / "a.npy", Y[0].reshape(shape)), tmp_path / "out.MAT")
    assert xlab.nmse_db(scipy.io.loadmat(tmp_path / "out.MAT")["estimate"].ravel(), H[0]) < -17


def test_with_the_truth_every_method_is_scored_at_any_scale(tmp_path):
    path = save(tmp_path / "a.npz", Y * 1e-7, true=H * 1e-7)
    with pytest.raises(xlab.InputError, match=r"'Channel_mat' .* 'true' .* with variable"):
        xlab.estimate_file(path, tmp_path / "o.npy")
    result = xlab.estimate_file(
        path, tmp_path / "o.npy", variable="Channel_mat", truth_variable="true"
    )
    assert result.nmse_db["ls"] == pytest.approx(xlab.nmse_db(Y, H), abs=0.01)
    assert (
        result.nmse_db["nomp"]
        < result.nmse_db["xlcnet"]
        < result.nmse_db["lmmse"]
        < result.nmse_db["ls"]
    )


def _bomb(path):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": "<c16", "fortran_order": False, "shape": (10**6, 256)}
    )
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("y.npy", header.getvalue())


def _hdf5_bomb(path):
    with h5py.File(path, "w") as file:
        file.create_dataset("y", (2, 256, 10**7), "f8", chunks=True)


def _outside(path):
    save_v73(path.with_name("private.h5"), y=Y)
    with h5py.File(path, "w") as file:
        file["linked"] = h5py.ExternalLink(str(path.with_name("private.h5")), "y")
        file.create_dataset(
            "raw", (2, 64), "f4", external=[(str(path.with_name("private.h5")), 0, 512)]
        )


def _truncated(path):
    path.write_bytes(save(path, Y).read_bytes()[:-9000])


@pytest.mark.parametrize(
    ("name", "make", "message"),
    [
        ("a.npy", lambda p: save(p, np.concatenate([Y, Y[:1] * np.nan])), "NaN"),
        ("v5.mat", lambda p: save(p, Y * 0), "all zeros"),
        ("v7.mat", lambda p: save(p, Y.real * 0), "all zeros"),
        ("a.npy", lambda p: save(p, np.array([{}, []], object)), "Python objects"),
        ("a.npy", lambda p: save(p, Y.real), "40×256 real"),
        ("a.npy", lambda p: save(p, white_noise((9, 256), 0)), "cannot show its noise level"),
        ("a.npy", lambda p: save(p, np.ones((3, 5000), complex)), "change transpose"),
        ("a.npy", lambda p: p.write_text("1,2,3\n"), "another format"),
        ("a.npy", lambda p: p.touch(), "empty"),
        ("a.npy", lambda p: None, "no file"),
        ("a.csv", lambda p: p.write_text("1"), "must end in"),
        ("a.npz", _bomb, "2 GiB"),
        ("v73.mat", _hdf5_bomb, "2 GiB"),
        ("v73.mat", _outside, "references to other files"),
        *(
            (name, _truncated, "truncated")
            for name in ("a.npy", "a.npz", "v5.mat", "v7.mat", "v73.mat")
        ),
    ],
)
def test_bad_files_get_one_line_and_leave_nothing(tmp_path, name, make, message):
    make(tmp_path / name)
    before = set(tmp_path.iterdir())
    with pytest.raises(xlab.InputError, match=message) as refusal:
        xlab.estimate_file(tmp_path / name, tmp_path / "out.npy")
    assert "\n" not in str(refusal.value)
    assert set(tmp_path.iterdir()) == before


def test_an_input_is_never_overwritten(tmp_path):
    path = save(tmp_path / "a.npy", Y)
    (tmp_path / "alias.npy").symlink_to(path)
    with pytest.raises(xlab.InputError, match="never overwritten"):
        xlab.estimate_file(path, tmp_path / "alias.npy")


@pytest.mark.parametrize("name", ["a.npy", "a.npz"])
def test_memory_stays_flat(tmp_path, name):
    peaks = []
    for count in (5000, 30_000):
        path = save(tmp_path / name, np.ones((count, 256), np.complex64))
        tracemalloc.start()
        xlab.estimate_file(path, tmp_path / "out.npy", method="ls", noise_var=0.1)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.3 * peaks[0]
