import multiprocessing
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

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
        "module": module,
        "factory": lambda scenario: told.append(scenario.paths) or (lambda y, noise_var: y),
    }
    sweep = xlab.sweep(methods, "paths", [2, 5], count=30, antennas=32)
    assert sweep.errors("ls").shape == (2, 30)
    for label in ("function", "module", "factory"):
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
