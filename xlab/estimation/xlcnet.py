"""XLCNet (section III-B of its paper): a CNN that extracts the noise from the LS estimate."""

from typing import Any

import torch
from torch import Tensor, nn

COLUMNS = 16


def to_image(channels: Tensor) -> Tensor:
    """Complex channels × M as channels × 2 × rows × 16, row by row, the last row zero-padded."""
    padded = nn.functional.pad(channels, (0, -channels.shape[-1] % COLUMNS))
    return torch.view_as_real(padded.reshape(len(channels), -1, COLUMNS)).permute(0, 3, 1, 2)


class ImageDenoiser(nn.Module):
    """ĥ = y − noise(y), where `body` finds the noise in the image of y.

    The paper trains one network for each SNR. Here y comes in units of σ and the body sees it at
    unit power, so one network serves every SNR and every scale.
    """

    body: nn.Module

    def forward(self, y: Tensor) -> Tensor:
        power = torch.view_as_real(y).square().mean((1, 2))[:, None] * 2
        noise = self.body(to_image(y * (power + 1e-12).rsqrt())).float()
        pairs = noise.permute(0, 2, 3, 1).reshape(len(y), -1, 2)[:, : y.shape[1]]
        return y - torch.view_as_complex(pairs.contiguous())


class XLCNet(ImageDenoiser):
    """Eight blocks of 64 3×3 kernels → ReLU → BN, then two linear 3×3 kernels."""

    def __init__(self) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for inputs in [2] + [64] * 7:
            layers += [nn.Conv2d(inputs, 64, 3, padding=1), nn.ReLU(True)]
            layers += [nn.BatchNorm2d(64, momentum=0.02)]
        self.body = nn.Sequential(*layers, nn.Conv2d(64, 2, 3, padding=1))

    @torch.no_grad()
    def balance(self) -> None:
        """Rescale the weights, with no change of output, so that one threshold is fair to them all.

        BN makes a kernel's scale arbitrary. As trained, the small first and last layers hold the
        smallest weights, and equation 11 would take nearly all of them. A feature map that never
        fires is switched off: if pruning woke it, BN would amplify it some hundred times.
        """
        layers: Any = self.body
        convs, norms = layers[::3], layers[2::3]
        for conv, norm in zip(convs, norms, strict=False):
            dead = norm.running_var < 1e-3 * norm.running_var.median()
            conv.weight[dead], conv.bias[dead], norm.running_var[dead] = 0, 0, 1
        for norm, conv in zip(norms, convs[1:], strict=True):
            gain = norm.weight.abs().clamp(min=1e-3)
            conv.weight *= gain[:, None, None]
            norm.weight /= gain
            norm.bias /= gain
        target = 3 * torch.stack([conv.weight.std() for conv in convs[1:-1]]).mean()
        first, last = target / convs[0].weight.std(), target / convs[-1].weight.std()
        for values in (convs[0].weight, convs[0].bias, norms[0].running_mean):
            values *= first
        norms[0].running_var.add_(norms[0].eps).mul_(first**2).sub_(norms[0].eps)
        convs[-1].weight *= last
        norms[-1].weight /= last
        norms[-1].bias /= last
