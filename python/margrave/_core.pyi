"""The Rust core. Private: arguments must be as `margrave._arrays` prepares them."""

from collections.abc import Callable, Iterator
from typing import Any, Literal, NotRequired, Self, TypeAlias, TypedDict, Unpack, final

import numpy as np
from _typeshed import StrPath
from numpy.typing import NDArray

from margrave._arrays import Dense, Floats, Samples, Sparse
from margrave._pca.arguments import MomentsFields, PcaOptions, Projection, Randomized
from margrave._progress import Callback

__version__: str

SVM_TYPES: list[str]
KERNEL_TYPES: list[str]

_Data: TypeAlias = Dataset | Samples
# What prediction returns beside the labels.
_Output: TypeAlias = Literal["decisions", "probabilities"] | None
# A file's name, for messages, and its bytes in chunks.
_File: TypeAlias = tuple[StrPath, Iterator[bytes]]
# What follows a flag.
_Kind: TypeAlias = Literal["nothing", "0 or 1", "integer", "number", "two numbers", "text"]
_Limits: TypeAlias = tuple[float, float]

class _Fit(TypedDict):
    arrays: dict[str, Floats]
    # That of the data, if `tsquared` is not among the arrays.
    fingerprint: int | None

class _Axes(TypedDict):
    arrays: dict[str, Floats]
    # The scores, if they came at no cost.
    score: Floats | None
    # The variance that the components leave out.
    left_out: float
    # The variance whose rounding error cannot be told from zero.
    least_scale: float
    solver: str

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
    # The fields of each `Report`, in order.
    reports: list[tuple[Any, ...]]

@final
class Model:
    def __new__(cls, state: _State) -> Self: ...
    def state(self) -> _State: ...
    @property
    def parameters(self) -> tuple[int, int, int, float, float]: ...
    @property
    def svm_type(self) -> str: ...
    @property
    def kernel_type(self) -> str: ...
    @property
    def is_classifier(self) -> bool: ...
    @property
    def is_regression(self) -> bool: ...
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
    def reports(self) -> list[Report]: ...
    @property
    def zero_based(self) -> bool: ...
    def renumbered(self, zero_based: bool, *, keep_indices: bool) -> Model: ...
    def weight_vectors(self) -> Sparse: ...
    def predict(
        self,
        x: Dense | Sparse,
        zero_based: bool | None,
        output: _Output,
        threads: int | None,
    ) -> tuple[Floats, Floats]: ...
    def rounding_warning(self) -> str | None: ...
    def save(self, path: StrPath) -> None: ...

@final
class Kernel:
    @staticmethod
    def formula(text: str) -> Kernel: ...
    @staticmethod
    def square() -> Kernel: ...
    @staticmethod
    def function(block: Callable[[NDArray[np.uint32], NDArray[np.uint32]], Floats]) -> Kernel: ...

class _Keywords(TypedDict, total=False):
    svm_type: str
    kernel_type: str
    kernel: Kernel
    degree: int
    gamma: float
    # What a gamma of 0 stands for, if not one over the number of columns.
    automatic_gamma: float | None
    coef0: float
    C: float
    nu: float
    epsilon: float
    tol: float
    cache_size: float
    shrinking: bool
    probability: bool
    class_weights: list[tuple[float, float]]
    balanced: bool
    sorted_classes: bool
    seed: int
    max_iter: int | None
    time_limit: float | None
    folds: int | None
    quiet: bool

@final
class Parameters:
    """Each keyword but `kernel` is an attribute too."""

    is_regression: bool
    # Whether messages name LIBSVM's flags, which flags were given, and any warnings about them.
    names_flags: bool
    flags: list[str]
    warnings: list[str]
    def __new__(cls, **values: Unpack[_Keywords]) -> Self: ...
    @staticmethod
    def from_flags(text: str) -> Parameters: ...
    def replace(self, **values: Unpack[_Keywords]) -> Parameters: ...
    def __getattr__(self, keyword: str) -> Any: ...

class Report:
    iterations: int
    objective: float
    gap: float
    converged: bool
    support: int
    bounded: int
    equivalent: float | None

@final
class Score:
    right: float
    total: float
    percent: float
    mean_squared_error: float
    squared_correlation: float
    def __new__(cls, truth: Floats, predicted: Floats) -> Self: ...

class Fit:
    model: Model
    warnings: list[str]

@final
class LinearFit:
    @property
    def coef(self) -> Floats: ...
    @property
    def intercept(self) -> Floats: ...
    @property
    def iterations(self) -> int: ...
    @property
    def converged(self) -> bool: ...

class Validation:
    score: Score
    reports: list[Report]
    warnings: list[str]
    predictions: Floats

