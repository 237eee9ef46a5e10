"""The arguments of `svmtrain`, `grid_search` and the estimators, prepared for the core."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Literal, TypeAlias

from numpy.typing import ArrayLike

from margrave import _core
from margrave._arrays import Samples, as_integer, as_labels, as_matrix, as_vector, shape_of
from margrave._columns import column_names
from margrave._svm.function import FunctionModel, KernelFunction, as_indexable, training_kernel
from margrave._svm.model import Model
from margrave.kernels import Kernel

ClassWeight: TypeAlias = Mapping[Any, float] | Literal["balanced"] | None
KernelLike: TypeAlias = Kernel | KernelFunction | None


class Training:
    """The samples and parameters of a fit, with `kernel=` applied.

    `kernel` replaces the one in `parameters`. `zero_based` says whether column 0 is index 0.
    """

    def __init__(
        self,
        y: ArrayLike,
        X: Any,
        parameters: _core.Parameters,
        kernel: KernelLike = None,
        sample_weight: ArrayLike | None = None,
        zero_based: bool | None = None,
    ) -> None:
        _check_kernel(kernel, parameters)
        targets = as_vector(y, "y") if parameters.is_regression else as_labels(y, "y")
        weights = None if sample_weight is None else as_vector(sample_weight, "sample_weight")
        # The columns of a precomputed kernel stand for rows, so their labels name no features.
        self._columns = None if parameters.kernel_type == "precomputed" else column_names(X)
        self._function = None if isinstance(kernel, Kernel) else kernel
        x: Any
        if self._function is None:
            x = as_matrix(X, "X")
            if isinstance(kernel, Kernel):
                parameters = kernel._applied_to(parameters, shape_of(x)[1])
        else:
            self._rows = as_indexable(X)
            x, source = training_kernel(self._function, self._rows, parameters.cache_size)
            parameters = parameters.replace(kernel=source)
        self.parameters, self.samples = parameters, Samples(targets, x, weights, zero_based)

    def model(self, core: _core.Model) -> Model:
        """Wraps the core's model in a public one."""
        if self._function is None:
            return Model(core, self._columns)
        rows, columns = shape_of(self.samples.x)
        return FunctionModel(core, self._function, self._rows, in_blocks=columns < rows)


def as_options(options: object) -> str:
    if not isinstance(options, str):
        raise TypeError(f'options must be a string such as "-c 8 -q", not {type(options).__name__}')
    return options


def as_parameters(
    options: str, class_weight: ClassWeight = None, seed: int = 1, time_limit: float | None = None
) -> _core.Parameters:
    """The parameters that LIBSVM's flags and `svmtrain`'s keywords describe together."""
    parameters = _core.Parameters.from_flags(as_options(options))
    return parameters.replace(
        seed=as_integer(seed, "seed", 0, 2**32 - 1),
        time_limit=parameters.time_limit if time_limit is None else time_limit,
        class_weights=parameters.class_weights + _class_weights(class_weight),
        balanced=isinstance(class_weight, str),
    )


def _class_weights(class_weight: object) -> list[tuple[float, float]]:
    if class_weight is None or (isinstance(class_weight, str) and class_weight == "balanced"):
        return []
    rule = f'class_weight must be "balanced" or map labels to numbers, not {class_weight!r}'
    if not isinstance(class_weight, Mapping):
        raise ValueError(rule) if isinstance(class_weight, str) else TypeError(rule)
    try:
        return [(float(label), float(weight)) for label, weight in class_weight.items()]
    except (TypeError, ValueError):
        raise TypeError(rule) from None


def _check_kernel(kernel: object, parameters: _core.Parameters) -> None:
    if kernel is None:
        return
    if isinstance(kernel, type):
        raise TypeError(f"kernel is the class {kernel.__name__}; write {kernel.__name__}()")
    if not callable(kernel):
        raise TypeError(f"kernel must come from margrave.kernels or be a function, not {kernel!r}")
    if clash := sorted({"-t", "-d", "-g", "-r"}.intersection(parameters.flags)):
        raise ValueError(f"kernel= describes the whole kernel, so drop {' and '.join(clash)}")
