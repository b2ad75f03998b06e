"""V-MRDN, the paper's deep baseline, reconstructed: the paper does not give its structure.

MRDN chains residual dense blocks with a CBAM attention block. This one has XLCNet's input and
output, about its number of weights, and its training.
"""

import torch
from torch import Tensor, nn

from xlab.estimation.xlcnet import ImageDenoiser

WIDTH, GROWTH, DEPTH, BLOCKS = 48, 32, 3, 3


class ResidualDenseBlock(nn.Module):
    """Each conv-ReLU layer sees all earlier maps; a 1×1 kernel fuses them onto a skip."""

    def __init__(self) -> None:
        super().__init__()
        widths = [WIDTH + layer * GROWTH for layer in range(DEPTH + 1)]
        self.layers = nn.ModuleList(nn.Conv2d(width, GROWTH, 3, padding=1) for width in widths[:-1])
        self.fuse = nn.Conv2d(widths[-1], WIDTH, 1)

    def forward(self, maps: Tensor) -> Tensor:
        dense = maps
        for layer in self.layers:
            dense = torch.cat([dense, layer(dense).relu_()], 1)
        return maps + self.fuse(dense)


class Attention(nn.Module):
    """CBAM: weigh the maps, then the pixels, each from their mean and their maximum."""

    def __init__(self) -> None:
        super().__init__()
        self.maps = nn.Sequential(nn.Conv2d(WIDTH, 12, 1), nn.ReLU(), nn.Conv2d(12, WIDTH, 1))
        self.pixels = nn.Conv2d(2, 1, 7, padding=3, bias=False)

    def forward(self, maps: Tensor) -> Tensor:
        score = self.maps(maps.mean((2, 3), True)) + self.maps(maps.amax((2, 3), True))
        weighed = maps * score.sigmoid()
        summary = torch.cat([weighed.mean(1, True), weighed.amax(1, True)], 1)
        return maps + weighed * self.pixels(summary).sigmoid()


class VMRDN(ImageDenoiser):
    """Three residual dense blocks and attention, between two 3×3 convolutions."""

    def __init__(self) -> None:
        super().__init__()
        self.body = nn.Sequential(
            nn.Conv2d(2, WIDTH, 3, padding=1),
            *(ResidualDenseBlock() for _ in range(BLOCKS)),
            Attention(),
            nn.Conv2d(WIDTH, WIDTH, 3, padding=1),
            nn.ReLU(True),
            nn.Conv2d(WIDTH, 2, 3, padding=1),
        )
