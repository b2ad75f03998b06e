"""Estimating the channels in a user's file."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from xlab import checks
from xlab.channels.noise import noise_variance
from xlab.checks import Argument, Array, InputError
from xlab.estimation.base import noise_levels
from xlab.estimation.metrics import energy, nmse_db
from xlab.models.by_name import named_or_loaded
from xlab.models.catalogue import ESTIMATORS
from xlab.storage.arrays import Variable, open_arrays, suffix, writing
from xlab.storage.files import PathLike, check_output
from xlab.storage.stack import Stack, pick

COMPARED = 1000
"""With the true channels, every method is scored on this many at most."""

Progress = Callable[[float], None]


@contextmanager
def open_channels(
    path: PathLike, variable: str | None = None, transpose: bool = False, option: str = "variable"
) -> Iterator[Stack]:
    """The channels × antennas in a file. A column vector is one channel, as a row is."""

    def stack(name: str, found: Variable) -> Stack:
        shape = Stack(name, found, 1, False).shape
        vector = len(shape) == 2 and 1 in shape
        return Stack(name, found, 1, shape[1] == 1 if vector else transpose)

    with open_arrays(path) as variables:
        found = pick(
            variables, variable, stack, lambda s: s.sample[0] > 1, "channels × antennas", option
        )
        if found.sample[0] > checks.MAX_ANTENNAS:
            raise InputError(
                f"{found} would have {found.sample[0]} antennas, and the limit is "
                f"{checks.MAX_ANTENNAS}; if it is the other way round, change ",
                Argument("transpose"),
            )
        yield found


@dataclass
class Estimated:
    """What `estimate_file` read and did."""

    read: str
    noise_var: float
    noise_estimated: bool
    snr_db: float
    observed: Array
    """The first channel as it came."""
    estimate: Array
    """Its estimate."""
    truth: Array | None = None
    nmse_db: dict[str, float] = field(default_factory=dict)
    """Of each method, if the true channels were given."""
    compared: int = 0

    def summary(self) -> list[str]:
        """What the command prints before the table."""
        origin = "estimated from the data" if self.noise_estimated else "as given"
        return [
            self.read,
            f"Noise variance {self.noise_var:.4g} ({origin}); SNR {self.snr_db:.1f} dB.",
        ]

    def table(self) -> list[list[Any]]:
        """Each method's NMSE. LMMSE and HOMP are told the paper's scenario."""
        head = ["method", f"NMSE (dB) on {self.compared} channel{'s' * (self.compared > 1)}"]
        return [head, *([name, round(value, 2)] for name, value in self.nmse_db.items())]


def _survey(stack: Stack) -> tuple[float, Array]:
    """One pass that checks every value. Returns the mean power, and channels from all over."""
    total, some, stride = 0.0, [], max(1, len(stack) // 64)
    for _, values in stack.chunks():
        rows = values.reshape(-1, *stack.sample)
        total += energy(rows).sum()
        some.append(rows[rows.any(1)][::stride].copy())
    if not total:
        raise InputError(f"{stack} is all zeros")
    return total / len(stack) / stack.sample[0], np.concatenate(some)


def estimate_file(
    path: PathLike,
    output: PathLike,
    *,
    method: PathLike = "nomp",
    noise_var: float | None = None,
    snr_db: float | None = None,
    variable: str | None = None,
    transpose: bool = False,
    truth: PathLike | None = None,
    truth_variable: str | None = None,
    progress: Progress = lambda share: None,
) -> Estimated:
    """Denoise the channels in `path` into `output`, which keeps their shape, precision and scale.

    `method` is an estimator's name or a model file. Give the noise as `noise_var` or `snr_db`, or
    leave it to be estimated. With the true channels (a `truth` file, a `truth_variable`, or both),
    every method is scored too.
    """
    check_output(output, path, truth, method)
    suffix(output, (".npy", ".mat"))
    if noise_var is not None and snr_db is not None:
        raise InputError("give the noise variance or the SNR, not both")
    with open_channels(path, variable, transpose) as stack:
        power, some = _survey(stack)
        guessed = noise_var is None and snr_db is None
        if snr_db is not None:
            noise_var = power / (1 + 1 / noise_variance(snr_db))
        noise_var = float(noise_levels(_find_noise(some) if noise_var is None else noise_var)) ** 2
        signal = max(power - noise_var, power / 100)

        def run(estimator: Any, y: Array) -> Array:
            """At unit signal power, which LMMSE takes for granted."""
            return estimator(y / signal**0.5, noise_var / signal) * signal**0.5

        chosen, first = named_or_loaded(method, ESTIMATORS), stack.first(COMPARED)
        plural = "s" * (len(stack) > 1)
        read = f"Read {stack} as {len(stack)} channel{plural} of {stack.sample[0]} antennas."
        snr = float(10 * np.log10(signal / noise_var)) if noise_var else np.inf
        result = Estimated(read, noise_var, guessed, snr, first[0], run(chosen, first[0]))
        if truth or truth_variable:
            with open_channels(truth or path, truth_variable, transpose, "truth_variable") as true:
                if (len(true), true.sample) != (len(stack), stack.sample):
                    raise InputError(f"the true channels, {true}, do not have the shape of {stack}")
                channels = true.first(max(1, min(COMPARED, 2**18 // stack.sample[0])))
            result.truth, result.compared = channels[0], len(channels)
            for name in dict.fromkeys(
                [*(name for name, row in ESTIMATORS.items() if row.on_files), str(method)]
            ):
                estimate = run(named_or_loaded(name, ESTIMATORS), first[: len(channels)])
                result.nmse_db[name] = nmse_db(estimate, channels)
        done, dtype = 0, stack.as_stored(first[:1]).dtype
        with writing(output, "estimate", stack.variable.shape, dtype) as write:
            for index, values in stack.chunks():
                write(index, stack.as_stored(run(chosen, values)))
                done += values.size // stack.sample[0]
                progress(done / len(stack))
    return result


def _find_noise(y: Array) -> float:
    from xlab.estimation.noise_level import UnknownNoise, estimate_noise

    try:
        return estimate_noise(y)
    except UnknownNoise as error:
        raise InputError(
            f"{error}; give ",
            Argument("noise_var"),
            f" (it was read as {y.shape[1]} antennas; if it is the other way round, change ",
            Argument("transpose"),
            ")",
        ) from error
