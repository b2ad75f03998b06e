"""Estimators compared on the same random channels, along one setting."""

import time
from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any

import numpy as np

from xlab import checks
from xlab.channels.hybrid import Paths, Scenario
from xlab.channels.noise import noise_variance, observe
from xlab.checks import Array, InputError
from xlab.estimation.base import AnyEstimator
from xlab.estimation.bound import cramer_rao
from xlab.estimation.metrics import beam_gain, energy, nmse_interval, spectral_efficiency
from xlab.estimation.modules import arguments, call_module, is_module
from xlab.evaluation.montecarlo import Block, MonteCarlo, blocks, labelled
from xlab.models.by_name import for_scenario
from xlab.models.catalogue import BOUND, ESTIMATORS

AXES = ("snr_db", "distance", "paths", "antennas")
ERROR, POWER, GAIN, SECONDS = range(4)


@dataclass(frozen=True)
class Point:
    """One setting of a sweep."""

    scenario: Scenario
    snr_db: float

    def moved(self, axis: str, value: Any) -> "Point":
        """This point with one setting changed. All-far or all-near stays so as L moves."""
        if axis == "snr_db":
            noise_variance(value)
            return replace(self, snr_db=value)
        changes: dict[str, Any] = {axis: (value, value) if axis == "distance" else value}
        if axis == "paths":
            far, all_far = self.scenario.far_paths, self.scenario.far_paths == self.scenario.paths
            changes["far_paths"] = value if all_far else min(far, value)
        return replace(self, scenario=replace(self.scenario, **changes))


@lru_cache(2)
def _draw(point: Point, block: Block) -> tuple[Paths, Array, Array]:
    scenario = point.scenario
    paths = scenario.draw_paths(block.size, block.generator(0))
    channels = paths.channel(scenario.antennas, scenario.wavelength)
    return paths, channels, observe(channels, point.snr_db, block.generator(1))


def resolve(method: Any, scenario: Scenario) -> AnyEstimator:
    """An estimator, from a name, a callable, a torch module, or a factory of the scenario."""
    if isinstance(method, str):
        return for_scenario(method, scenario)
    if not callable(method):
        raise InputError(f"an estimator must be a name or a callable; got {checks.brief(method)}")
    if not is_module(method) and arguments(method) == 1:
        method = method(scenario)
        if not callable(method):
            raise InputError("it takes one argument, so it must be a factory of estimators")
    return partial(call_module, method) if is_module(method) else method


def checked_estimate(estimator: AnyEstimator, y: Array, noise_var: float) -> Array:
    """Run any estimator on a copy of y, and check what it returns."""
    estimate = checks.finite_array("its estimate", estimator(y.copy(), noise_var))
    if estimate.shape != y.shape:
        raise InputError(f"it returned shape {estimate.shape} for y of shape {y.shape}")
    return estimate


class _Resolver:
    """Builds a method once for each scenario: a factory may do real work, such as training."""

    def __init__(self, method: Any) -> None:
        self.method = method
        self.built: dict[Scenario, AnyEstimator] = {}

    def score(self, point: Point, block: Block) -> Array:
        """Rows of ERROR, POWER, GAIN and SECONDS, with a column for each draw."""
        scenario, noise_var = point.scenario, noise_variance(point.snr_db)
        paths, channels, y = _draw(point, block)
        scores = np.full((4, block.size), np.nan)
        scores[POWER] = energy(channels)
        if self.method == BOUND:
            scores[ERROR] = cramer_rao(paths, scenario.antennas, noise_var, scenario.wavelength)
            return scores
        if scenario not in self.built:
            self.built[scenario] = resolve(self.method, scenario)
        start = time.perf_counter()
        estimate = checked_estimate(self.built[scenario], y, noise_var)
        scores[SECONDS] = (time.perf_counter() - start) / block.size
        scores[ERROR], scores[GAIN] = energy(estimate - channels), beam_gain(estimate, channels)
        return scores

    def __reduce__(self) -> tuple[Any, ...]:
        return _Resolver, (self.method,)


