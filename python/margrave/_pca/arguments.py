"""The arguments of the core's PCA functions, which reads their fields by name."""

from __future__ import annotations

from typing import NamedTuple, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from margrave._arrays import (
    Floats,
    as_dense,
)


class PcaOptions(NamedTuple):
    """The keywords of `pca`. `standardize` stands for `variable_weights="variance"`."""

    num_components: int | None
    centered: bool
    economy: bool
    algorithm: str
    rows: str
    weights: Floats | None
    variable_weights: Floats | None
    standardize: bool
    threads: int | None


class Projection(NamedTuple):
    """Fitted components, ready to apply to rows."""

    coeff: Floats
    mean: Floats
    # The standard deviations of the components that are not null, if scores are whitened.
    deviations: Floats | None = None
    # The square roots of the variable weights.
    root_weights: Floats | None = None
    allow_nan: bool = False
    threads: int | None = None


class Randomized(NamedTuple):
    seed: int
    oversamples: int
    iterations: int


class MomentsFields(TypedDict):
    count: int
    mean: Floats
    # The upper triangle of the cross products about the mean, column by column.
    products: Floats


def as_coeff(coeff: ArrayLike) -> Floats:
    return as_dense(coeff, "coeff").astype(np.float64, copy=False)


def as_flag(value: object, name: str) -> bool:
    if not isinstance(value, int | np.bool_ | np.integer) or value not in (0, 1):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)
