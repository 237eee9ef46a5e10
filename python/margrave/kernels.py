"""Kernels to combine, as in `0.7 * Polynomial(degree=2) + 0.3 * RBF(gamma=0.1)`.

Pass one as `kernel=` to `svmtrain`, `grid_search` or an estimator, or call it for its matrix.
A gamma of None stands for one over the number of columns.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, fields
from itertools import chain
from math import isfinite
from numbers import Real
from typing import Any, ClassVar

from margrave import _core
from margrave._arrays import Floats, MatrixLike, as_integer, as_matrix, as_threads, shape_of
from margrave._columns import column_names, match_columns

__all__ = ["RBF", "Cosine", "Kernel", "Linear", "NormProduct", "Polynomial", "Sigmoid"]

# The longest formula that the core reads.
_MOST_WORDS = 1000


@dataclass(frozen=True)
class Kernel:
    """The base class of the six kernels and of their combinations.

    Kernels can be added, multiplied together, and multiplied by a number that is not negative. The
    core computes any such combination from one dot product for each pair of rows.

    Examples
    --------
    >>> from margrave import svmtrain
    >>> from margrave.kernels import RBF, Linear
    >>> kernel = 0.5 * Linear() + RBF(gamma=2)
    >>> kernel([[1, 1]]).tolist()
    [[2.0]]
    >>> svmtrain([1, -1], [[0, 1], [1, 0]], "-q", kernel=kernel).totalSV
    2
    """

    _word: ClassVar[str]
    # Keeps a NumPy scalar on the left from treating a kernel as an array.
    __array_ufunc__ = None

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if name == "degree":
                as_integer(value, name, 0, 2**31 - 1)
            elif name == "coef0" or (name == "gamma" and value is not None):
                _check_number(name, value, signed=name == "coef0")

    def __call__(
        self, A: MatrixLike, B: MatrixLike | None = None, *, threads: int | None = None
    ) -> Floats:
        """Compute the kernel matrix between two sets of rows.

        Parameters
        ----------
        A : array-like or sparse matrix of shape (n_a, n_features)
            The first set.
        B : array-like or sparse matrix of shape (n_b, n_features), optional
            The second set. The default is `A` again.
        threads : int, optional
            The number of threads, by default one for each core. It does not change the result.

        Returns
        -------
        ndarray of shape (n_a, n_b)
        """
        a = as_matrix(A, "A")
        b = a if B is None else as_matrix(match_columns(B, column_names(A), "B"), "B")
        return _core.kernel_matrix(self._formula(shape_of(a)[1]), a, b, as_threads(threads))

    def __add__(self, other: Kernel) -> Kernel:
        return _Sum._of(self, other) if isinstance(other, Kernel) else NotImplemented

    def __radd__(self, other: object) -> Kernel:
        # The built-in `sum` starts from 0.
        return self if other == 0 else NotImplemented

    def __mul__(self, other: Kernel | float) -> Kernel:
        if isinstance(other, Kernel):
            return _Product._of(self, other)
        if not isinstance(other, Real):
            return NotImplemented
        _check_number("a kernel's weight", other, signed=False)
        return _Scaled._of(float(other), self)

    __rmul__ = __mul__

    def _settings(self, width: int) -> dict[str, Any]:
        settings = {field.name: getattr(self, field.name) for field in fields(self)}
        return {
            name: 1 / max(width, 1) if value is None else value for name, value in settings.items()
        }

    def _formula(self, width: int) -> str:
        """The core's text for this kernel, on data with `width` columns."""
        values = self._settings(width).values()
        return " ".join([self._word, *(repr(float(value)) for value in values)])

    def _applied_to(self, parameters: _core.Parameters, width: int) -> _core.Parameters:
        """The parameters with this kernel, on data with `width` columns."""
        settings = self._settings(width)
        # Where LIBSVM has the kernel, use its type, so that it can read the model. It would take
        # a gamma of 0 for the default, so that case needs a formula.
        if self._word in _core.KERNEL_TYPES and settings.get("gamma") != 0:
            return parameters.replace(kernel_type=self._word, **settings)
        return parameters.replace(kernel=_core.Kernel.formula(self._formula(width)))


@dataclass(frozen=True)
class Linear(Kernel):
    """The linear kernel, `u · v`.

    Examples
    --------
    >>> from margrave.kernels import Linear
    >>> Linear()([[1, 2]], [[3, 4]]).round(3).tolist()
    [[11.0]]
    """

    _word = "linear"


@dataclass(frozen=True)
class Polynomial(Kernel):
    """The polynomial kernel, `(gamma * u · v + coef0) ** degree`.

    Parameters
    ----------
    degree : int, default=3
        The exponent, at least 0.
    gamma : float, optional
        The factor on the dot product, at least 0. The default is 1 / n_features.
    coef0 : float, default=0.0
        The constant that is added to the scaled dot product.

    Examples
    --------
    >>> from margrave.kernels import Polynomial
    >>> Polynomial(degree=2, gamma=1, coef0=1)([[1, 2]], [[3, 4]]).round(3).tolist()
    [[144.0]]
    """

    degree: int = 3
    gamma: float | None = None
    coef0: float = 0.0
    _word = "polynomial"


