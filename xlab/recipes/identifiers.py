"""How every shipped identifier is made."""

from dataclasses import replace
from typing import Any

from xlab.recipes.classifying import Classifying
from xlab.recipes.run import Recipe
from xlab.training.plan import Plan

IDNET = Plan(12 * 508, 64, 1e-3, "adam", decay=0.5, settle=0.8, bfloat16=True)  # 508 steps an epoch
SMALL = Plan(16_000, 256, 3e-3, weight_decay=0.02)


def _identifier(name: str, plan: Plan, bits: int, **data: Any) -> Recipe:
    return Recipe(name, name, Classifying(name, **data), plan, bits=bits)


IDENTIFIER_RECIPES = [
    _identifier("emev", IDNET, 8),
    _identifier("csi", replace(IDNET, steps=3 * 508, rate=3e-4), 4),
    _identifier("emev-noisy", IDNET, 8, per_class=26_000, noisy=True),
    _identifier(
        "emev-lite", replace(SMALL, steps=8000, weight_decay=0.1), 12, per_class=60_000, noisy=True
    ),
    _identifier("robust", SMALL, 12, per_class=64_000, noisy=True, any_geometry=True),
]
