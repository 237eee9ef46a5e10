"""The Rust core. Private: arguments must be as `margrave._arrays` prepares them."""

from collections.abc import Callable
from typing import NotRequired, Self, TypeAlias, TypedDict, final

import numpy as np
from _typeshed import StrPath
from numpy.typing import NDArray

from margrave._arrays import Dense, Floats, Sparse
from margrave._pca import Components, Options

__version__: str

# Iterations, objective, gap, converged, support vectors, bounded ones, equivalent parameter.
_Report: TypeAlias = tuple[int, float, float, bool, int, int, float | None]
# Right answers, all answers, mean squared error, squared correlation.
_Score: TypeAlias = tuple[int, int, float, float]
# y, X, sample weights, whether X came from a zero-based file.
_Samples: TypeAlias = tuple[Floats, Dense | Sparse, Floats | None, bool | None]

class _State(TypedDict):
    parameters: tuple[int, int, int, float, float]
    formula: NotRequired[str | None]
    labels: Floats
    class_sizes: NDArray[np.uintp]
    vectors: Sparse
    coefficients: Floats
    rho: Floats
    prob_a: Floats
    prob_b: Floats
    density_marks: Floats
    zero_based: bool | None
    width: int | None
    rows: NDArray[np.uint32]
    reports: list[_Report]

@final
class Model:
    def __new__(cls, state: _State) -> Self: ...
    def state(self) -> _State: ...
    @property
    def parameters(self) -> tuple[int, int, int, float, float]: ...
    @property
    def names(self) -> tuple[str, str]: ...
    @property
    def formula(self) -> str | None: ...
    @property
    def class_count(self) -> int: ...
    @property
    def vector_count(self) -> int: ...
    @property
    def has_probabilities(self) -> bool: ...
    @property
    def rho(self) -> list[float]: ...
    @property
    def prob_a(self) -> list[float]: ...
    @property
    def reports(self) -> list[_Report]: ...
    def weight_vectors(self) -> Sparse: ...
    def predict(
        self,
        x: Dense | Sparse,
        zero_based: bool | None,
        probability: bool | None,
        threads: int | None,
    ) -> tuple[Floats, Floats]: ...
    def save(self, path: StrPath) -> None: ...

@final
class Kernel:
    @staticmethod
    def formula(text: str) -> Kernel: ...
    @staticmethod
    def function(block: Callable[[NDArray[np.uint32], NDArray[np.uint32]], Floats]) -> Kernel: ...

@final
class Trainer:
    def __new__(
        cls,
        options: str,
        *,
        class_weights: list[tuple[float, float]] = ...,
        balanced: bool = False,
        seed: int = 1,
        automatic_gamma: float | None = None,
        sorted_classes: bool = False,
        max_iterations: int | None = None,
        kernel: Kernel | None = None,
    ) -> Self: ...
    @property
    def folds(self) -> int | None: ...
    @property
    def quiet(self) -> bool: ...
    @property
    def is_regression(self) -> bool: ...
    @property
    def values(self) -> dict[str, float]: ...
    @property
    def warnings(self) -> list[str]: ...
    def train(self, samples: _Samples, threads: int | None) -> tuple[Model, list[str]]: ...
    def cross_validate(
        self, samples: _Samples, folds: int, threads: int | None
    ) -> tuple[_Score, list[_Report], list[str]]: ...

def instruction_sets() -> tuple[str, list[str]]: ...
def kernel_matrix(
    formula: str, a: Dense | Sparse, b: Dense | Sparse, threads: int | None
) -> Floats: ...
def search(
    trainers: list[Trainer], samples: _Samples, folds: int | Floats, threads: int | None
) -> tuple[list[tuple[Floats, bool] | str], list[str]]: ...
def predict_options(options: str) -> tuple[bool, bool, list[str]]: ...
def score(truth: Floats, predicted: Floats) -> _Score: ...
def parse_data(
    path: StrPath, bytes: bytes, zero_based: bool | None
) -> tuple[Floats, Sparse, bool]: ...
def write_data(path: StrPath, y: Floats, x: Dense | Sparse, zero_based: bool) -> None: ...
def parse_model(path: StrPath, bytes: bytes) -> Model: ...
def pca_fit(
    x: Dense, components: int | None, options: Options
) -> tuple[dict[str, Floats], int | None]: ...
def pca_tsquared(x: Dense, options: Options, fingerprint: int) -> Floats | None: ...
def pca_transform(x: Dense, components: Components, threads: int | None) -> Floats: ...
def pca_reconstruct(score: Dense, components: Components, threads: int | None) -> Floats: ...
def pca_components_for(explained: Floats, percent: float) -> int: ...
