"""The arguments that `svmtrain`, `grid_search` and the estimators share, prepared for the core."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from numpy.typing import ArrayLike

from margrave import _core
from margrave._arrays import Dense, Sparse, as_integer, as_labels, as_matrix, as_vector, shape_of
from margrave._columns import column_names
from margrave._svm.function import FunctionModel, KernelFunction, as_rows, training_kernel
from margrave._svm.model import Model
from margrave.kernels import Kernel

if TYPE_CHECKING:
    from margrave._core import _Samples

ClassWeight: TypeAlias = Mapping[Any, float] | Literal["balanced"] | None
KernelLike: TypeAlias = Kernel | KernelFunction | None


class Training:
    """Samples and a kernel, from which trainers and models can be made."""

    def __init__(
        self,
        y: ArrayLike,
        X: Any,
        options: str,
        kernel: KernelLike,
        sample_weight: ArrayLike | None,
        zero_based: bool | None = None,
        **keywords: Any,
    ) -> None:
        """`zero_based` says whether column 0 is index 0. `keywords` go to every trainer."""
        if isinstance(kernel, type):
            raise TypeError(f"kernel is the class {kernel.__name__}; write {kernel.__name__}()")
        if not (kernel is None or callable(kernel)):
            raise TypeError(
                f"kernel must come from margrave.kernels or be a function, not {kernel!r}"
            )
        self._options, self._keywords = as_options(options), keywords
        if kernel is not None and (clash := {"-t", "-d", "-g", "-r"} & set(options.split())):
            raise ValueError(
                f"kernel= describes the whole kernel, so drop {' and '.join(sorted(clash))}"
            )

        self._function = None if isinstance(kernel, Kernel) else kernel
        self._rows = as_rows(X) if self._function else None
        plain = self.trainer_with("")
        targets = as_vector(y, "y") if plain.is_regression else as_labels(y, "y")
        settings = _core.settings(plain)
        # The columns of a precomputed kernel are rows, whose labels say nothing.
        self._columns = None if settings["kernel_type"] == 4 else column_names(X)
        matrix: Dense | Sparse
        if self._function:
            matrix, keywords["kernel"] = training_kernel(
                self._function, self._rows, settings["cache_size"]
            )
        else:
            matrix = as_matrix(X, "X")
        if isinstance(kernel, Kernel):
            width = shape_of(matrix)[1]
            # What LIBSVM's flags can say stays a model that LIBSVM can read.
            if flags := kernel._flags(width):
                self._options += f" {flags}"
            else:
                keywords["kernel"] = _core.Kernel.formula(kernel._formula(width))

        self.trainer = self.trainer_with("")
        weights = None if sample_weight is None else as_vector(sample_weight, "sample_weight")
        self.samples: _Samples = targets, matrix, weights, zero_based

    def trainer_with(self, flags: str) -> _core.Trainer:
        """A trainer in which `flags` override the options."""
        return _core.Trainer(f"{self._options} {flags}", **self._keywords)

    def model(self, core: _core.Model) -> Model:
        if self._function:
            in_blocks = shape_of(self.samples[1])[1] < shape_of(self.samples[1])[0]
            return FunctionModel(core, self._function, self._rows, in_blocks=in_blocks)
        return Model(core, self._columns)


def as_options(options: object) -> str:
    if not isinstance(options, str):
        raise TypeError(f'options must be a string such as "-c 8 -q", not {type(options).__name__}')
    return options


def trainer_keywords(class_weight: object, seed: int, time_limit: float | None) -> dict[str, Any]:
    seed = as_integer(seed, "seed", 0, 2**32 - 1)
    keywords: dict[str, Any] = {"seed": seed, "time_limit": time_limit}
    if class_weight is None:
        return keywords
    rule = f'class_weight must be "balanced" or map labels to numbers, not {class_weight!r}'
    if isinstance(class_weight, str):
        if class_weight != "balanced":
            raise ValueError(rule)
        return {**keywords, "balanced": True}
    if not isinstance(class_weight, Mapping):
        raise TypeError(rule)
    try:
        given = [(float(label), float(weight)) for label, weight in class_weight.items()]
    except (TypeError, ValueError):
        raise TypeError(rule) from None
    return {**keywords, "class_weights": given}
