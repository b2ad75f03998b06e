"""The training loop: a generator of steps, so that the caller can pause it, stop it or draw it."""

import json
import time
from collections.abc import Callable, Generator
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor, nn

from xlab.checks import InputError
from xlab.storage.files import replacing
from xlab.training.plan import Plan
from xlab.training.soap import Soap

Loss = Callable[[nn.Module, int, np.random.Generator], Tensor]
"""The loss of a network on batch number so-and-so, drawn with the given generator."""

CHECKPOINT_SECONDS = 30


@dataclass(frozen=True)
class Step:
    """Where training stands."""

    number: int = 0
    seconds: float = 0.0
    """Time spent in steps. Pauses do not count, nor the first step, which builds any fixed data."""
    loss: float = float("nan")
    progress: float = 0.0


def best_device() -> torch.device:
    """The GPU if there is one."""
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def train(
    network: nn.Module,
    loss: Loss,
    plan: Plan,
    seed: int,
    *,
    constrain: Callable[[float], None] | None = None,
    checkpoint: Path | None = None,
    identity: str = "",
) -> Generator[Step]:
    """Train `network` in place, on the device that it is on, and yield after every step.

    `constrain` runs after each update. With a `checkpoint`, the state is saved every half minute
    and when the caller closes the generator, and a later run of the same `identity` resumes it.
    """
    device = next(network.parameters()).device.type
    optimiser = (
        Soap(network.parameters(), plan.rate, plan.weight_decay)
        if plan.optimiser == "soap"
        else torch.optim.AdamW(network.parameters(), plan.rate, weight_decay=plan.weight_decay)
    )
    step = Step()
    if checkpoint and checkpoint.exists():
        step = _resume(checkpoint, identity, network, optimiser)
    constrain = constrain or (lambda progress: None)
    constrain(step.progress)
    bfloat16 = plan.bfloat16 and _has_bfloat16(device)
    saved, warm = step.seconds, False
    while step.progress < 1:
        start = time.perf_counter()
        network.train(step.progress < plan.settle)
        optimiser.param_groups[0]["lr"] = plan.rate_at(step.number, step.progress)
        optimiser.zero_grad()
        with torch.autocast(device, torch.bfloat16, enabled=bfloat16):
            value = loss(network, step.number, np.random.default_rng([seed, 1, step.number]))
        value.backward()
        nn.utils.clip_grad_norm_(network.parameters(), plan.clip, error_if_nonfinite=True)
        optimiser.step()
        seconds, warm = step.seconds + (time.perf_counter() - start) * warm, True
        step = Step(step.number + 1, seconds, value.item(), plan.progress(step.number + 1, seconds))
        constrain(step.progress)
        stopped = False
        try:
            yield step
        except GeneratorExit:
            stopped = True
        due = stopped or step.seconds > saved + CHECKPOINT_SECONDS
        if checkpoint and due and step.progress < 1:
            _save(checkpoint, identity, network, optimiser, step)
            saved = step.seconds
        if stopped:
            return


def _has_bfloat16(device: str) -> bool:
    if device == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def _save(
    path: Path, identity: str, network: nn.Module, optimiser: torch.optim.Optimizer, step: Step
) -> None:
    tensors = {f"network/{name}": value for name, value in network.state_dict().items()}
    for index, state in optimiser.state_dict()["state"].items():
        tensors |= {f"{index}/{name}": value for name, value in state.items()}
    with replacing(path) as scratch:
        metadata = {"identity": identity, "step": json.dumps(asdict(step))}
        save_file({name: value.contiguous() for name, value in tensors.items()}, scratch, metadata)


def _resume(
    path: Path, identity: str, network: nn.Module, optimiser: torch.optim.Optimizer
) -> Step:
    groups: dict[str, dict[str, Tensor]] = {}
    try:
        with safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
            for key in file.keys():  # noqa: SIM118
                group, _, name = key.partition("/")
                groups.setdefault(group, {})[name] = file.get_tensor(key)
    except SafetensorError as error:
        raise InputError(f"the checkpoint {path} is damaged; delete it to start afresh") from error
    if metadata.get("identity") != identity:
        raise InputError(
            f"the checkpoint {path} is from a run with other settings; "
            "repeat those settings, choose another output, or delete it"
        )
    network.load_state_dict(groups.pop("network"))
    state = {int(index): tensors for index, tensors in groups.items()}
    optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
    return Step(**json.loads(metadata["step"]))
