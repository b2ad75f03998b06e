"""Finding the complex samples in a user's file, whichever way they were laid out."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from xlab import checks
from xlab.checks import Argument, Array, InputError
from xlab.storage.variable import Index, Variable

CHUNK_NUMBERS = 2**19


@dataclass(frozen=True)
class Stack:
    """A variable seen as a stack of complex samples, each of `axes` axes."""

    name: str
    variable: Variable
    axes: int
    transposed: bool

    @property
    def stored(self) -> tuple[int, ...]:
        """The shape in the file, without a last axis of real and imaginary parts."""
        return self.variable.shape[: -1 if self.variable.kind == "real" else None]

    @property
    def shape(self) -> tuple[int, ...]:
        return self.stored[:: -1 if self.transposed else 1]

    @property
    def sample(self) -> tuple[int, ...]:
        return self.shape[-self.axes :]

    def __len__(self) -> int:
        return math.prod(self.shape[: -self.axes])

    def chunks(self) -> Iterator[tuple[Index, Array]]:
        """Where each chunk is in the file, and its finite complex values, samples last."""
        single = len(self.shape) == self.axes
        step = self.shape[0] if single else max(1, CHUNK_NUMBERS // math.prod(self.shape[1:]))
        skipped = [slice(None)] * (len(self.shape) - 1) * self.transposed
        for start in range(0, self.shape[0], step):
            index = (*skipped, slice(start, start + step))
            index += (slice(None),) * (len(self.variable.shape) - len(index))
            values = checks.finite_array(checks.brief(self.name), self.variable.read(index))
            if self.variable.kind == "real":
                values = values.astype(np.result_type(values, np.float32), copy=False)
                values = values[..., 0] + 1j * values[..., 1]
            yield index, values.T if self.transposed else values

    def first(self, count: int) -> Array:
        """The first samples, in a plain stack."""
        parts: list[Array] = []
        for _, values in self.chunks():
            parts.append(values.reshape(-1, *self.sample))
            if sum(map(len, parts)) >= count:
                break
        return np.concatenate(parts)[:count]

    def as_stored(self, values: Array) -> Array:
        """The inverse of what `chunks` does to a chunk."""
        values = values.T if self.transposed else values
        return np.stack([values.real, values.imag], -1) if self.variable.kind == "real" else values

    def __str__(self) -> str:
        return f"{checks.brief(self.name)} ({self.variable})"


def pick(
    variables: Mapping[str, Variable],
    name: str | None,
    stack: Callable[[str, Variable], Stack],
    fits: Callable[[Stack], bool],
    expected: str,
    option: str,
) -> Stack:
    """The variable called `name`, or else the only one that fits. `option` is how to name one."""
    stacks = [stack(key, variable) for key, variable in variables.items()]

    def listed(some: list[Stack]) -> str:
        return ", ".join(map(str, some[:12])) + ", …" * (len(some) > 12) or "nothing"

    if name is not None and name not in variables:
        raise InputError(
            f"there is no variable {checks.brief(name)}; the file holds {listed(stacks)}"
        )
    stacks = [s for s in stacks if name in (None, s.name)]
    complex_ = [
        s
        for s in stacks
        if s.variable.kind == "complex"
        or (s.variable.kind == "real" and s.variable.shape[-1:] == (2,))
    ]
    fitting = [s for s in complex_ if len(s.shape) >= s.axes and all(s.shape) and fits(s)]
    if len(fitting) > 1:
        raise InputError(
            f"several variables fit: {listed(fitting)}; choose one with ", Argument(option)
        )
    if not fitting:
        raise InputError(
            f"expected {expected}, complex or with real and imaginary parts on a last axis; "
            f"found {listed(stacks)}{_zeros(stacks)}"
        )
    return fitting[0]


def _zeros(stacks: list[Stack]) -> str:
    """MATLAB saves a complex array of zeros as a real one, and the zeros are then the fault."""
    for stack in stacks[:12]:
        small = stack.variable.kind == "real" and 1 < math.prod(stack.variable.shape) <= 2**22
        if small and not stack.variable.read(...).any():
            return f", and {checks.brief(stack.name)} is all zeros"
    return ""
