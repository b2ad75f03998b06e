"""The view over any `Page`: controls beside a board, with links, export and the projector.

Workers only compute. Everything here runs on the kernel's event loop.
"""

import asyncio
import os
import secrets
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import ipywidgets as widgets

from xlab import checks
from xlab.plotting.figure import Figure
from xlab.ui.board import Board
from xlab.ui.page import Changes, Download, Page, Panel, Settings, reason
from xlab.ui.scheduler import Scheduler

UPLOAD_LIMIT = 64 * 2**20
SILENCE = 75
"""Seconds without a heartbeat after which a page counts as closed. Background tabs beat each 60."""


class Explorer(widgets.HBox):
    """A page in a notebook. `set` moves its controls from code, and `figures` holds the results."""

    def __init__(self, page: Page, **settings: Any) -> None:
        self.page, self.settings = page, page.settings(**settings)
        self.figures: dict[str, Figure] = {}
        self.controls = {control.key: control.widget() for control in page.controls}
        self._board, self._scheduler = Board(), Scheduler(self._publish)
        self._loop: asyncio.AbstractEventLoop | None = None  # known once a browser shows the page
        self._projected: str | None = None
        self._heard, self._syncing, self._upload, self._noticed = 0.0, False, bytearray(), False
        self._extras = self._make_extras()
        self._column = widgets.VBox().add_class("xlab-controls")
        # JupyterLab loses a class that is added while the board's module is still loading.
        super().__init__([self._column, self._board], _dom_classes=["xlab-page"])
        self._show_settings()
        for key, widget in self.controls.items():
            widget.observe(partial(self._moved, key), "value")
        self._board.on_msg(self._receive)
        if os.environ.get("VOILA_PREHEAT") == "True":
            threading.Thread(target=self._warm_up, daemon=True).start()

    def set(self, **changes: Any) -> None:
        """Change some settings, as if their controls were moved."""
        self._apply(self.page.settings(self.settings, **changes))

    def close(self) -> None:
        if self.comm:
            self._leave()
        super().close()

    def _make_extras(self) -> tuple[list[Any], Any]:
        """What stands above the controls, and the buttons below them."""
        actions = {**self.page.buttons, "Draw again": lambda _: {"seed": secrets.randbelow(10**6)}}
        buttons = [widgets.Button(description=label) for label in actions]
        for button, action in zip(buttons, actions.values(), strict=True):
            button.on_click(lambda _, action=action: self._guarded(self._press, action))
        above = []
        if self.page.presets:
            prompt = "Presets…"
            presets = widgets.Dropdown(options=[prompt, *self.page.presets])

            def chosen(change: Any) -> None:
                if change.new != prompt:
                    self._apply(self.page.settings(**self.page.presets[change.new]))
                    presets.value = prompt

            presets.observe(chosen, "value")
            above.append(presets)
        return above, widgets.HBox(buttons).add_class("xlab-buttons")

    def _panels(self) -> list[Panel]:
        keys = self.page.view(self.settings).panels
        return [
            self.page.panel(key) for key in ([self._projected] if self._projected in keys else keys)
        ]

    def _moved(self, key: str, change: Any) -> None:
        if not self._syncing:
            self._guarded(self.set, **{key: change.new})

    def _apply(self, settings: Settings) -> None:
        turned, self.settings = settings.view != self.settings.view, settings
        if turned:
            self._send_layout()
        self._show_settings()
        self._compute()  # last, so that the worker has the interpreter to itself

    def _show_settings(self) -> None:
        self._syncing = True
        for key, widget in self.controls.items():
            if self.page.by_key[key].check(widget.value) != getattr(self.settings, key):
                widget.value = getattr(self.settings, key)
        self._syncing = False
        shown = [self.controls[key] for key in self.page.view(self.settings).controls.split()]
        self._column.children = [*self._extras[0], *shown, self._extras[1]]

    def _compute(self) -> None:
        if self._loop:
            self._send("version", version=self._scheduler.version + 1)
            self._scheduler.submit(self._panels(), self.settings)
            if self._noticed:
                self._notify("")

    def _warm_up(self) -> None:
        """In a preheated kernel, load the first tab's models before a visitor comes."""
        time.sleep(6)  # this kernel replaces one that was just handed out: let that page open
        for panel in [] if self._loop else self._panels():
            for _ in zip(
                range(3 if panel.streams else 100), panel.frames(self.settings), strict=False
            ):
                pass

    def _publish(self, version: int, key: str, figure: Figure, final: bool) -> None:
        message = {"key": key, "version": version, "json": figure.to_json(), "final": final}

        def deliver() -> None:
            self.figures[key] = figure
            self._send("figure", **message)

        if loop := self._loop:
            loop.call_soon_threadsafe(deliver)

    def _send(self, kind: str, *buffers: bytes, **content: Any) -> None:
        self._board.send({"kind": kind, **content}, buffers)

    def _notify(self, text: str) -> None:
        self._noticed = bool(text)
        self._send("notice", text=text)

    def _send_layout(self) -> None:
        panels, view = self._panels(), self.page.view(self.settings)
        rows = view.grid.split("/") if len(panels) > 1 else [panels[0].key]
        self._send(
            "layout",
            views=[(view.key, view.title) for view in self.page.views],
            view=view.key,
            panels=[{"key": p.key, "title": p.title, "clicks": bool(p.click)} for p in panels],
            areas=" ".join(f'"{row}"' for row in rows),
            uploads=list(self.page.uploads),
            limit=UPLOAD_LIMIT,
        )

    def _guarded(self, action: Callable[..., None], /, *args: Any, **keywords: Any) -> None:
        try:
            action(*args, **keywords)
        except Exception as error:  # widgets would swallow it
            self._notify(reason(error))

    def _press(self, action: Callable[[Settings], Download | Changes | None]) -> None:
        result = action(self.settings)
        if isinstance(result, Download):
            self._send("download", result.content, name=result.name)
        else:
            self.set(**result or {})

    def _watch(self) -> None:
        if self._loop and time.monotonic() - self._heard > SILENCE:
            self._leave()
        elif self._loop:
            self._loop.call_later(5, self._watch)

    def _leave(self) -> None:
        self._scheduler.cancel()
        self._loop = None
        self.page.leave()

    def _wake(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._watch()

    def _receive(self, _: Any, message: dict[str, Any], buffers: list[memoryview]) -> None:
        self._heard = time.monotonic()
        self._guarded(self._answer, message, buffers)

    def _answer(self, message: dict[str, Any], buffers: list[memoryview]) -> None:
        key = message.get("key", "")
        match message["kind"]:
            case "hello":
                notices: list[str] = []
                if message["library"]:
                    self._board.send_library()
                if message["query"] and not self._scheduler.version:
                    self.settings, notices = self.page.follow(message["query"], self.settings)
                self._projected = None
                self._wake()
                self._send_layout()
                self._apply(self.settings)
                self._notify(" ".join(notices))
            case "ping":
                self._send("pong")
                if not self._loop:
                    self._wake()
                    self._compute()
            case "bye":
                self._leave()
            case "view":
                self.set(view=key)
            case "project":
                self._projected = key
                self._send_layout()
                self._compute()
            case "click" if click := self.page.panel(key).click:
                self.set(**click(self.settings, message["x"], message["y"]))
            case "csv":
                content = self.figures.get(key, Figure()).to_csv()
                self._send("download", content, name=f"{key}.csv")
            case "code":
                self._send("code", text=self.page.code(key, self.settings))
            case "link":
                token = os.environ.get("XLAB_TOKEN")
                self._send(
                    "link", query=self.page.link(self.settings) + f"&token={token}" * bool(token)
                )
            case "upload":
                self._upload[message["start"] :] = buffers[0]
                checks.integer("an upload's size in bytes", len(self._upload), 0, UPLOAD_LIMIT)
                if message["last"]:
                    content, self._upload = bytes(self._upload), bytearray()
                    self.page.uploads[message["name"]](message["file"], content)
                    self._compute()
