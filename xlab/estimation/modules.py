"""Calling any torch module as an estimator."""

import inspect
import sys
import threading
from collections.abc import Callable
from typing import Any

from xlab.checks import Array

_MODES = threading.RLock()
"""A user's module is put in eval mode and back, which two threads must not interleave."""


def arguments(function: Callable[..., Any]) -> int:
    """How many positional arguments it needs; two if it takes any number."""
    parameters = inspect.signature(function).parameters.values()
    if any(p.kind is p.VAR_POSITIONAL or p.name == "noise_var" for p in parameters):
        return 2
    return sum(p.default is p.empty and p.kind < p.VAR_POSITIONAL for p in parameters)


def is_module(method: Any) -> bool:
    return isinstance(method, getattr(sys.modules.get("torch.nn"), "Module", ()))


def call_module(module: Any, y: Array, noise_var: float) -> Any:
    import torch

    device = next(module.parameters(), torch.zeros(())).device
    inputs = (torch.from_numpy(y).to(device), noise_var)[: arguments(module.forward)]
    with _MODES, torch.no_grad():
        modes = [(layer, layer.training) for layer in module.modules()]
        try:
            return module.eval()(*inputs)
        finally:
            for layer, training in modes:
                layer.training = training