class Sweep(MonteCarlo):
    """Each estimator's error on each draw, at each value. Results are arrays along `values`."""

    def __init__(
        self, estimators: Any, point: Point, over: str, values: Iterable[Any], count: int, seed: int
    ) -> None:
        self.methods, self.values = labelled(estimators), list(values)
        self.over, self.count = checks.choice("over", over, AXES), count
        self.points = [point.moved(over, value) for value in self.values]
        checks.integer("count", count, 1, 10**7)
        checks.fits("the scores", (len(self.methods), len(self.values), 4, count))
        resolvers = {label: _Resolver(method) for label, method in self.methods.items()}
        super().__init__(
            (label, index, partial(resolver.score, point, block))
            for block in blocks(checks.integer("seed", seed, 0, 2**32), count, 8, 1024)
            for index, point in enumerate(self.points)
            for label, resolver in resolvers.items()
        )

    def _along(self, label: Any, statistic: Callable[[Array, Point], Any], width: int = 1) -> Array:
        rows = np.full((len(self.points), width), np.nan)
        for index, point in enumerate(self.points):
            if (scores := self.scores(label, index)) is not None:
                rows[index] = statistic(scores, point)
        return rows if width > 1 else rows[:, 0]

    def errors(self, label: Any) -> Array:
        """‖ĥ − h‖² of every draw: values × count."""
        return self._along(label, lambda scores, _: scores[ERROR], self.count)

    def powers(self, label: Any) -> Array:
        """‖h‖² of every draw: values × count."""
        return self._along(label, lambda scores, _: scores[POWER], self.count)

    def interval(self, label: Any, pooled: bool = False) -> Array:
        """values × 3: the NMSE in dB, and the ends of its 95% confidence interval."""
        return self._along(label, lambda s, _: nmse_interval(s[ERROR], s[POWER], pooled), 3)

    def nmse_db(self, pooled: bool = False) -> dict[Any, Array]:
        """Each estimator's NMSE: the paper's mean of ratios, or the pooled ratio of sums."""
        return {label: self.interval(label, pooled)[:, 0] for label in self.methods}

    def beam_gain_db(self, label: Any) -> Array:
        """The mean power of a beam along the estimate, against one along the true channel."""
        return self._along(label, lambda s, _: 10 * np.log10(s[GAIN].mean() + 1e-12))

    def spectral_efficiency(self, label: Any, perfect: bool = False) -> Array:
        """The mean rate [bit/s/Hz] with that beam, or with `perfect` knowledge."""

        def rate(scores: Array, point: Point) -> float:
            gain = 1.0 if perfect else scores[GAIN]
            return spectral_efficiency(gain, scores[POWER], noise_variance(point.snr_db)).mean()

        return self._along(label, rate)

    def seconds(self, label: Any) -> Array:
        """The median time for one channel."""
        return self._along(label, lambda scores, _: np.median(scores[SECONDS]))

    @property
    def draws(self) -> int:
        """How many draws the least-advanced point has."""
        last = (self.scores(label, len(self.points) - 1) for label in self.methods)
        return min((scores.shape[1] for scores in last if scores is not None), default=0)


def sweep(
    estimators: Any,
    over: str = "snr_db",
    values: Iterable[Any] | None = None,
    *,
    count: int = 2000,
    snr_db: float = 10.0,
    seed: int = 0,
    executor: Executor | None = None,
    wait: bool = True,
    **scenario: Any,
) -> Sweep:
    """Compare estimators on the same `count` draws at each of `values`.

    `estimators` is a list, or a mapping from labels. Each is a name, "bound", a callable
    `(y, noise_var)`, a torch module, or a factory that takes the `Scenario`. `over` is "snr_db",
    "distance", "paths" or "antennas"; other keywords are the fields of `Scenario`. With no
    `values` there is one point, at `snr_db`. The result does not depend on the `executor`.
    """
    if values is None and over != "snr_db":
        raise InputError(f"give the values of {over} to sweep over")
    point = Point(Scenario(**scenario), snr_db).moved("snr_db", snr_db)
    result = Sweep(estimators, point, over, [snr_db] if values is None else values, count, seed)
    for method in result.methods.values():
        if isinstance(method, str):
            checks.choice("estimator", method, [*ESTIMATORS, BOUND])
    return result.finish(executor) if wait else result
