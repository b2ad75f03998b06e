"""The kinds of control. Each checks a value, puts it in a link, and makes its widget."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import ipywidgets as widgets

from xlab import checks
from xlab.checks import InputError


@dataclass(frozen=True)
class Control:
    """One setting of a page."""

    key: str
    label: str
    """Symbol, meaning and unit."""
    default: Any

    def check(self, value: Any) -> Any:
        """The value in its usual form; InputError if this control cannot take it."""
        raise NotImplementedError

    def ends(self) -> list[Any]:
        """The extreme values."""
        raise NotImplementedError

    def widget(self) -> Any:
        """A widget at the default value."""
        raise NotImplementedError

    def write(self, value: Any) -> str:
        """The value as it stands in a link."""
        return ",".join(map(str, value)) if isinstance(value, tuple) else str(value).lower()

    def read(self, text: str) -> Any:
        """The inverse of `write`."""
        return self.check(_number(text))


def _number(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


@dataclass(frozen=True)
class Slider(Control):
    """A whole number."""

    low: int
    high: int

    def check(self, value: Any) -> Any:
        return checks.integer(self.key, value, self.low, self.high)

    def ends(self) -> list[Any]:
        return [self.low, self.high]

    def widget(self) -> Any:
        return widgets.IntSlider(self.default, self.low, self.high, description=self.label)


@dataclass(frozen=True)
class Measure(Control):
    """A number that a page keeps for itself, to four digits. It has no widget."""

    low: float
    high: float

    def check(self, value: Any) -> Any:
        return float(f"{checks.number(self.key, value, self.low, self.high):.4g}")


@dataclass(frozen=True)
class Stops(Control):
    """A number that snaps to the nearest of some round values.

    A FloatSlider would not do: the browser rounds its first value and sends that back, as if the
    user had moved it, which overwrites what a link has just set.
    """

    stops: Sequence[float]

    def check(self, value: Any) -> Any:
        value = checks.number(self.key, value, self.stops[0], self.stops[-1])
        return min(self.stops, key=lambda stop: abs(stop - value))

    def ends(self) -> list[Any]:
        return [self.stops[0], self.stops[-1]]

    def widget(self) -> Any:
        options = [(f"{stop:g}".replace("-", "−"), stop) for stop in self.stops]
        return widgets.SelectionSlider(options=options, value=self.default, description=self.label)


@dataclass(frozen=True)
class Choice(Control):
    """One of some values, in a drop-down list or on a slider."""

    options: Mapping[Any, str]
    slide: bool = False

    def check(self, value: Any) -> Any:
        return self.read(self.write(value))

    def read(self, text: str) -> Any:
        known = {_number(self.write(option)): option for option in self.options}
        if _number(text.lower()) not in known:
            allowed = ", ".join(map(self.write, self.options))
            raise InputError(f"{self.key} must be one of {allowed}; got {checks.brief(text)}")
        return known[_number(text.lower())]

    def ends(self) -> list[Any]:
        values = list(self.options)
        return [values[0], values[-1]] if self.slide else values

    def widget(self) -> Any:
        kind = widgets.SelectionSlider if self.slide else widgets.Dropdown
        options = [(label, value) for value, label in self.options.items()]
        return kind(options=options, value=self.default, description=self.label)


@dataclass(frozen=True)
class Switch(Choice):
    """On or off."""

    options: Mapping[Any, str] = field(default_factory=lambda: {False: "off", True: "on"})

    def widget(self) -> Any:
        return widgets.Checkbox(self.default, description=self.label, indent=False)


@dataclass(frozen=True)
class Span(Control):
    """A range, whose ends are two of `stops`."""

    stops: Sequence[int]

    def check(self, value: Any) -> Any:
        if len(value) != 2 or any(end not in self.stops for end in value) or value[0] > value[1]:
            allowed, got = ", ".join(map(str, self.stops)), checks.brief(value)
            raise InputError(f"{self.key} must be two of {allowed}, in order; got {got}")
        return int(value[0]), int(value[1])

    def read(self, text: str) -> Any:
        return self.check([_number(end) for end in text.split(",")])

    def ends(self) -> list[Any]:
        low, high = self.stops[0], self.stops[-1]
        return [(low, low), (low, high), (high, high)]

    def widget(self) -> Any:
        options = [(str(stop).replace("-", "−"), stop) for stop in self.stops]
        return widgets.SelectionRangeSlider(
            options=options, value=self.default, description=self.label
        )


class _Ticks(widgets.ValueWidget, widgets.VBox):
    """A checkbox for each option; `value` holds those that are ticked."""

    value: tuple[str, ...]

    def __init__(self, options: Mapping[str, str], value: tuple[str, ...]) -> None:
        self.boxes = {
            key: widgets.Checkbox(key in value, description=label, indent=False)
            for key, label in options.items()
        }
        super().__init__(list(self.boxes.values()), value=value)
        self.add_class("xlab-ticks")
        self.observe(self._show, "value")
        for key, box in self.boxes.items():
            box.observe(lambda change, key=key: self._tick(key, change.new), "value")

    def _tick(self, key: str, ticked: bool) -> None:
        self.value = tuple(k for k in self.boxes if (ticked if k == key else k in self.value))

    def _show(self, change: Any) -> None:
        for key, box in self.boxes.items():
            box.value = key in change.new


@dataclass(frozen=True)
class Several(Control):
    """Any of some options."""

    options: Mapping[str, str]

    def check(self, value: Any) -> Any:
        chosen = [checks.choice(self.key, item, self.options) for item in value]
        return tuple(option for option in self.options if option in chosen)

    def write(self, value: Any) -> str:
        return ",".join(value)

    def read(self, text: str) -> Any:
        return self.check(text.split(",") if text else [])

    def ends(self) -> list[Any]:
        return [(), tuple(self.options)]

    def widget(self) -> Any:
        return _Ticks(self.options, self.default)


@dataclass(frozen=True)
class Words(Control):
    """Text that a user types."""

    hint: str

    def check(self, value: Any) -> Any:
        return str(value).strip()[:200]

    def write(self, value: Any) -> str:
        return str(value)

    def read(self, text: str) -> Any:
        return self.check(text)

    def ends(self) -> list[Any]:
        return [""]

    def widget(self) -> Any:
        text = {"description": self.label, "placeholder": self.hint}
        return widgets.Text(self.default, continuous_update=False, **text)
