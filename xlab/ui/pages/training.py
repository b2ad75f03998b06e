"""Train a network from random weights, watch it learn, and test it somewhere else."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

from xlab.channels.hybrid import Scenario
from xlab.channels.noise import noise_variance
from xlab.checks import InputError
from xlab.evaluation.estimation_sweep import Point, Sweep
from xlab.models.catalogue import BOUND, COMPRESSED_COLOUR, ESTIMATORS
from xlab.plotting.curves import level, nmse_axis, styles
from xlab.plotting.figure import Figure, axis, line, plot, signed
from xlab.ui.controls import Choice, Span
from xlab.ui.page import Changes, Download, Frame, Page, Panel, Settings, View
from xlab.ui.pages import common
from xlab.ui.pages.estimation import VALUES
from xlab.ui.pages.trainer import CHECK_DRAWS, Lesson, Trainer

TEST_DRAWS = 200
YOURS = "your network"
REFERENCES = styles({name: name for name in ("ls", "xlcnet", BOUND)})
CONTROLS = [
    Choice(
        "network",
        "Network",
        "polarnet",
        {name: ESTIMATORS[name].title for name in ("polarnet", "xlcnet", "vmrdn")},
    ),
    common.PATHS,
    common.FAR_PATHS,
    common.DISTANCE,
    Span("snr_range", "SNR range in training (dB)", (0, 20), VALUES["snr_db"]),
    Choice(
        "seconds",
        "Training time (s)",
        30,
        {time: str(time) for time in (10, 30, 60, 180, 600)},
        slide=True,
    ),
    *(
        replace(control, key=f"test_{control.key}", label=f"Test: {control.label}")
        for control in (common.PATHS, common.FAR_PATHS, common.DISTANCE)
    ),
    common.POOLED,
]
PRESETS: dict[str, Changes] = {
    "Train far, test near": {"far_paths": 6, "test_distance": (10, 20)},
    "Train hybrid, test near": {"far_paths": 1, "test_distance": (10, 20)},
    "Train at one SNR": {"snr_range": (10, 10)},
    "XLCNet from scratch": {"network": "xlcnet", "seconds": 60},
}


def lesson(s: Settings) -> Lesson:
    return Lesson(
        s.network,
        Scenario(256, s.paths, s.far_paths, distance=s.distance),
        s.snr_range,
        s.seconds,
        s.seed,
    )


@lru_cache(2)
def _references(point: Point, seed: int) -> Sweep:
    return Sweep(list(REFERENCES), point, "snr_db", [point.snr_db], CHECK_DRAWS, seed)


class Training:
    """The panels, around one `Trainer`."""

    def __init__(self) -> None:
        self.trainer = Trainer()
        self._test = lru_cache(2)(self._new_test)

    def status(self, s: Settings) -> str:
        trainer = self.trainer
        if trainer.lesson is None:
            return "Press Start."
        state = "Training" if trainer.running else "Finished" if trainer.finished else "Paused"
        other = " The controls have changed since: Start begins a new run." * (
            trainer.lesson != lesson(s)
        )
        return f"{state}: {trainer.steps} steps in {trainer.seconds:.1f} s.{other}"

    def shown(self, s: Settings) -> Lesson:
        """The run that the plots belong to. A moved slider never throws a trained network away."""
        return self.trainer.lesson or lesson(s)

    def live(self, figure: Any) -> Iterator[Frame]:
        """Frames for as long as training goes on."""
        yield figure
        while self.trainer.running:
            self.trainer.advance()
            yield figure

    def learning(self, s: Settings) -> Iterator[Frame]:
        def references() -> Sweep:
            return _references(self.shown(s).check, self.shown(s).seed)

        def figure() -> Figure:
            shown, history = self.shown(s), list(self.trainer.history)
            ends, snr_db = (0, shown.seconds), shown.check.snr_db
            traces = [
                level(
                    row.title + ", shipped" * bool(row.trained),
                    ends,
                    references().interval(name, s.pooled)[0, 0],
                    row.colour,
                )
                for name, row in REFERENCES.items()
            ]
            scores = [entry.nmse_db[s.pooled] for entry in history]
            traces.append(
                line(
                    YOURS, [entry.seconds for entry in history], scores, COMPRESSED_COLOUR, width=3
                )
            )
            now = f" Now {signed(scores[-1])} dB" if scores else " Scored"
            note = (
                f"{self.status(s)}{now} on {CHECK_DRAWS} channels that it never trains on, at "
                f"{snr_db:g} dB."
            )
            return plot(
                traces,
                axis("training time (s)", ends),
                nmse_axis(s.pooled, (-snr_db - 24, 3 - snr_db)),
                note,
            )

        yield figure
        references().finish()
        yield from self.live(figure)

    def loss(self, s: Settings) -> Iterator[Frame]:
        def figure() -> Figure:
            history = self.trainer.history[1:]
            curve = line(
                "loss", [e.seconds for e in history], [e.loss for e in history], COMPRESSED_COLOUR
            )
            name = "log(MSE/σ²)" if self.shown(s).network == "polarnet" else "MSE·(1 + 1/σ²)"
            return plot([curve], axis("training time (s)", (0, self.shown(s).seconds)), axis(name))

        return self.live(figure)

    def estimate(self, s: Settings) -> Iterator[Frame]:
        def figure() -> Figure:
            shown, model = self.shown(s), self.trainer.model
            _, true, y = common.one_channel(shown.scenario, shown.check.snr_db, shown.seed)
            estimates = {"LS": (ESTIMATORS["ls"].colour, y)}
            if model:
                estimates[YOURS] = COMPRESSED_COLOUR, model(y, noise_variance(shown.check.snr_db))
            return common.over_beams(true, estimates)

        return self.live(figure)

    def _new_test(self, model: Any, scenario: Scenario, seed: int) -> Sweep:
        methods = {name: name for name in REFERENCES} | ({YOURS: model} if model else {})
        return Sweep(methods, Point(scenario, 0), "snr_db", VALUES["snr_db"], TEST_DRAWS, seed)

    def test(self, s: Settings) -> Iterator[Frame]:
        self.trainer.pause()
        scenario = Scenario(256, s.test_paths, s.test_far_paths, distance=s.test_distance)
        sweep, shown = self._test(self.trainer.model, scenario, s.seed), self.shown(s)
        yours = replace(
            ESTIMATORS[shown.network], label=YOURS, colour=COMPRESSED_COLOUR, ours=False
        )

        def figure() -> Figure:
            result = sweep.figure(s.pooled, (-48, 13), REFERENCES | {YOURS: yours})
            saw = (
                f"L = {shown.scenario.paths}, L0 = {shown.scenario.far_paths}, "
                f"{shown.scenario.distance[0]:g} to {shown.scenario.distance[1]:g} m and "
                f"{shown.snr_db[0]} to {shown.snr_db[1]} dB"
            )
            result.note += (
                f" Yours trained for {self.trainer.seconds:.0f} s, on {saw}."
                if self.trainer.model
                else " Train a network first, to see it here."
            )
            return result

        return common.streamed(sweep, figure)

    def download(self, s: Settings) -> Download:
        if not self.trainer.model:
            raise InputError("There is nothing to download yet: press Start")
        return Download(f"my-{self.trainer.model.name}.safetensors", self.trainer.model.file_bytes)

    def code(self, result: str, s: Settings) -> str:
        shown = self.shown(s)
        scenario = (
            f"paths={shown.scenario.paths}, far_paths={shown.scenario.far_paths}, "
            f"distance={shown.scenario.distance}"
        )
        test = f"paths={s.test_paths}, far_paths={s.test_far_paths}, distance={s.test_distance}"
        return (
            "# The budget is a time, so a faster machine gets further.\n"
            f"scenario = dict({scenario})\n"
            f'model = xlab.train("{shown.network}", {shown.seconds}, snr_db={shown.snr_db}, '
            f"seed={shown.seed}, **scenario)\n"
            f"methods = {[*REFERENCES]} + [model]\n"
        ) + result.format(test=test, seed=s.seed, snr=shown.check.snr_db, pooled=s.pooled)


def page() -> Page:
    state = Training()
    check = partial(
        state.code,
        f"sweep = xlab.sweep(methods, snr_db={{snr}}, count={CHECK_DRAWS}, seed={{seed}}, "
        f"**scenario)\nresult = sweep.nmse_db(pooled={{pooled}})",
    )
    test = partial(
        state.code,
        f"sweep = xlab.sweep(methods, values=range(-10, 31, 5), count={TEST_DRAWS}, "
        f"seed={{seed}}, {{test}})\nresult = sweep.nmse_db(pooled={{pooled}})",
    )
    panels = [
        Panel("learning", "Error while it trains", state.learning, check, streams=True),
        Panel("loss", "Training loss", state.loss, check, streams=True),
        Panel("estimate", "One channel, over beams", state.estimate, check, streams=True),
        Panel("test", "Your network on other channels", state.test, test, streams=True),
    ]
    views = [
        View(
            "train",
            "Train",
            " / ".join(["learning learning learning"] * 4 + ["estimate estimate loss"] * 3),
            "network paths far_paths distance snr_range seconds pooled",
        ),
        View("test", "Test", "test", "test_paths test_far_paths test_distance pooled"),
    ]

    def start(s: Settings) -> Changes:
        state.trainer.start(lesson(s))
        return {"view": "train"}

    def couple(s: Settings, changes: Changes) -> Changes:
        return common.keep_far_within(s, changes) | common.keep_far_within(s, changes, "test_")

    buttons = {
        "Start": start,
        "Pause": lambda s: state.trainer.pause(),
        "Reset": lambda s: state.trainer.reset(),
        "Download": state.download,
    }
    return Page(
        "training",
        CONTROLS,
        panels,
        views,
        PRESETS,
        couple=couple,
        buttons=buttons,
        leave=state.trainer.pause,
    )
