"""Upload channels and download their estimate, or upload CSI and have it identified."""

import re
import tempfile
import threading
from collections.abc import Iterator
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from xlab.checks import InputError
from xlab.models.catalogue import ESTIMATORS, IDENTIFIERS
from xlab.plotting.figure import Figure, axis, bars, plot
from xlab.storage.arrays import save_arrays, suffix
from xlab.ui.controls import Choice, Switch, Words
from xlab.ui.page import Download, Frame, Page, Panel, Settings, View
from xlab.ui.pages import common
from xlab.userdata.datasets import cdl_set, hybrid_set
from xlab.userdata.estimate import Estimated, estimate_file
from xlab.userdata.identify import Identified, identify_file

CONTROLS = [
    Choice(
        "method",
        "Estimator",
        "nomp",
        {name: row.title for name, row in ESTIMATORS.items() if row.on_files},
    ),
    Choice(
        "identifier", "Identifier", "robust", {name: row.title for name, row in IDENTIFIERS.items()}
    ),
    Words("variable", "Variable", "", "the only one that fits"),
    Words("truth_variable", "Variable of the true channels", "", "none"),
    Words("noise_var", "Noise variance per antenna", "", "the file's own; or type auto"),
    Switch("transpose", "Rows are antennas", False),
    Choice("format", "Download as", "npy", {"npy": ".npy", "mat": ".mat"}),
]
DATA, TRUTH = "Upload data", "Upload true channels"