@dataclass(frozen=True)
class RBF(Kernel):
    """The Gaussian kernel, or radial basis function, `exp(-gamma * |u - v| ** 2)`.

    Parameters
    ----------
    gamma : float, optional
        The factor on the squared distance, at least 0. The default is 1 / n_features.

    Examples
    --------
    >>> from margrave.kernels import RBF
    >>> RBF(gamma=0.5)([[0, 0]], [[0, 0], [1, 1]]).round(3).tolist()
    [[1.0, 0.368]]
    """

    gamma: float | None = None
    _word = "rbf"


@dataclass(frozen=True)
class Sigmoid(Kernel):
    """The sigmoid kernel, `tanh(gamma * u · v + coef0)`.

    Parameters
    ----------
    gamma : float, optional
        The factor on the dot product, at least 0. The default is 1 / n_features.
    coef0 : float, default=0.0
        The constant that is added to the scaled dot product.

    Examples
    --------
    >>> from margrave.kernels import Sigmoid
    >>> Sigmoid(gamma=0.1)([[1, 2]], [[3, 4]]).round(3).tolist()
    [[0.8]]
    """

    gamma: float | None = None
    coef0: float = 0.0
    _word = "sigmoid"


@dataclass(frozen=True)
class Cosine(Kernel):
    """The cosine of the angle between two rows, `u · v / (|u| * |v|)`.

    It is 0 if either row is all zeros.

    Examples
    --------
    >>> from margrave.kernels import Cosine
    >>> Cosine()([[1, 0]], [[3, 4], [0, 0]]).round(3).tolist()
    [[0.6, 0.0]]
    """

    _word = "cosine"


@dataclass(frozen=True)
class NormProduct(Kernel):
    """The product of the Euclidean norms of two rows, `|u| * |v|`.

    Examples
    --------
    >>> from margrave.kernels import NormProduct
    >>> NormProduct()([[2, 0]], [[3, 4]]).round(3).tolist()
    [[10.0]]
    """

    _word = "norm_product"


@dataclass(frozen=True, repr=False)
class _Combination(Kernel):
    """A sum, product or multiple of kernels.

    It is a flat tuple, because copying, comparing or pickling a deep tree would overflow the stack.
    """

    # Operators, weights and simple kernels, in prefix order.
    terms: tuple[str | float | Kernel, ...]

    @classmethod
    def _of(cls, *operands: float | Kernel) -> Kernel:
        parts = (part.terms if isinstance(part, _Combination) else [part] for part in operands)
        terms: tuple[str | float | Kernel, ...] = (cls._word, *chain.from_iterable(parts))
        parameters = sum(len(vars(term)) for term in terms if isinstance(term, Kernel))
        if len(terms) + parameters > _MOST_WORDS:
            raise ValueError(
                f"a combined kernel may have {_MOST_WORDS} kernels, parameters and operators at "
                "most; write a larger one as a function"
            )
        return cls(terms)

    def __setstate__(self, state: dict[str, Any]) -> None:
        # The earliest pickles hold the two operands instead of `terms`.
        vars(self).update(state if "terms" in state else vars(self._of(*state.values())))

    def __repr__(self) -> str:
        # Each operand has two texts: a plain one, and one for use as a factor, in brackets if it
        # is a sum.
        stack: list[tuple[str, str]] = []
        for term in reversed(self.terms):
            if term == _Sum._word:
                text = f"{stack.pop()[0]} + {stack.pop()[0]}"
            elif isinstance(term, str):
                text = f"{stack.pop()[1]} * {stack.pop()[1]}"
            else:
                text = repr(term) if isinstance(term, Kernel) else f"{term:g}"
            stack.append((text, f"({text})" if term == _Sum._word else text))
        return stack[0][0]

    def _formula(self, width: int) -> str:
        return " ".join(t._formula(width) if isinstance(t, Kernel) else str(t) for t in self.terms)


class _Scaled(_Combination):
    _word = "scale"


class _Sum(_Combination):
    _word = "sum"


class _Product(_Combination):
    _word = "product"


def _from_words(words: Iterator[str]) -> Kernel:
    """The kernel of a formula that the core has checked."""
    kinds = Linear, Polynomial, RBF, Sigmoid, Cosine, NormProduct
    simple: dict[str, Any] = {kind._word: kind for kind in kinds}
    combined = {kind._word: kind for kind in (_Scaled, _Sum, _Product)}
    terms: list[Any] = []
    for word in words:
        if kind := simple.get(word):
            readers = (int if field.name == "degree" else float for field in fields(kind))
            terms.append(kind(*(read(next(words)) for read in readers)))
        else:
            terms.append(word if word in combined else float(word))
    kernel: Kernel = combined[terms[0]](tuple(terms)) if terms[1:] else terms[0]
    return kernel


def _check_number(name: str, value: object, signed: bool) -> None:
    if not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    if not isfinite(value) or (value < 0 and not signed):
        raise ValueError(
            f"{name} must be finite{'' if signed else ' and not negative'}, not {value}"
        )
