"""Global magnitude pruning (equation 11 of the XLCNet paper)."""

from collections.abc import Iterable
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from xlab.checks import Array


def as_real(values: Tensor) -> Tensor:
    """The same memory, with each complex number as two real ones on a further axis."""
    return torch.view_as_real(values) if values.is_complex() else values


def kernels(module: nn.Module) -> dict[str, Tensor]:
    """The convolution and dense-layer weights. Biases and BN are never pruned or quantised."""
    return {name: as_real(value) for name, value in module.named_parameters() if value.ndim > 1}


def flat(tensors: Iterable[Tensor]) -> Array:
    """All their numbers, in one float32 vector."""
    parts = [tensor.detach().flatten().to("cpu", torch.float32) for tensor in tensors]
    return torch.cat([torch.zeros(0), *parts]).numpy()


def flat_kernels(module: nn.Module) -> Array:
    """Θ: every kernel weight, in one vector."""
    return flat(kernels(module).values())


def sparsity(module: nn.Module) -> float:
    """The share of kernel weights that are zero."""
    return float(np.mean(flat_kernels(module) == 0))


def pruned_count(weights: int, kappa: float) -> int:
    """⌊κ·N⌋, where a product such as 0.29·100 does not fall just short."""
    return int(kappa * weights + 1e-6)


def keep_mask(weights: Array, kappa: float) -> Array:
    """False for the ⌊κ·N⌋ weights of smallest magnitude, and for those that are zero already."""
    pruned = pruned_count(weights.size, kappa)
    size = np.abs(weights)
    live = size.compress(size > 0)  # partitioning is slow among many equal values
    more = pruned - (size.size - live.size)
    if more <= 0:
        return np.asarray(size > 0)
    threshold = np.partition(live, more - 1)[more - 1]
    keep = size > threshold
    ties = np.flatnonzero(size == threshold)
    keep[ties[: weights.size - pruned - np.count_nonzero(keep)]] = True
    return np.asarray(keep)


@torch.no_grad()
def keep_masks(module: nn.Module, kappa: float) -> dict[str, Tensor]:
    """`keep_mask` as a tensor of ones and zeros like each kernel."""
    weights = kernels(module)
    keep = torch.from_numpy(keep_mask(flat_kernels(module), kappa))
    masks = keep.split([weight.numel() for weight in weights.values()])
    return {
        name: torch.empty_like(weight).copy_(mask.view(weight.shape))
        for (name, weight), mask in zip(weights.items(), masks, strict=True)
    }


class PrunedFurther(nn.Module):
    """`module` as it would run with a further share of all its weights pruned.

    A loss on this teaches the module to lean least on its smallest weights, so that it can later
    be pruned further with no more training.
    """

    def __init__(self, module: nn.Module, share: float) -> None:
        super().__init__()
        self.module = module
        self.masks = keep_masks(module, sparsity(module) + share)

    def forward(self, *inputs: Tensor | float) -> Tensor:
        weights = {name: w * self.masks[name] for name, w in kernels(self.module).items()}
        return torch.func.functional_call(self.module, weights, inputs)


class GradualPruning:
    """A training constraint that takes `module` to sparsity κ, and holds the mask from then on.

    Sparsity follows a cubic over the first `ramp` of training (Zhu and Gupta, 2017): most weights
    go early, while the rest can still make up for them.
    """

    def __init__(self, module: nn.Module, kappa: float, ramp: float = 0.5) -> None:
        self.module, self.kappa, self.ramp = module, kappa, ramp
        self.start = sparsity(module)
        self.reached = -1.0
        self.masks: dict[str, Tensor] = {}
        for name in kernels(module):
            if (weight := module.get_parameter(name)).requires_grad:
                weight.register_hook(partial(self._masked, name))

    def _masked(self, name: str, gradient: Tensor) -> Tensor:
        gradient = gradient.resolve_conj().clone()
        as_real(gradient).mul_(self.masks[name])
        return gradient

    def __call__(self, progress: float) -> None:
        self._hold()
        share = min(1.0, int(progress / self.ramp * 100) / 100)
        if share > self.reached:
            self.reached = share
            kappa = self.kappa - (self.kappa - self.start) * (1 - share) ** 3
            self.masks = keep_masks(self.module, kappa)
            self._hold()

    @torch.no_grad()
    def _hold(self) -> None:
        weights = kernels(self.module)
        for name, mask in self.masks.items():
            weights[name].mul_(mask)
