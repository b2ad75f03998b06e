"""Pruning and quantising a model."""

from typing import Any

from xlab import checks
from xlab.compression import packing
from xlab.models.loading import checked_bits, find, make_model
from xlab.models.model import Model
from xlab.models.weight_files import nearest_rung, shipped_names
from xlab.storage.files import PathLike

QUANTISERS = ("channel", "layer")


def compress(
    model: Model | PathLike,
    kappa: float = 0.0,
    bits: int | None = None,
    *,
    quantiser: str = "channel",
    fine_tuned: bool = True,
) -> Any:
    """Prune a share κ of a network's kernel weights, and quantise the rest to b bits.

    `model` is a shipped network's name, a model or a model file. A shipped name starts from the
    nearest less-pruned rung of its fine-tuned ladder, unless `fine_tuned` is false; the result's
    `record["from"]` says which. `quantiser` is "channel", or the paper's "layer".
    """
    kappa = checks.number("kappa", kappa, 0, 0.999)
    per_channel = checks.choice("quantiser", quantiser, QUANTISERS) == "channel"
    origin = {}
    if isinstance(model, str) and model in shipped_names():
        model = nearest_rung(model, kappa) if fine_tuned else model
        origin = {"from": model}
    start = find(model)
    packed = packing.pack(start.network, kappa, checked_bits(bits), per_channel)
    return make_model(start.name, packed, start.record | origin)
