"""Estimators and identifiers by name. torch loads only when a network is asked for."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from xlab import checks
from xlab.channels.hybrid import Scenario
from xlab.checks import InputError
from xlab.models.catalogue import ESTIMATORS, IDENTIFIERS, NETWORKS, Method
from xlab.models.weight_files import shipped_names
from xlab.storage.files import PathLike


def estimator(name: str, **told: Any) -> Any:
    """The estimator of that name: a callable `(y, noise_var) -> estimate`.

    Keywords are fields of `Scenario`, with the paper's as the default. A method refuses those that
    it is never told; `xlab.ESTIMATORS` lists them.
    """
    method = ESTIMATORS[checks.choice("estimator", name, ESTIMATORS)]
    if extra := told.keys() - method.keywords:
        allowed = ", ".join(method.keywords) or "no keywords"
        raise InputError(f"{name} is not told {', '.join(sorted(extra))}; it takes {allowed}")
    return _network(name) if name in NETWORKS else method.build(**told)


def for_scenario(name: str, scenario: Scenario) -> Any:
    """The estimator of that name, told what it is entitled to know of `scenario`."""
    keywords = ESTIMATORS[checks.choice("estimator", name, ESTIMATORS)].keywords
    return estimator(name, **{keyword: getattr(scenario, keyword) for keyword in keywords})


def identifier(name: str) -> Any:
    """The identifier of that name: a callable from CSI to the probabilities of CDL-A to CDL-E."""
    return _network(checks.choice("identifier", name, IDENTIFIERS))


def named_or_loaded(method: PathLike, table: Mapping[str, Method]) -> Any:
    """A method of `table` by its name, or a model of that kind from its file."""
    if method in table:
        return (estimator if table is ESTIMATORS else identifier)(str(method))
    if not Path(method).is_file():
        allowed, got = ", ".join(table), checks.brief(str(method))
        raise InputError(f"method must be a model file or one of {allowed}; got {got}")
    from xlab.models.loading import load

    model = load(method)
    checks.choice(f"the network in {method}", model.name, [n for n in table if n in NETWORKS])
    return model


def match_trained(paths: int = 6, far_paths: int = 0) -> Any:
    """XLCNet, tuned on the test case's own field type and L."""
    name = f"xlcnet-{'far' if far_paths else 'near'}{paths}"
    if far_paths not in (0, paths) or name not in shipped_names():
        raise InputError("it is trained only for L = 3 or 6, with L0 = 0 or L0 = L")
    return _network(name)


def _network(name: str) -> Any:
    from xlab.models.loading import shipped

    return shipped(name)
