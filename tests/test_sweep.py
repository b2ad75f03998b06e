import multiprocessing
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
import torch

import xlab


def test_every_kind_of_estimator_sees_the_same_draws():
    class Module(torch.nn.Module):
        def forward(self, y):
            return y * (not self.training)

    def spoiler(y, noise_var):
        y *= 0
        return y

    told, module = [], Module()
    methods = {
        "spoiler": spoiler,
        "ls": "ls",
        "function": lambda y, noise_var: y,
        "default": lambda y, sigma2=0.1: y,
        "module": module,
        "factory": lambda scenario: told.append(scenario.paths) or (lambda y, noise_var: y),
    }
    sweep = xlab.sweep(methods, "paths", [2, 5], count=30, antennas=32)
    assert sweep.errors("ls").shape == (2, 30)
    for label in ("function", "default", "module", "factory"):
        assert np.allclose(sweep.errors(label), sweep.errors("ls"), rtol=1e-4)
    assert np.array_equal(sweep.errors("spoiler"), sweep.powers("ls"))
    assert told == [2, 5]
    assert module.training


@pytest.mark.parametrize(
    ("broken", "message"),
    [
        (lambda y, noise_var: 1 / 0, "raised ZeroDivisionError"),
        (lambda y, noise_var: y[0], "returned shape"),
        (lambda y, noise_var: y * np.nan, "NaN"),
        (lambda y, noise_var: None, "must hold numbers"),
        (lambda y: y, "takes one argument"),
    ],
)
def test_a_broken_estimator_leaves_the_others(broken, message):
    with pytest.warns(UserWarning, match=message):
        result = xlab.sweep({"ls": "ls", "mine": broken}, count=500).nmse_db(pooled=True)
    assert np.isnan(result["mine"])
    assert result["ls"] == pytest.approx(-10, abs=0.3)


def test_results_do_not_depend_on_the_executor():
    from distributed import Client, LocalCluster

    def errors(executor):
        methods = {"nomp": "nomp", "small": xlab.compress("polarnet", 0.5, 6)}
        sweep = xlab.sweep(methods, values=[0, 20], count=30, antennas=64, executor=executor)
        return [sweep.errors(label) for label in methods]

    expected = errors(None)
    with ThreadPoolExecutor(3) as pool:
        assert np.array_equal(errors(pool), expected)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert np.array_equal(errors(pool), expected)
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        assert np.array_equal(errors(client.get_executor()), expected)


@pytest.mark.parametrize(
    "arguments",
    [{"over": "speed", "values": [1]}, {"count": 0}, {"snr_db": 1e4}, {"over": "paths"}],
)
def test_refusals(arguments):
    with pytest.raises(xlab.InputError, match=next(iter(arguments))):
        xlab.sweep("ls", **arguments)


def counting_factory(log, scenario):
    with log.open("a") as stream:
        stream.write("built\n")
    return xlab.estimator("ls")


def test_a_worker_process_builds_a_factory_once(tmp_path):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        factory = partial(counting_factory, tmp_path / "log")
        xlab.sweep({"it": factory}, values=[0, 10], count=100, antennas=16, executor=pool)
    assert (tmp_path / "log").read_text() == "built\n"


def test_sweeps_over_pilots_bandwidth_and_far_paths_follow_closed_forms():
    pilots = xlab.sweep("ls", "pilots", [2, 6], count=300, antennas=64, snr_db=60, rf_chains=8)
    unseen = 10 * np.log10([1 - 16 / 64, 1 - 48 / 64])
    assert pilots.nmse_db(pooled=True)["ls"] == pytest.approx(unseen, abs=0.3)
    far = xlab.sweep("bound", "far_paths", [0, 2], count=9, paths=2)
    assert np.median(far.errors("bound"), 1) == pytest.approx([0.05 * 8, 0.05 * 6])
    system = xlab.System(bandwidth=1e6, subcarriers=4)
    band = xlab.sweep(["nomp", "psigw"], "bandwidth", [1e6, 6e9], count=6, system=system, paths=2)
    (narrow, wide), (unsplit, split) = band.nmse_db(pooled=True).values()
    assert wide < narrow + 3  # NOMP's waves split as the channel's do, and P-SIGW's do not
    assert split > unsplit + 6


def test_a_users_channels_are_the_draws_at_any_scale():
    h = xlab.hybrid_channel(50, 64, seed=0)
    result = xlab.sweep("ls", channels=np.concatenate([1e-6 * h, 0 * h]))
    power = np.sum(np.abs(h) ** 2, 1)
    assert result.powers("ls")[0] == pytest.approx(64 * power / power.mean(), rel=1e-4)
    longer = xlab.sweep("ls", channels=h[:3], count=40).powers("ls")[0]
    assert longer[3:] == pytest.approx(longer[:-3])
    with pytest.warns(UserWarning, match="needs the paths"):
        drawn = xlab.sweep(
            ["ls", "bound"], channels=lambda count, rng: 5 * xlab.hybrid_channel(count, seed=rng)
        )
    assert drawn.nmse_db(pooled=True)["ls"] == pytest.approx(-10, abs=0.3)


def test_a_result_is_a_tidy_table_and_a_plot():
    result = xlab.sweep(["ls", "bound"], "distance", [5, 50], count=400, paths=4, far_paths=0)
    frame = result.to_frame(pooled=True).set_index(["method", "distance_m"])
    row = frame.loc["ls", 50]
    assert (len(frame), row.draws) == (4, 400)
    assert row.nmse_low_db < -10 < row.nmse_high_db
    (curve,) = result.plot(pooled=True).select_traces({"name": "LS"})
    assert (list(curve.x), list(curve.y)) == ([5, 50], list(frame.nmse_db["ls"]))
