"""Helping torch's ONNX exporter through code on complex tensors, which ONNX does not have."""

from typing import Any
from unittest import mock

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

LINEAR = {"__getitem__", "cat", "stack", "pad", "flip", "roll", "sum", "mean", "contiguous"}
LINEAR |= {
    "reshape",
    "view",
    "flatten",
    "unflatten",
    "squeeze",
    "unsqueeze",
    "transpose",
    "permute",
}
"""Operations f with f(x + jy) = f(x) + j·f(y)."""
PRODUCTS = {"linear", "conv1d", "conv2d", "matmul"}
"""Operations on an input, a weight and perhaps a bias."""


class _InRealParts(TorchFunctionMode):
    """Within this, those operations run on a complex tensor's two parts."""

    def __torch_function__(self, function: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        name, kwargs = function.__name__, kwargs or {}
        if name in ("mul", "__mul__", "__rmul__") and isinstance(args[-1], complex):  # as in 1j * x
            x, factor = args
            x, y = (x.real, x.imag) if x.is_complex() else (x, torch.zeros_like(x))
            a, b = factor.real, factor.imag
            return torch.complex(x * a - y * b, x * b + y * a)
        if name not in LINEAR | PRODUCTS or not args:
            return function(*args, **kwargs)
        first, *rest = args
        several = isinstance(first, list | tuple)
        if not all(tensor.is_complex() for tensor in (first if several else [first])):
            return function(*args, **kwargs)
        x, y = ([part(t) for t in first] if several else part(first) for part in _PARTS)
        if name in LINEAR:
            return torch.complex(function(x, *rest, **kwargs), function(y, *rest, **kwargs))
        # (x + jy)·(a + jb) = xa − yb + j·(xb + ya), and each part gets its bias once.
        a, b = ([part(v) if torch.is_tensor(v) else v for v in rest] for part in _PARTS)
        unbiased_a, unbiased_b = ([None if i == 1 else v for i, v in enumerate(w)] for w in (a, b))
        return torch.complex(
            function(x, *a, **kwargs) - function(y, *unbiased_b, **kwargs),
            function(x, *b, **kwargs) + function(y, *unbiased_a, **kwargs),
        )


_PARTS = torch.real, torch.imag


class Traceable(nn.Module):
    """Runs a module in real parts, with `y.shape[0]` for `len(y)`, which fixes the batch size."""

    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.module = module

    def forward(self, *inputs: Tensor) -> Tensor:
        def length(value: Any, plain: Any = len) -> Any:
            return value.shape[0] if isinstance(value, Tensor) else plain(value)

        with _InRealParts(), mock.patch("builtins.len", length):
            return self.module(*inputs)
