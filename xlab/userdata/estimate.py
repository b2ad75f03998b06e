"""Estimating the channels in a user's file."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from xlab.checks import Array, InputError
from xlab.estimation.metrics import energy, nmse_db
from xlab.estimation.noise_level import lumpiness
from xlab.models.by_name import named_or_loaded
from xlab.models.catalogue import ESTIMATORS
from xlab.storage.arrays import open_arrays, suffix, writing
from xlab.storage.files import PathLike, check_output
from xlab.storage.samples import pick
from xlab.storage.variable import settings
from xlab.userdata.layout import over_antennas
from xlab.userdata.noise import Survey, channel_noise, span

COMPARED = 1000
"""With the true channels, every method is scored on this many at most."""

Progress = Callable[[float], None]


@dataclass
class Estimated:
    """What `estimate_file` read and did."""

    read: str
    noise_vars: Array
    """σ² of each channel; 0 for one that was left as it came."""
    noise_origin: str
    snr_db: float
    observed: Array
    """The first channel that is not all zeros, as it came."""
    estimate: Array
    """Its estimate."""
    notes: list[str]
    truth: Array | None = None
    nmse_db: dict[str, float] = field(default_factory=dict)
    """Of each method, if the true channels were given."""
    compared: int = 0

    @property
    def noise_var(self) -> float:
        """The median σ² of the channels that were denoised."""
        used = self.noise_vars[self.noise_vars > 0]
        return float(np.median(used)) if len(used) else 0.0

    def summary(self) -> list[str]:
        """What the command prints before the table."""
        level = f"Noise variance {span(self.noise_vars)} ({self.noise_origin})"
        return [self.read, f"{level}; SNR {self.snr_db:.1f} dB.", *self.notes]

    def table(self) -> list[list[Any]]:
        """Each method's NMSE. LMMSE and HOMP are told the paper's scenario."""
        head = ["method", f"NMSE (dB) on {_channels(self.compared)}"]
        return [head, *([name, round(value, 2)] for name, value in self.nmse_db.items())]


def estimate_file(
    path: PathLike,
    output: PathLike,
    *,
    method: PathLike = "nomp",
    noise_var: ArrayLike | str | None = None,
    snr_db: float | None = None,
    variable: str | None = None,
    transpose: bool = False,
    antenna_axis: int | None = None,
    truth: PathLike | None = None,
    truth_variable: str | None = None,
    progress: Progress = lambda share: None,
) -> Estimated:
    """Denoise the channels in `path` into `output`, which keeps their shape, precision and scale.

    `method` is an estimator's name or a model file. The noise is the file's own `noise_var`, unless
    `snr_db` or `noise_var` is given: a number, one for each channel, a variable's name, or "auto"
    to find it from the data. With the true channels (a `truth` file, a `truth_variable`, or both),
    every method is scored too.
    """
    check_output(output, path, truth, method)
    suffix(output, (".npy", ".mat"))
    chosen = named_or_loaded(method, ESTIMATORS)
    with open_arrays(path) as variables:
        found = pick(variables, variable, "channels × antennas", generated="y")
        if settings(variables) and antenna_axis is None and not transpose:
            antenna_axis = -1
        samples = over_antennas(found, antenna_axis, transpose)
        survey = Survey.of(samples)
        levels, origin = channel_noise(survey, variables, noise_var, snr_db)
        levels = np.where(survey.live, levels, 0)

        rows = np.flatnonzero(survey.live)[:COMPARED]
        first = samples.take(rows)
        result = Estimated(
            f"Read {samples} as {_channels(len(samples))} of {samples.sample[0]} antennas.",
            levels,
            origin,
            _snr_db(survey.power, levels),
            first[0],
            _estimate(chosen, first[:1], levels[rows[:1]])[0],
            _notes(survey, levels, first),
        )
        if truth or truth_variable:
            rows, channels = _true_channels(truth or path, truth_variable, survey)
            y = samples.take(rows)
            result.observed, result.truth, result.compared = y[0], channels[0], len(rows)
            result.estimate = _estimate(chosen, y[:1], levels[rows[:1]])[0]
            others = [name for name, row in ESTIMATORS.items() if row.on_files]
            for name in dict.fromkeys([*others, str(method)]):
                estimate = _estimate(named_or_loaded(name, ESTIMATORS), y, levels[rows])
                result.nmse_db[name] = nmse_db(estimate, channels)

        done, dtype = 0, first.dtype if samples.parts is None else first.real.dtype
        with writing(output, "estimate", samples.variable.shape, dtype) as write:
            for index, y in samples.chunks():
                estimate = _estimate(chosen, y, levels[done : done + len(y)])
                write(index, samples.as_stored(index, estimate))
                done += len(y)
                progress(done / len(samples))
    return result


def _estimate(estimator: Any, y: Array, levels: Array) -> Array:
    """A method that finds no path in a channel may answer zero, which points no beam anywhere.

    Such a channel is scaled down instead, by the Wiener gain for a signal too weak to be seen.
    """
    estimate: Array = estimator(y, levels)
    wiped = energy(estimate) < 1e-6 * energy(y)
    estimate[wiped] = y[wiped] / (1 + y.shape[-1] ** 0.5)
    return estimate


def _snr_db(power: Array, levels: Array) -> float:
    noise = levels.sum()
    signal = max(power[levels > 0].sum() - noise, noise / 100)
    return float(10 * np.log10(signal / noise)) if noise else np.inf


def _notes(survey: Survey, levels: Array, first: Array) -> list[str]:
    """What the user should know of the channels that were not denoised, and of the axis."""
    notes = []
    if zeros := int((~survey.live).sum()):
        notes.append(f"All zeros, and kept so: {_channels(zeros)}.")
    if left := int((survey.live & (levels == 0)).sum()):
        notes.append(f"Left as they came, since no such noise shows in them: {_channels(left)}.")
    if lumpiness(np.fft.fft(first)).mean() < 0.05 + 6 / first.size**0.5:
        notes.append(
            f"No paths show along axis {survey.samples.axes[-1]}, so there is little to gain. "
            "Check that this axis holds the antennas."
        )
    return notes


def _true_channels(path: PathLike, variable: str | None, survey: Survey) -> tuple[Array, Array]:
    """The numbers of the first channels that can be scored, and their true values."""
    samples = survey.samples
    with open_arrays(path) as variables:
        true = pick(variables, variable, "true channels", generated="h", option="truth_variable")
        if true.lengths(true.long_axes) != samples.lengths(samples.long_axes):
            raise InputError(f"the true channels, {true}, do not have the shape of {samples}")
        true = true.along(*(true.long_axes[samples.long_axes.index(a)] for a in samples.axes))
        rows = np.flatnonzero(survey.live & Survey.of(true).live)
        if not len(rows):
            raise InputError(f"{true} is zero wherever {samples} is not")
        rows = rows[: max(1, min(COMPARED, 2**18 // true.sample[0]))]
        return rows, true.take(rows)


def _channels(count: int) -> str:
    return "1 channel" if count == 1 else f"{count} channels"