class Search:
    trials: list[Validation | str]
    warnings: list[str]

@final
class Flags:
    def __new__(cls, words: str | list[str], kinds: dict[str, _Kind]) -> Self: ...
    @property
    def given(self) -> dict[str, Any]: ...
    @property
    def files(self) -> list[str]: ...
    @property
    def warnings(self) -> list[str]: ...

@final
class Dataset:
    def __new__(cls, file: _File) -> Self: ...
    @property
    def stored(self) -> int: ...
    def scaling(self, features: _Limits, labels: _Limits | None) -> Scaling: ...
    def write_scaled(self, path: StrPath | None, scaling: Scaling) -> int: ...

@final
class Scaling:
    def __new__(cls, file: _File) -> Self: ...
    @staticmethod
    def fit(
        x: Dense | Sparse,
        zero_based: bool,
        features: _Limits,
        labels: tuple[Floats, _Limits] | None,
    ) -> Scaling: ...
    def text(self) -> bytes: ...
    @property
    def limits(self) -> _Limits: ...
    def features(self) -> Floats: ...
    def restored(self, own: Scaling) -> tuple[Scaling, int | None, int]: ...
    def dense(self, x: Dense, zero_based: bool, out: Floats) -> None: ...
    def sparse(self, x: Sparse, zero_based: bool) -> tuple[Sparse, bool]: ...
    def labels(self, y: Floats, inverse: bool) -> Floats: ...

def available_memory() -> int: ...
def default_threads() -> int: ...
def trace_routes(call: Callable[[], Any], thresholds: dict[str, int]) -> tuple[Any, list[str]]: ...
def set_thread_limit(limit: int) -> None: ...
def instruction_sets() -> tuple[str, list[str]]: ...
def kernel_matrix(
    formula: str, a: Dense | Sparse, b: Dense | Sparse, threads: int | None
) -> Floats: ...
def train(
    data: _Data, parameters: Parameters, threads: int | None, progress: Callback | None
) -> Fit: ...
def cross_validate(
    data: _Data, parameters: Parameters, threads: int | None, progress: Callback | None
) -> Validation: ...
def search(
    data: _Data,
    settings: list[Parameters],
    folds: int | Floats,
    threads: int | None,
    progress: Callback | None,
) -> Search: ...
def fit_linear(
    x: Dense | Sparse,
    y: Floats,
    weights: Floats | None,
    *,
    class_weights: list[float] | None,
    C: float,
    epsilon: float,
    squared: bool,
    intercept_scaling: float,
    tol: float,
    max_iter: int,
    threads: int | None,
    progress: Callback | None = None,
) -> LinearFit: ...
def nearest_rows(
    known: Dense, new: Dense, threads: int | None
) -> tuple[NDArray[np.intp], Floats]: ...
def parse_data(file: _File, zero_based: bool | None) -> tuple[Floats, Sparse, bool]: ...
def write_data(path: StrPath, y: Floats, x: Dense | Sparse, zero_based: bool) -> None: ...
def parse_model(file: _File) -> Model: ...
def pca_fit(x: Dense, options: PcaOptions) -> _Fit: ...
def pca_tsquared(x: Dense, options: PcaOptions, fingerprint: int) -> Floats | None: ...
def pca_transform(x: Dense | Sparse, projection: Projection, float32: bool) -> NDArray[Any]: ...
def pca_reconstruct(score: Dense, projection: Projection, float32: bool) -> NDArray[Any]: ...
def pca_distances(x: Dense, projection: Projection, noise: float | None) -> Floats: ...
def write_file(path: StrPath, bytes: bytes) -> None: ...
def weigh_colours(pixels: tuple[NDArray[Any], NDArray[Any]]) -> None: ...
def train_arguments(arguments: list[str]) -> tuple[Parameters, list[str]]: ...
def predict_file(model: Model, probability: bool, file: _File, output: StrPath | None) -> Score: ...
def check_file(file: _File, strict: bool, report: Callable[[int, str], None]) -> int: ...
def write_subset(
    file: _File,
    count: int,
    stratified: bool,
    seed: int,
    outputs: tuple[StrPath | None, StrPath | None],
) -> None: ...
def pca_axes(
    x: Dense | Sparse,
    components: int | float | None,
    *,
    truncated: bool = False,
    randomized: Randomized | None = None,
    threads: int | None = None,
) -> _Axes: ...
def moments_of(x: Dense | Sparse, threads: int | None) -> MomentsFields: ...
def moments_merge(a: MomentsFields, b: MomentsFields) -> MomentsFields: ...
def moments_axes(
    moments: MomentsFields, components: int | float | None, threads: int | None
) -> _Axes: ...
