"""The Rust core. Private: arguments must be as `margrave._arrays` prepares them."""

from collections.abc import Callable
from typing import Any, Final, Literal, NotRequired, Self, TypeAlias, TypedDict, Unpack, final

import numpy as np
from numpy.typing import NDArray

from margrave._arrays import Dense, Floats, Samples, Sparse
from margrave._io.compression import InputFile, StrPath
from margrave._pca.arguments import MomentsFields, PcaOptions, Projection, Randomized
from margrave._progress import Callback

__version__: str

INSTRUCTION_SET: str
AVAILABLE_INSTRUCTION_SETS: list[str]
SVM_TYPES: list[str]
KERNEL_TYPES: list[str]

_Data: TypeAlias = Dataset | Samples
# What prediction returns beside the labels.
_Output: TypeAlias = Literal["decisions", "probabilities"] | None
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

class _DataArrays(TypedDict):
    y: Floats
    x: Sparse
    zero_based: bool

class _Prediction(TypedDict):
    labels: Floats
    values: Floats

class _Neighbours(TypedDict):
    rows: NDArray[np.intp]
    distances: Floats

class _Restored(TypedDict):
    scaling: Scaling
    dropped: int
    first_dropped: int | None

class _TrainArguments(TypedDict):
    parameters: Parameters
    files: list[str]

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
    parameters: Final[tuple[int, int, int, float, float]]
    svm_type: Final[str]
    kernel_type: Final[str]
    is_classifier: Final[bool]
    is_regression: Final[bool]
    formula: Final[str | None]
    class_count: Final[int]
    vector_count: Final[int]
    has_probabilities: Final[bool]
    rho: Final[list[float]]
    prob_a: Final[list[float]]
    reports: Final[list[Report]]
    zero_based: Final[bool]
    def __new__(cls, state: _State) -> Self: ...
    def state(self) -> _State: ...
    @property
    def width(self) -> int: ...
    def renumbered(self, zero_based: bool, *, keep_indices: bool) -> Model: ...
    def weight_vectors(self) -> Sparse: ...
    def predict(
        self,
        x: Dense | Sparse,
        zero_based: bool | None,
        output: _Output,
        threads: int | None,
    ) -> _Prediction: ...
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
    coef: Final[Floats]
    intercept: Final[Floats]
    iterations: Final[int]
    converged: Final[bool]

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
    given: Final[dict[str, Any]]
    files: Final[list[str]]
    warnings: Final[list[str]]
    def __new__(cls, words: str | list[str], kinds: dict[str, _Kind]) -> Self: ...

@final
class Dataset:
    stored: Final[int]
    def __new__(cls, file: InputFile) -> Self: ...
    def scaling(self, features: _Limits, labels: _Limits | None) -> Scaling: ...
    def write_scaled(self, path: StrPath | None, scaling: Scaling) -> int: ...

@final
class Scaling:
    limits: Final[_Limits]
    def __new__(cls, file: InputFile) -> Self: ...
    @staticmethod
    def fit(
        x: Dense | Sparse,
        zero_based: bool,
        features: _Limits,
        labels: tuple[Floats, _Limits] | None,
    ) -> Scaling: ...
    def text(self) -> bytes: ...
    def features(self) -> Floats: ...
    def restored(self, own: Scaling) -> _Restored: ...
    def dense(self, x: Dense, zero_based: bool, out: Floats) -> None: ...
    def sparse(self, x: Sparse, zero_based: bool) -> Sparse: ...
    def labels(self, y: Floats, inverse: bool) -> Floats: ...

def available_memory() -> int: ...
def default_threads() -> int: ...
def trace_routes(call: Callable[[], Any], thresholds: dict[str, int]) -> tuple[Any, list[str]]: ...
def set_thread_limit(limit: int) -> None: ...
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
def nearest_rows(known: Dense, new: Dense, threads: int | None) -> _Neighbours: ...
def parse_data(file: InputFile, zero_based: bool | None) -> _DataArrays: ...
def write_data(path: StrPath, y: Floats, x: Dense | Sparse, zero_based: bool) -> None: ...
def parse_model(file: InputFile) -> Model: ...
def pca_fit(x: Dense, options: PcaOptions) -> _Fit: ...
def pca_tsquared(x: Dense, options: PcaOptions, fingerprint: int) -> Floats | None: ...
def pca_transform(x: Dense | Sparse, projection: Projection, float32: bool) -> NDArray[Any]: ...
def pca_reconstruct(score: Dense, projection: Projection, float32: bool) -> NDArray[Any]: ...
def pca_distances(x: Dense, projection: Projection, noise: float | None) -> Floats: ...
def write_file(path: StrPath, bytes: bytes) -> None: ...
def weigh_colours(colours: NDArray[Any], greys: NDArray[Any]) -> None: ...
def train_arguments(arguments: list[str]) -> _TrainArguments: ...
def predict_file(
    model: Model, probability: bool, file: InputFile, output: StrPath | None
) -> Score: ...
def check_file(file: InputFile, strict: bool, report: Callable[[int, str], None]) -> int: ...
def write_subset(
    file: InputFile,
    count: int,
    stratified: bool,
    seed: int,
    subset: StrPath | None,
    rest: StrPath | None,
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
