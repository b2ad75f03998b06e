"""Writing a file whole or not at all."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from xlab.checks import InputError

PathLike = str | os.PathLike[str]


def check_input(path: PathLike) -> None:
    """Refuse a path that is not a file with something in it."""
    if not Path(path).is_file():
        raise InputError(f"there is no file {path}")
    if not Path(path).stat().st_size:
        raise InputError(f"{path} is empty")


def check_output(path: PathLike, *inputs: PathLike | None) -> None:
    """Refuse, before any work is done, an output that cannot be written or that is an input."""
    path = Path(path)
    if path.is_dir():
        raise InputError(f"the output {path} is a folder; give a file name")
    if not path.parent.is_dir():
        raise InputError(f"the output's folder {path.parent} does not exist")
    if path.exists() and any(i and Path(i).exists() and path.samefile(i) for i in inputs):
        raise InputError(f"the output {path} is also an input, which is never overwritten")


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """A scratch path that takes the place of `path` if the block succeeds."""
    check_output(path)
    path = Path(path)
    scratch = path.with_name(f".{secrets.token_hex(4)}.part")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)
