"""The training page's run: started, paused and reset by buttons, and stepped by the scheduler.

It has no thread of its own, so it stops as soon as nobody asks for its next frame.
"""

import os
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from xlab.channels.hybrid import Scenario
from xlab.checks import InputError
from xlab.evaluation.estimation_sweep import Point, Sweep

CHECK_DRAWS = 48


@dataclass(frozen=True)
class Lesson:
    """What a student chose to train."""

    network: str
    scenario: Scenario
    snr_db: tuple[int, int]
    seconds: int
    seed: int

    @property
    def check(self) -> Point:
        """Where progress is scored: the middle of the SNR range."""
        return Point(self.scenario, sum(self.snr_db) / 2)


@dataclass(frozen=True)
class Entry:
    """One point of the learning curves."""

    seconds: float
    loss: float
    nmse_db: dict[bool, float]
    """Pooled, and not."""


def take_seat() -> FileLock | None:
    """One of the server's places to train, if it limits them. A dead kernel's place comes free."""
    if "XLAB_TRAINERS" not in os.environ:
        return None
    seats = int(os.environ["XLAB_TRAINERS"])
    for seat in range(seats):
        lock = FileLock(Path(os.environ["XLAB_LOCKS"]) / f"seat-{seat}", thread_local=False)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            continue
        return lock
    raise InputError(
        f"This server lets {seats} at a time train, and no place is free. Try again soon"
    )


class Trainer:
    """Buttons call `start`, `pause` and `reset`; a worker thread calls `advance`."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._seat: FileLock | None = None
        self.running = False
        self.reset()

    def reset(self) -> None:
        """Forget the run."""
        with self._lock:
            self.pause()
            self.lesson: Lesson | None = None
            self.history: list[Entry] = []
            self.model: Any = None
            self._run: Any = None
            self._losses: list[float] = []
            self.steps, self.seconds, self.finished = 0, 0.0, False

    def start(self, lesson: Lesson) -> None:
        """Go on with this lesson, or begin it afresh if it is new or finished."""
        if lesson != self.lesson or self.finished:
            self.reset()
        if not self.running:
            self._seat, self.lesson, self.running = take_seat(), lesson, True

    def pause(self) -> None:
        """Stop, and give the place to another student."""
        self.running, seat, self._seat = False, self._seat, None
        if seat:
            seat.release()

    def advance(self) -> None:
        """One training step, and now and then a score."""
        from xlab.recipes.run import Run
        from xlab.recipes.tuning import scenario_recipe

        with self._lock:
            if not (self.running and (lesson := self.lesson)):
                return
            try:
                if self._run is None:
                    self._run = Run(
                        scenario_recipe(
                            lesson.network,
                            lesson.seconds,
                            lesson.scenario,
                            lesson.snr_db,
                            lesson.seed,
                        )
                    )
                    self._steps = self._run.steps()
                step = next(self._steps)
            except Exception:
                self.reset()
                raise
            self._losses.append(step.loss)
            self.steps, self.seconds, self.finished = step.number, step.seconds, step.progress >= 1
            due = not self.history or step.seconds > self.history[-1].seconds + max(
                0.3, step.seconds / 40
            )
            if due or self.finished:
                self._score(lesson)
            if self.finished:
                self.pause()

    def _score(self, lesson: Lesson) -> None:
        self.model = self._run.model()
        sweep = Sweep(
            {0: self.model}, lesson.check, "snr_db", [lesson.check.snr_db], CHECK_DRAWS, lesson.seed
        ).finish()
        scores = {pooled: float(sweep.interval(0, pooled)[0, 0]) for pooled in (False, True)}
        self.history.append(Entry(self.seconds, sum(self._losses) / len(self._losses), scores))
        self._losses.clear()