class YourData:
    """Uploads live in a folder of their own, which goes when the kernel does."""

    def __init__(self) -> None:
        self._folder, self._lock = (
            tempfile.TemporaryDirectory(prefix="xlab-upload-"),
            threading.Lock(),
        )
        self.files: dict[str, Path] = {}
        self.names: dict[str, str] = {}
        self._estimate, self._identify = (
            lru_cache(1)(self._new_estimate),
            lru_cache(1)(self._new_identify),
        )

    def _place(self, name: str) -> Path:
        """A fresh path, so that results cached for an older file never pass for the new one's."""
        return Path(tempfile.mkdtemp(dir=self._folder.name)) / name

    def upload(self, role: str, name: str, content: bytes) -> None:
        kind = suffix(name, (".npy", ".npz", ".mat"))
        path = self._place(re.sub(r"[^\w-]", "_", Path(name).stem)[:60] + kind)
        path.write_bytes(content)
        for old in (DATA, TRUTH) if role == DATA else (TRUTH,):  # the old truth is not this data's
            if gone := self.files.pop(old, None):
                gone.unlink()
        self.files[role], self.names[role] = path, name

    def _example(self, arrays: dict[str, Any]) -> Path:
        path = Path(self._folder.name) / "example.npz"
        save_arrays(path, arrays)
        return path

    def _new_estimate(
        self, data: Path | None, truth: Path | None, seed: int, kind: str, **options: Any
    ) -> tuple[Estimated, Path]:
        if data is None:
            data, truth = self._example(hybrid_set(50, 10, seed, paths=4)), None
            options |= {"variable": "y", "truth_variable": "h"}
        output = Path(self._folder.name) / f"estimate.{kind}"
        return estimate_file(data, output, truth=truth, **options), output

    def _new_identify(
        self, data: Path | None, seed: int, method: str, variable: str | None
    ) -> Identified:
        if data is None:
            data, variable = self._example(cdl_set(20, 10, seed)), None
        return identify_file(data, method=method, variable=variable)

    def _locked(self, work: Any, *args: Any, **options: Any) -> Any:
        try:
            with self._lock:
                return work(*args, **options)
        except InputError as error:
            raise InputError(error.spelled({c.key: f"“{c.label}”" for c in CONTROLS})) from None

    def options(self, s: Settings) -> dict[str, Any]:
        names = {"variable": s.variable or None, "truth_variable": s.truth_variable or None}
        return {
            "method": s.method,
            "noise_var": s.noise_var or None,
            "transpose": s.transpose,
            **names,
        }

    def estimated(self, s: Settings) -> tuple[Estimated, Path]:
        return self._locked(
            self._estimate,
            self.files.get(DATA),
            self.files.get(TRUTH),
            s.seed,
            s.format,
            **self.options(s),
        )

    def identified(self, s: Settings) -> Identified:
        return self._locked(
            self._identify, self.files.get(DATA), s.seed, s.identifier, s.variable or None
        )

    def source(self) -> str:
        return (
            f"Your file {self.names[DATA]}:"
            if DATA in self.files
            else "An example, until you upload a file:"
        )

    def channel(self, s: Settings) -> Iterator[Frame]:
        if DATA in self.files:
            yield Figure(note="Working through your file…")
        else:
            example = hybrid_set(1, 10, s.seed, paths=4)
            yield common.over_beams(
                None,
                {"as read": (ESTIMATORS["ls"].colour, example["y"])},
                self.source(),
                fixed=False,
            )
        result, row = self.estimated(s)[0], ESTIMATORS[s.method]
        estimates = {
            "as read": (ESTIMATORS["ls"].colour, result.observed),
            row.title: (row.colour, result.estimate),
        }
        yield common.over_beams(result.truth, estimates, fixed=False)

    def report(self, s: Settings) -> Iterator[Frame]:
        yield Figure(note="Working…")
        result = self.estimated(s)[0]
        hint = (
            "LMMSE and HOMP are told the paper's scenario."
            if result.nmse_db
            else "Add the true channels to score every method."
        )
        yield Figure(
            table=result.table() if result.nmse_db else None,
            note=" ".join([self.source(), *result.summary(), hint]),
        )

    def answers(self, s: Settings) -> Iterator[Frame]:
        yield Figure(note="Working…")
        result = self.identified(s)
        counts = result.counts()
        trace = bars(
            "samples",
            list(counts),
            list(counts.values()),
            [IDENTIFIERS[s.identifier].colour] * 5 + ["#999999"],
        )
        yield plot([trace], axis(""), axis("samples"), " ".join([self.source(), *result.summary()]))

    def samples(self, s: Settings) -> Iterator[Frame]:
        yield Figure()
        yield Figure(
            table=self.identified(s).table()[:201], note="The first 200; the download has all."
        )

    def download(self, s: Settings) -> Download:
        if s.view == "identify":
            return Download("answers.csv", Figure(table=self.identified(s).table()).to_csv())
        path = self.estimated(s)[1]
        return Download(path.name, path.read_bytes())

    def estimate_code(self, s: Settings) -> str:
        options = self.options(s) | ({"truth": self.names[TRUTH]} if TRUTH in self.files else {})
        if DATA not in self.files:
            options |= {"variable": "y", "truth_variable": "h"}
        start = (
            ""
            if DATA in self.files
            else (
                "# First: xlab generate hybrid -o example.npz --count 50 --paths 4 --seed "
                f"{s.seed}\n"
            )
        )
        given = "".join(f", {key}={value!r}" for key, value in options.items() if value is not None)
        return (
            f"{start}result = xlab.estimate_file({self.names.get(DATA, 'example.npz')!r}, "
            f"'estimate.{s.format}'{given})"
        )

    def identify_code(self, s: Settings) -> str:
        start = (
            ""
            if DATA in self.files
            else (
                "# First: xlab generate cdl -o example.npz --count 20 --snr-db 10 --seed "
                f"{s.seed}\n"
            )
        )
        return (
            f"{start}result = xlab.identify_file({self.names.get(DATA, 'example.npz')!r}, "
            f"method={s.identifier!r}, variable={s.variable or None!r})"
        )


def page() -> Page:
    state = YourData()
    panels = [
        Panel(
            "channel",
            "The first channel, over beams",
            state.channel,
            state.estimate_code,
            streams=True,
        ),
        Panel("report", "What was read", state.report, state.estimate_code, streams=True),
        Panel("answers", "Nearest profiles", state.answers, state.identify_code, streams=True),
        Panel("samples", "Each sample", state.samples, state.identify_code, streams=True),
    ]
    views = [
        View(
            "estimate",
            "Estimate",
            "channel channel report",
            "method variable noise_var transpose truth_variable format",
        ),
        View("identify", "Identify", "answers samples", "identifier variable"),
    ]
    uploads = {role: partial(state.upload, role) for role in (DATA, TRUTH)}
    return Page(
        "your_data", CONTROLS, panels, views, buttons={"Download": state.download}, uploads=uploads
    )
