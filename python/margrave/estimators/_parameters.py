"""The values that each parameter may take. A name means the same in every estimator."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from math import inf
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from margrave.estimators._kernels import NAMES


class _Kind(NamedTuple):
    description: str
    includes: Callable[[Any], bool]


def _words(*words: str) -> list[_Kind]:
    def kind(word: str) -> _Kind:
        return _Kind(repr(word), lambda value: isinstance(value, str) and value == word)

    return [kind(word) for word in words]


def _number(description: str, holds: Callable[[Any], bool]) -> _Kind:
    return _Kind(description, lambda value: isinstance(value, Real) and holds(value))


def _integer(least: int, most: int = 2**31 - 1) -> _Kind:
    return _number(
        f"an integer from {least} to {most}",
        lambda value: isinstance(value, Integral) and least <= int(value) <= most,
    )


_NONE = _Kind("None", lambda value: value is None)
_FLAG = _Kind("a bool", lambda value: isinstance(value, Integral | np.bool_) and value in (0, 1))
_POSITIVE = _number("a finite number above 0", lambda value: 0 < value < inf)
_NOT_NEGATIVE = _number("a finite number of at least 0", lambda value: 0 <= value < inf)

_RULES = {
    "C": [_POSITIVE],
    "break_ties": [_FLAG],
    "cache_size": [_POSITIVE],
    "class_weight": [
        _NONE,
        *_words("balanced"),
        _Kind("a dict", lambda value: isinstance(value, dict)),
    ],
    "coef0": [_number("a finite number", lambda value: -inf < value < inf)],
    "copy": [_FLAG],
    "decision_function_shape": _words("ovr", "ovo"),
    "degree": [_integer(0)],
    "epsilon": [_NOT_NEGATIVE],
    "gamma": [*_words("scale", "auto"), _NOT_NEGATIVE],
    "iterated_power": [*_words("auto"), _integer(0)],
    "kernel": [*_words(*NAMES), _Kind("a callable", callable)],
    "max_iter": [_integer(-1, 2**63 - 1)],
    "n_components": [
        _NONE,
        *_words("mle"),
        _integer(0),
        _number("a fraction between 0 and 1", lambda value: 0 < value < 1),
    ],
    "n_oversamples": [_integer(1)],
    "nu": [_number("above 0 and at most 1", lambda value: 0 < value <= 1)],
    "power_iteration_normalizer": _words("auto", "QR", "LU", "none"),
    # "deprecated" is the default that scikit-learn 1.9 reports, and means False.
    "probability": [_FLAG, *_words("deprecated")],
    "random_state": [
        _NONE,
        _integer(0, 2**32 - 1),
        _Kind("a RandomState", lambda value: isinstance(value, np.random.RandomState)),
    ],
    "shrinking": [_FLAG],
    "svd_solver": _words("auto", "full", "covariance_eigh", "arpack", "randomized"),
    "tol": [_NOT_NEGATIVE],
    "verbose": [_FLAG, _integer(0)],
    "whiten": [_FLAG],
}


def check_parameters(owner: str, parameters: Mapping[str, object]) -> None:
    """Raises for the first value that breaks its rule. A subclass's own parameters have none."""
    for name, value in parameters.items():
        kinds = _RULES.get(name)
        if kinds and not any(kind.includes(value) for kind in kinds):
            *others, last = (kind.description for kind in kinds)
            allowed = f"{', '.join(others)} or {last}" if others else last
            raise ValueError(f"{name} of {owner} must be {allowed}, not {value!r}")
