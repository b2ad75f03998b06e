"""What every identifying network has."""

from collections.abc import Sequence

from torch import nn

from xlab.channels.cdl import CLASSES
from xlab.checks import Array
from xlab.identification.eigen import SHAPE, Shape


class Classifier(nn.Module):
    """A network from the `features` of CSI to a logit for each class.

    One more logit than there are classes stands for "none of these".
    """

    shape: Shape | None = SHAPE
    """Of the samples that it takes; None is any."""
    classes: Sequence[str] = tuple(CLASSES)
    block = 128
    """Samples to run at once, so that the feature maps stay in the cache."""

    def features(self, csi: Array) -> Array:
        """The network's input, from a stack of samples of unit power."""
        raise NotImplementedError
