"""A trained network that identifies CSI."""

from typing import cast

import torch
from numpy.typing import ArrayLike

from xlab.checks import Array
from xlab.identification.base import Classifier
from xlab.identification.eigen import Shape, csi_array, unit_power
from xlab.models.model import Model


class NetworkIdentifier(Model):
    """A model that is called as `csi -> probabilities`."""

    @property
    def shape(self) -> Shape | None:
        """Of the samples that it takes; None is any."""
        return cast(Classifier, self.network).shape

    @property
    def classes(self) -> list[str]:
        """The name of each answer."""
        return list(cast(Classifier, self.network).classes)

    def __call__(self, csi: ArrayLike) -> Array:
        """The probability of each class, for one sample or a stack of them."""
        return self.answer(csi)[0]

    def answer(self, csi: ArrayLike) -> tuple[Array, Array]:
        """The probabilities, and whether each sample is likeliest to be of no class.

        The chance of "none of these" is shared equally, so noise favours no class.
        """
        shares, count = self.scores(csi).softmax(-1).numpy(), len(self.classes)
        none = shares[..., count:].sum(-1, keepdims=True)
        return shares[..., :count] + none / count, shares.argmax(-1) == count

    def scores(self, csi: ArrayLike) -> torch.Tensor:
        """The network's logits."""
        network = cast(Classifier, self.network)
        csi = csi_array(csi, network.shape)
        samples, scores = csi.reshape(-1, *csi.shape[-3:]), []
        with torch.inference_mode():
            for start in range(0, len(samples), network.block):
                features = network.features(unit_power(samples[start : start + network.block]))
                scores.append(network(torch.from_numpy(features)))
            return torch.cat(scores).reshape(*csi.shape[:-3], -1)
