"""The model file: safetensors, with a format version and a checksum. See docs/model-file.md."""

import json
import zlib
from pathlib import Path
from typing import Any

import safetensors.numpy
from safetensors import SafetensorError, safe_open

from xlab.checks import Array, InputError
from xlab.storage.files import PathLike, check_input

FORMAT = 1


def encode(arrays: dict[str, Array], description: dict[str, Any]) -> bytes:
    """The bytes of a model file."""
    header = {"format": FORMAT, "crc32": _checksum(arrays), **description}
    return safetensors.numpy.save(arrays, {"xlab": json.dumps(header, separators=(",", ":"))})


def read(path: PathLike) -> tuple[dict[str, Array], dict[str, Any]]:
    """The arrays and the description in a model file."""
    check_input(path)
    try:
        with safe_open(Path(path), "np") as file:
            header = json.loads((file.metadata() or {})["xlab"])
            version, checksum = int(header.pop("format")), header.pop("crc32", None)
            names = ("mask", "values", "side") if version == FORMAT else ()
            arrays = {name: file.get_tensor(name) for name in names}
    except SafetensorError as error:
        raise InputError(f"{path} is not a model file, or it is truncated ({error})") from error
    except (KeyError, ValueError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is a safetensors file, but not an xlab model") from error
    if version != FORMAT:
        raise InputError(
            f"{path} has model format {version} and this xlab reads format {FORMAT}; upgrade xlab"
        )
    if checksum != _checksum(arrays):
        raise InputError(f"{path} is damaged: its weights do not match its checksum")
    return arrays, header


def _checksum(arrays: dict[str, Array]) -> int:
    return zlib.crc32(b"".join(arrays[name].tobytes() for name in sorted(arrays)))
