"""Calling any torch module as an estimator.

One convention serves every module, xlab's and a user's: `forward` gets y, a complex64 tensor of
channels × antennas, and the float `noise_var` if it takes one. It returns ĥ, in y's shape.
"""

import inspect
import sys
import threading
from typing import Any

from xlab.checks import Array

_MODES = threading.RLock()
"""A user's module is put in eval mode and back, which two threads must not interleave."""


def is_module(method: Any) -> bool:
    return isinstance(method, getattr(sys.modules.get("torch.nn"), "Module", ()))


def forward(module: Any, y: Any, noise_var: Any) -> Any:
    """Run a module on a tensor, with the noise variance if it takes one."""
    parameters = inspect.signature(module.forward).parameters
    if "noise_var" in parameters:
        return module(y, noise_var=noise_var)
    kinds = [p.kind for p in parameters.values() if p.default is p.empty]
    needed = sum(kind < inspect.Parameter.VAR_POSITIONAL for kind in kinds)
    takes_two = needed > 1 or inspect.Parameter.VAR_POSITIONAL in kinds
    return module(y, noise_var) if takes_two else module(y)


def call_module(module: Any, y: Array, noise_var: float) -> Any:
    """Run a module on an array, on its own device and in eval mode, and leave it as it was."""
    import torch

    device = next(module.parameters(), torch.zeros(())).device
    with _MODES, torch.no_grad():
        modes = [(layer, layer.training) for layer in module.modules()]
        try:
            return forward(module.eval(), torch.from_numpy(y).to(device, torch.cfloat), noise_var)
        finally:
            for layer, training in modes:
                layer.training = training
