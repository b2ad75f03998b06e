"""Limits on input, and the refusals that name the argument, what it got and what is allowed."""

import math
import numbers
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Seed = int | np.random.Generator | None

MAX_ANTENNAS = 4096
MAX_PATHS = 256
MAX_BYTES = 2 * 2**30


class Argument(str):
    """The name of a function's argument, as one part of a message."""


class InputError(ValueError):
    """The caller's input cannot be used. The message is one line, meant for a person.

    It is given in parts, so that a command can spell each `Argument` as its flag, and a page as
    its control: `InputError("give ", Argument("noise_var"), " too")`.
    """

    def __str__(self) -> str:
        return self.spelled({})

    def spelled(self, names: Mapping[str, str]) -> str:
        """The message, with these names for its arguments."""
        return "".join(
            names.get(part, part) if isinstance(part, Argument) else str(part) for part in self.args
        )


def refusal(name: str, allowed: str, value: Any) -> InputError:
    """The usual message: which argument, what it must be, and what it got."""
    return InputError(Argument(name), f" must be {allowed}; got {brief(value)}")


def _within(value: Any, low: float, high: float) -> bool:
    real = isinstance(value, numbers.Real) and not isinstance(value, bool)
    return real and low <= value <= high


def number(name: str, value: Any, low: float, high: float, unit: str = "") -> float:
    """Return `value` as a float if it lies in [low, high]."""
    if not _within(value, low, high):
        raise refusal(name, f"a number from {low:g} to {high:g} {unit}".strip(), value)
    return float(value)


def integer(name: str, value: Any, low: int, high: int) -> int:
    """Return `value` as an int if it is a whole number in [low, high]."""
    if not (_within(value, low, high) and value == int(value)):
        raise refusal(name, f"a whole number from {low} to {high}", value)
    return int(value)


def choice(name: str, value: Any, allowed: Collection[str]) -> str:
    """Return `value` if it is one of `allowed`."""
    if not isinstance(value, str) or value not in allowed:
        raise refusal(name, f"one of {', '.join(allowed)}", value)
    return value


def brief(value: Any) -> str:
    """A value as short, printable text on one line."""
    text = repr(value.item() if isinstance(value, np.generic) else value).replace("\n", " ")
    return text if len(text) <= 60 else text[:57] + "..."


def fits(name: str, shape: tuple[int, ...], itemsize: int = 8) -> None:
    """Refuse an array that would pass the size limit, before it is made."""
    size = math.prod(shape) * itemsize
    if size > MAX_BYTES:
        raise InputError(
            f"{name} of shape {shape} would take {size / 2**30:.1f} GiB; the limit is 2 GiB"
        )


def generator(seed: Seed) -> np.random.Generator:
    """The random generator for a seed; None gives fresh randomness."""
    if seed is not None and not isinstance(seed, np.random.Generator):
        seed = integer("seed", seed, 0, 2**63 - 1)
    return np.random.default_rng(seed)


def finite_array(name: str, value: Any) -> Array:
    """A NumPy array of finite numbers, from anything array-like or a torch tensor."""
    if hasattr(value, "resolve_conj"):
        value = value.numpy(force=True)
    array = np.asarray(value)
    if array.dtype.kind not in "iufc":
        raise InputError(f"{name} must hold numbers; got values of type {array.dtype}")
    if not np.isfinite(array).all():
        raise InputError(f"{name} holds NaN or infinite values; every value must be finite")
    return array


def channel_array(name: str, value: Any) -> Array:
    """Complex channels with antennas on the last axis, in the precision they came in."""
    array = finite_array(name, value)
    if array.ndim == 0 or not 2 <= array.shape[-1] <= MAX_ANTENNAS:
        raise InputError(
            f"{name} must be channels × antennas, with 2 to {MAX_ANTENNAS} antennas on the last "
            f"axis; got shape {array.shape}"
        )
    fits(name, array.shape)
    return array.astype(np.result_type(array.dtype, np.complex64), copy=False)
