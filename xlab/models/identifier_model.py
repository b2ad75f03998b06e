"""A trained network that identifies CSI."""

from typing import Any

import torch
from numpy.typing import ArrayLike

from xlab.checks import Array, InputError
from xlab.identification.eigen import SHAPE, csi_array, unit_power
from xlab.models.model import Model


class NetworkIdentifier(Model):
    """A model that is called as `csi -> probabilities`."""

    def __call__(self, csi: ArrayLike) -> Array:
        """The probabilities of CDL-A to CDL-E, for one 13×4×64 sample or a stack of them."""
        return self.scores(csi)[..., :5].softmax(-1).numpy()

    def scores(self, csi: ArrayLike) -> torch.Tensor:
        """The network's logits."""
        csi = csi_array(csi)
        samples = csi.reshape(-1, *SHAPE)
        if not len(samples):
            raise InputError("the CSI holds no samples")
        block = 16 if self.name == "csi" else 128  # feature maps stay in the cache
        features: Any = self.network.features
        with torch.inference_mode():
            scores = [
                self.network(torch.from_numpy(features(unit_power(samples[start : start + block]))))
                for start in range(0, len(samples), block)
            ]
            return torch.cat(scores).reshape(*csi.shape[:-3], -1)
