"""Which variable of a user's file holds the channels, and which of its axes the antennas."""

from collections.abc import Iterator
from contextlib import contextmanager

from xlab import checks
from xlab.checks import Argument, InputError
from xlab.storage.arrays import open_arrays
from xlab.storage.files import PathLike
from xlab.storage.samples import Samples, pick
from xlab.storage.variable import settings


@contextmanager
def open_channels(
    path: PathLike,
    variable: str | None = None,
    transpose: bool = False,
    antenna_axis: int | None = None,
) -> Iterator[Samples]:
    """The clean channels in a file, each as one vector over the antennas."""
    with open_arrays(path) as variables:
        found = pick(variables, variable, "channels × antennas", generated="h")
        if settings(variables) and antenna_axis is None and not transpose:
            antenna_axis = -1
        yield over_antennas(found, antenna_axis, transpose)


def over_antennas(found: Samples, antenna_axis: int | None, transpose: bool) -> Samples:
    """A vector is one channel, and a matrix has one in each row. Anything more is ambiguous."""
    if antenna_axis is not None:
        if transpose:
            raise InputError(
                "give ", Argument("antenna_axis"), " or ", Argument("transpose"), ", not both"
            )
        axis = found.axis("antenna_axis", antenna_axis)
    elif transpose:
        axis = found.long_axes[0]
    elif len(found.long_axes) <= 2:
        axis = found.long_axes[-1]
    else:
        choices = ", ".join(f"{a} (length {found.variable.shape[a]})" for a in found.long_axes)
        raise InputError(
            f"which axis of {found} holds the antennas? Give ",
            Argument("antenna_axis"),
            f", one of {choices}",
        )
    found = found.along(axis)
    if not 2 <= found.sample[0] <= checks.MAX_ANTENNAS:
        raise InputError(
            f"axis {axis} of {found} has length {found.sample[0]}, and there must be 2 to "
            f"{checks.MAX_ANTENNAS} antennas; if they are on another axis, give ",
            Argument("antenna_axis"),
        )
    return found
