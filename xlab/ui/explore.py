"""Opening a page by name."""

from importlib import import_module
from typing import Any

from xlab import checks
from xlab.ui.explorer import Explorer

PAGES = ("near_far", "estimation", "compression", "training", "identification", "your_data")


def explore(page: str, *methods: Any, **settings: Any) -> Explorer:
    """The explorer of that name, to show in a notebook. Keywords set its controls.

    The estimation explorer also takes estimators of your own, of any kind that `sweep` takes.
    """
    module = import_module(f"xlab.ui.pages.{checks.choice('page', page, PAGES)}")
    return Explorer(module.page(*methods), **settings)
