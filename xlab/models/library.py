"""Finding a model: by name among the shipped ones, or in a file; and compressing it."""

import zlib
from functools import cache
from pathlib import Path
from typing import Any

from xlab import checks
from xlab.checks import InputError
from xlab.compression import packing
from xlab.models.catalogue import NETWORKS
from xlab.models.model import Model, make_model, skeleton
from xlab.models.shipped import WEIGHTS, nearest_rung, shipped_names
from xlab.storage import modelfile
from xlab.storage.files import PathLike

QUANTISERS = ("channel", "layer")


def load(path: PathLike) -> Any:
    """The estimator or identifier in a model file."""
    arrays, header = modelfile.read(path)
    try:
        name = checks.choice("its network", header.get("network"), NETWORKS)
        bits, per_channel = _bits(header.get("bits")), bool(header.get("per_channel"))
        packed = packing.from_arrays(arrays, skeleton(name), bits, per_channel)
        return make_model(name, packed, dict(header.get("record", {})))
    except (ValueError, TypeError, zlib.error) as error:
        raise InputError(f"{path} cannot be used: {error}") from error


@cache
def shipped(name: str) -> Any:
    """A shipped model, read once."""
    return load(WEIGHTS / f"{name}.safetensors")


def find(model: Model | PathLike) -> Model:
    """A model, from itself, a shipped model's name or a file's path."""
    if isinstance(model, Model):
        return model
    if isinstance(model, str) and model in shipped_names():
        return shipped(model)
    if not isinstance(model, str | Path) or not Path(model).exists():
        raise InputError(
            f"model must be a model file or one of {', '.join(NETWORKS)}; got {checks.brief(model)}"
        )
    return load(model)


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
    packed = packing.pack(start.network, kappa, _bits(bits), per_channel)
    return make_model(start.name, packed, start.record | origin)


def _bits(bits: Any) -> int | None:
    return None if bits is None else checks.integer("bits", bits, 1, 16)
