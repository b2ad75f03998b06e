"""Finding a model: by name among the shipped ones, or in a file."""

import zlib
from functools import cache
from pathlib import Path
from typing import Any

from xlab import checks
from xlab.checks import InputError
from xlab.compression import packing
from xlab.models.catalogue import ESTIMATORS, NETWORKS
from xlab.models.identifier_model import NetworkIdentifier
from xlab.models.model import Model, NetworkEstimator, skeleton
from xlab.models.weight_files import WEIGHTS, shipped_names
from xlab.storage import modelfile
from xlab.storage.files import PathLike


def load(path: PathLike) -> Any:
    """The estimator or identifier in a model file."""
    arrays, header = modelfile.read(path)
    try:
        name = checks.choice("its network", header.get("network"), NETWORKS)
        bits, per_channel = checked_bits(header.get("bits")), bool(header.get("per_channel"))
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


def checked_bits(bits: Any) -> int | None:
    return None if bits is None else checks.integer("bits", bits, 1, 16)


def make_model(name: str, packed: packing.Packed, record: dict[str, Any]) -> Model:
    """The model of the kind that `name` is."""
    return (NetworkEstimator if name in ESTIMATORS else NetworkIdentifier)(name, packed, record)
