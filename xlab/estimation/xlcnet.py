"""XLCNet (section III-B of its paper): a CNN that extracts the noise from the LS estimate."""

from typing import Any

import torch
from torch import Tensor, nn

from xlab import checks

COLUMNS = 16


def to_image(channels: Tensor) -> Tensor:
    """Complex channels × M as channels × 2 × rows × 16, row by row, the last row zero-padded."""
    padded = nn.functional.pad(channels, (0, -channels.shape[-1] % COLUMNS))
    return torch.view_as_real(padded.reshape(len(channels), -1, COLUMNS)).permute(0, 3, 1, 2)


class ImageDenoiser(nn.Module):
    """ĥ = y − noise(y), where `body` finds the noise in the image of y.

    The paper trains one network for each SNR. Here the body sees y at unit power and gives the
    noise in units of σ, so one network serves every SNR and every scale.
    """

    body: nn.Module

    def forward(self, y: Tensor, noise_var: float | Tensor = 1.0) -> Tensor:
        sigma = noise_var**0.5
        y = y / sigma
        power = torch.view_as_real(y).square().mean((1, 2))[:, None] * 2
        noise = self.body(to_image(y * (power + 1e-12).rsqrt())).float()
        pairs = noise.permute(0, 2, 3, 1).reshape(len(y), -1, 2)[:, : y.shape[1]]
        return (y - torch.view_as_complex(pairs.contiguous())) * sigma


class XLCNet(ImageDenoiser):
    """`depth` − 1 blocks of `width` square kernels → ReLU → BN, then two linear kernels.

    The defaults are the paper's.
    """

    def __init__(self, depth: int = 9, width: int = 64, kernel: int = 3) -> None:
        super().__init__()
        depth, width = checks.integer("depth", depth, 2, 32), checks.integer("width", width, 1, 256)
        kernel = checks.integer("kernel", kernel, 1, 9)
        if kernel % 2 == 0:
            raise checks.refusal("kernel", "odd, so that it has a centre", kernel)
        layers: list[nn.Module] = []
        for inputs in [2] + [width] * (depth - 2):
            layers += [nn.Conv2d(inputs, width, kernel, padding=kernel // 2), nn.ReLU(True)]
            layers += [nn.BatchNorm2d(width, momentum=0.02)]
        self.body = nn.Sequential(*layers, nn.Conv2d(width, 2, kernel, padding=kernel // 2))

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
        target = 3 * torch.stack([conv.weight.std() for conv in convs[1:-1] or convs]).mean()
        first, last = target / convs[0].weight.std(), target / convs[-1].weight.std()
        for values in (convs[0].weight, convs[0].bias, norms[0].running_mean):
            values *= first
        norms[0].running_var.add_(norms[0].eps).mul_(first**2).sub_(norms[0].eps)
        convs[-1].weight *= last
        norms[-1].weight /= last
        norms[-1].bias /= last
