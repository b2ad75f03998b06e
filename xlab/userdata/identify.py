"""Identifying the CSI in a user's file."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from xlab.channels.cdl import CLASSES
from xlab.checks import Array, InputError
from xlab.identification.eigen import SHAPE
from xlab.models.by_name import identifier, named_or_loaded
from xlab.models.catalogue import IDENTIFIERS
from xlab.storage.arrays import Variable, open_arrays
from xlab.storage.files import PathLike
from xlab.storage.stack import Stack, pick
from xlab.userdata.estimate import Progress


@dataclass
class Identified:
    """What `identify_file` found."""

    read: str
    probabilities: Array
    """samples × 5."""
    unlike: Array
    """Whether each sample is unlike all five profiles."""

    def summary(self) -> list[str]:
        """What the command prints before the table."""
        lines = [self.read, "Each answer is the nearest of five fixed profiles, CDL-A to CDL-E."]
        if count := int(self.unlike.sum()):
            lines.append(
                f"{count} of {len(self.unlike)} samples are unlike all five, so they get no label."
            )
        return lines

    def counts(self) -> dict[str, int]:
        """How many samples got each answer."""
        answers = np.where(self.unlike, 5, self.probabilities.argmax(1))
        return dict(
            zip(
                [*CLASSES, "unlike all five"],
                np.bincount(answers, minlength=6).tolist(),
                strict=True,
            )
        )

    def table(self) -> list[list[Any]]:
        """A row for each sample."""
        rows: list[list[Any]] = [["sample", "answer", *CLASSES]]
        for index, (row, unlike) in enumerate(zip(self.probabilities, self.unlike, strict=True), 1):
            shares = [""] * 5 if unlike else [round(float(share), 4) for share in row]
            rows.append([index, "unlike all five" if unlike else CLASSES[row.argmax()], *shares])
        return rows


def identify_file(
    path: PathLike,
    *,
    method: PathLike = "robust",
    variable: str | None = None,
    progress: Progress = lambda share: None,
) -> Identified:
    """The nearest CDL profile of each 13×4×64 sample in `path`; the axes may all be reversed."""

    def stack(name: str, found: Variable) -> Stack:
        return Stack(name, found, 3, Stack(name, found, 3, False).stored[:3] == SHAPE[::-1])

    with open_arrays(path) as variables:
        found = pick(
            variables,
            variable,
            stack,
            lambda s: s.sample == SHAPE,
            "samples × 13 × 4 × 64",
            "variable",
        )
        if not any(values.any() for _, values in found.chunks()):
            raise InputError(f"{found} is all zeros")
        chosen, judge = named_or_loaded(method, IDENTIFIERS), identifier("robust")
        probabilities, unlike = [], []
        for _, values in found.chunks():
            csi = values.reshape(-1, *SHAPE)
            scores = judge.scores(csi)
            unlike.append((scores.argmax(1) == len(CLASSES)).numpy())
            probabilities.append(
                scores[:, :5].softmax(1).numpy() if chosen is judge else chosen(csi)
            )
            progress(sum(map(len, unlike)) / len(found))
    read = f"Read {found} as {len(found)} sample{'s' * (len(found) > 1)} of 13×4×64 CSI."
    return Identified(read, np.concatenate(probabilities), np.concatenate(unlike))
