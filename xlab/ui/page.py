"""A page as plain data and functions: settings in, figures out. No widget is needed to run one."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any
from urllib.parse import parse_qsl, urlencode

from xlab import checks
from xlab.checks import InputError
from xlab.plotting.figure import Figure
from xlab.ui.controls import Choice, Control, Slider

Settings = SimpleNamespace
Changes = dict[str, Any]
Frame = Figure | Callable[[], Figure]
"""A figure, or a way to make it that is used only if the figure is about to be shown."""

LINK_FORMAT = "1"
SEED = Slider("seed", "seed", 0, 0, 2**31)
_NOT_OURS = {"token", "theme", "template", "reset"}


@dataclass(frozen=True)
class Panel:
    """One figure of a page."""

    key: str
    title: str
    compute: Callable[[Settings], Figure | Iterator[Frame]]
    """A generator's frames get better and better; it can be dropped between any two."""
    code: Callable[[Settings], str]
    """Lines of the public API that leave this figure's numbers in `result`."""
    streams: bool = False
    """Only the first frame follows the slider. The rest come once the slider is still."""
    click: Callable[[Settings, Any, Any], Changes] | None = None

    def frames(self, settings: Settings) -> Iterator[Frame]:
        """The frames; a failure becomes a sentence in place of the figure."""
        try:
            result = self.compute(settings)
            yield from [result] if isinstance(result, Figure) else result
        except Exception as error:  # shown on the page, where a traceback would be lost
            yield failure(error)


def reason(error: Exception) -> str:
    """An exception as a sentence for the page."""
    if isinstance(error, InputError):
        return f"{error}."
    return f"Something went wrong ({type(error).__name__}: {error})."


def failure(error: Exception) -> Figure:
    """An empty figure that says why it is empty."""
    return Figure(note=reason(error))


def realise(frame: Frame) -> Figure:
    """The figure of a frame."""
    try:
        return frame if isinstance(frame, Figure) else frame()
    except Exception as error:
        return failure(error)


@dataclass(frozen=True)
class View:
    """One tab. Only the tab that is showing does any work."""

    key: str
    title: str
    grid: str
    """Panel keys, laid out in rows that "/" separates. The first is the main plot."""
    controls: str
    """The keys of the controls that matter here."""

    @property
    def panels(self) -> list[str]:
        return list(dict.fromkeys(self.grid.replace("/", " ").split()))


@dataclass(frozen=True)
class Download:
    """A file for the browser to save."""

    name: str
    content: bytes


@dataclass
class Page:
    """Everything that is particular to one explorer."""

    name: str
    controls: Sequence[Control]
    panels: Sequence[Panel]
    views: Sequence[View]
    presets: Mapping[str, Changes] = field(default_factory=dict)
    hidden: Sequence[Control] = ()
    """Settings with no widget, which clicks and other controls change."""
    couple: Callable[[Settings, Changes], Changes] = lambda settings, changes: {}
    """The further changes that some changes force."""
    buttons: Mapping[str, Callable[[Settings], Download | Changes | None]] = field(
        default_factory=dict
    )
    uploads: Mapping[str, Callable[[str, bytes], None]] = field(default_factory=dict)
    leave: Callable[[], None] = lambda: None
    """Called when the page is closed."""

    def __post_init__(self) -> None:
        tabs = Choice("view", "view", self.views[0].key, {v.key: v.title for v in self.views})
        self.by_key = {c.key: c for c in (tabs, *self.controls, *self.hidden, SEED)}

    def settings(self, start: Settings | None = None, /, **changes: Any) -> Settings:
        """`start`, or the defaults, with some checked changes and those that they force."""
        values = vars(start) if start else {key: c.default for key, c in self.by_key.items()}
        for key, value in changes.items():
            changes[key] = self.by_key[checks.choice("setting", key, self.by_key)].check(value)
        settings = Settings(**values | changes)
        return Settings(**vars(settings) | self.couple(settings, changes))

    def view(self, settings: Settings) -> View:
        return next(view for view in self.views if view.key == settings.view)

    def panel(self, key: str) -> Panel:
        return {panel.key: panel for panel in self.panels}[key]

    def figure(self, key: str, **changes: Any) -> Figure:
        """A panel's finished figure."""
        *_, last = self.panel(key).frames(self.settings(**changes))
        return realise(last)

    def code(self, key: str, settings: Settings) -> str:
        """A whole program that computes a panel's numbers."""
        body = self.panel(key).code(settings)
        return "import numpy as np\n" * ("np." in body) + f"import xlab\n\n{body}"

    def link(self, settings: Settings) -> str:
        """The query that holds every setting."""
        values = {key: self.by_key[key].write(value) for key, value in vars(settings).items()}
        return urlencode({"v": LINK_FORMAT, **values}, safe=",")

    def follow(self, query: str, start: Settings | None = None) -> tuple[Settings, list[str]]:
        """The settings in a link's query, and a notice for each part that cannot be used."""
        changes, notices = {}, []
        for key, text in parse_qsl(query.lstrip("?"), keep_blank_values=True):
            try:
                if key == "v":
                    checks.choice("its format", text, [LINK_FORMAT])
                elif key not in _NOT_OURS:
                    control = self.by_key[checks.choice("a setting", key, self.by_key)]
                    changes[key] = control.read(text)
            except InputError as error:
                notices.append(f"In the link, {error}. The default is used.")
        settings = self.settings(start, **changes)
        for key, value in changes.items():
            if getattr(settings, key) != value:
                notices.append(f"In the link, {key} does not fit the other settings, so it moved.")
        return settings, notices
