"""xlab: a lab for very large antenna arrays. See docs/api.md.

Each name is imported on first use, so `import xlab` waits for neither torch nor NumPy.
"""

from importlib import import_module
from typing import Any

_PUBLIC = {
    "checks": ["InputError"],
    "channels.geometry": ["beams", "boundaries", "rayleigh_distance", "steering"],
    "channels.focus": ["array_gain", "phase_across", "polar_spectrum"],
    "channels.hybrid": ["Paths", "Scenario", "hybrid_channel"],
    "channels.noise": ["observe"],
    "channels.cdl": ["CdlLink", "cdl_channel", "los_probability"],
    "estimation.bound": ["cramer_rao"],
    "estimation.metrics": ["nmse_db"],
    "estimation.noise_level": ["estimate_noise"],
    "identification.eigen": ["eigen", "unit_power"],
    "models.catalogue": ["ESTIMATORS", "IDENTIFIERS"],
    "models.by_name": ["estimator", "identifier"],
    "models.loading": ["load"],
    "models.compressing": ["compress"],
    "evaluation.estimation_sweep": ["sweep"],
    "evaluation.identification_sweep": ["identification_sweep"],
    "userdata.estimate": ["estimate_file"],
    "userdata.identify": ["identify_file"],
    "recipes.tuning": ["train"],
    "ui.explore": ["explore"],
}
_MODULES = {name: module for module, names in _PUBLIC.items() for name in names}
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'xlab' has no attribute {name!r}")
    return getattr(import_module(f"xlab.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
