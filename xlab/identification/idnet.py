"""EMEV-IdNet and CSI-IdNet (Table I of the EMEV paper).

The table leaves out batch normalisation. Two numbers a feature map after every convolution give
exactly the paper's parameter counts; they are the statistics, as the next layer can do the scaling.
"""

import numpy as np
import torch
from torch import Tensor, nn

from xlab.checks import Array
from xlab.identification.eigen import eigen, real_parts


def _branch(inputs: int, dimensions: int) -> nn.Sequential:
    conv, norm = (nn.Conv3d, nn.BatchNorm3d) if dimensions == 3 else (nn.Conv2d, nn.BatchNorm2d)
    layers: list[nn.Module] = []
    for before, after in ((inputs, 16), (16, 32), (32, 16)):
        layers += [conv(before, after, 3, padding=1), nn.LeakyReLU(0.3, True)]
        layers += [norm(after, affine=False)]
    return nn.Sequential(*layers)


def _head(inputs: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(inputs, 128), nn.ReLU(), nn.Linear(128, 32), nn.ReLU(), nn.Linear(32, 5)
    )


def _through(branch: nn.Module, maps: Tensor) -> Tensor:
    """Run a branch on maps whose channels come last, and flatten them."""
    return branch(maps.movedim(-1, 1)).movedim(1, -1).flatten(1)


class EmevIdNet(nn.Module):
    """3-D convolutions on U and 2-D ones on S, joined by three dense layers."""

    def __init__(self) -> None:
        super().__init__()
        self.u, self.s, self.head = _branch(2, 3), _branch(1, 2), _head(13 * 4 * 5 * 16)

    @staticmethod
    def features(csi: Array) -> Array:
        """samples × 13 × 4 × 9: a row of U as four (real, imaginary) pairs, then S."""
        u, s = eigen(csi)
        return np.concatenate([real_parts(u).reshape(*s.shape, -1), s[..., None]], -1)

    def forward(self, features: Tensor) -> Tensor:
        u, s = features[..., :8].unflatten(-1, (4, 2)), features[..., 8:]
        both = [_through(self.u, u.contiguous()), _through(self.s, s.contiguous())]
        return self.head(torch.cat(both, 1))


class CsiIdNet(nn.Module):
    """EMEV-IdNet's U branch on the whole CSI."""

    def __init__(self) -> None:
        super().__init__()
        self.h, self.head = _branch(2, 3), _head(13 * 4 * 64 * 16)

    @staticmethod
    def features(csi: Array) -> Array:
        """samples × 13 × 4 × 64 × 2. The common phase is arbitrary, so it is taken out."""
        phase = np.angle(csi[:, :, :, 0].sum((1, 2)))
        return real_parts(csi * np.exp(-1j * phase)[:, None, None, None])

    def forward(self, features: Tensor) -> Tensor:
        return self.head(_through(self.h, features))
