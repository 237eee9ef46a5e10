"""Combined kernels and kernel functions, held to their precomputed matrices."""

import pickle
from copy import deepcopy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from libsvm.svmutil import svm_load_model
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

from margrave import libsvmread, load_model, svmpredict, svmtrain
from margrave.estimators import SVC
from margrave.kernels import RBF, Cosine, Linear, NormProduct, Polynomial, Sigmoid
from reference import with_serials

FIXTURES = Path(__file__).parent / "fixtures"


def lengths(A, B):
    return np.outer(np.linalg.norm(A, axis=1), np.linalg.norm(B, axis=1))


def laplacian(A, B):
    return np.exp(-0.3 * cdist(A, B, "cityblock"))


# Each kernel beside its definition in NumPy.
PLAIN = [
    (Linear(), lambda A, B: A @ B.T),
    (Polynomial(2, 0.3, 1), lambda A, B: (0.3 * A @ B.T + 1) ** 2),
    (Polynomial(), lambda A, B: (A @ B.T / A.shape[1]) ** 3),
    (RBF(0.2), lambda A, B: np.exp(-0.2 * cdist(A, B, "sqeuclidean"))),
    (RBF(0), lambda A, B: np.ones((len(A), len(B)))),
    (Cosine(), lambda A, B: A @ B.T / np.maximum(lengths(A, B), 1e-300)),
    (NormProduct(), lengths),
]
SIGMOID = Sigmoid(0.1, -0.5), lambda A, B: np.tanh(0.1 * A @ B.T - 0.5)


def combinations(leaves):
    def extend(parts):
        def join(x, y, operation):
            return operation(x[0], y[0]), lambda A, B: operation(x[1](A, B), y[1](A, B))

        def scale(x, weight):
            return weight * x[0], lambda A, B: weight * x[1](A, B)

        operations = st.sampled_from([lambda a, b: a + b, lambda a, b: a * b])
        weights = st.sampled_from([0, 0.25, np.float64(3)])
        return st.builds(join, parts, parts, operations) | st.builds(scale, parts, weights)

    return st.recursive(st.sampled_from(leaves), extend, max_leaves=4)


def sample(rows, seed=0, kind="real"):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rows, 6)) / 2
    y = np.digitize(X[:, 0] * X[:, 1] + X[:, 2], [-0.3, 0.3]).astype(float)
    X = {"real": X, "lattice": np.round(X * 7) / 7, "sparse": X * (rng.random(X.shape) < 0.3)}[kind]
    X[1] = 0
    return y, X


kinds = st.sampled_from(["real", "lattice", "sparse"])


@settings(max_examples=150)
@given(combinations([*PLAIN, SIGMOID]), kinds, st.integers(0, 99))
def test_a_kernel_gives_its_matrix(pair, kind, seed):
    kernel, matrix = pair
    A, B = sample(140, seed, kind)[1], sample(30, seed + 1, kind)[1]
    form = csr_array if kind == "sparse" else np.array
    assert_allclose(kernel(form(A), form(B)), matrix(A, B), rtol=1e-11, atol=1e-12)
    assert_allclose(kernel(form(B)), matrix(B, B), rtol=1e-11, atol=1e-12)


@settings(max_examples=60)
@given(combinations(PLAIN), kinds, st.sampled_from([0, 3, 4]), st.integers(0, 99))
def test_a_combination_trains_as_its_matrix_does(pair, kind, svm_type, seed):
    (kernel, matrix), (y, X), (_, new) = pair, sample(60, seed, kind), sample(20, seed + 1, kind)
    kernel, options = kernel + RBF(0.2), f"-q -s {svm_type} -c 0.5 -e 1e-8"
    both = np.r_[X, new]
    K = matrix(both, X) + PLAIN[3][1](both, X)
    model, expected = (
        svmtrain(y, X, options, kernel=kernel),
        svmtrain(y, with_serials(K[:60]), options + " -t 4"),
    )
    assert_allclose(model.objective, expected.objective, rtol=1e-7)
    values = svmpredict(None, new, model, "-q")[2]
    assert_allclose(values, svmpredict(None, with_serials(K[60:]), expected, "-q")[2], atol=1e-4)


def test_a_large_mixture_meets_the_optimality_conditions():
    y, X = sample(5000)
    y = np.where(y > 0, 1.0, -1.0)
    model = svmtrain(y, X, "-q -m 8", kernel=0.7 * PLAIN[1][0] + 0.3 * PLAIN[3][0])
    b, vectors = np.zeros(len(y)), X[model.sv_indices - 1]
    b[model.sv_indices - 1] = model.sv_coef[:, 0]
    K = 0.7 * PLAIN[1][1](X, vectors) + 0.3 * PLAIN[3][1](X, vectors)
    gradient = K @ model.sv_coef[:, 0] - y
    assert gradient[b > np.minimum(y, 0)].max() - gradient[b < np.maximum(y, 0)].min() < 1e-3


def test_an_offset_does_not_blur_the_rbf_part_of_a_mixture():
    X = sample(50)[1]
    assert_allclose((RBF(0.2) + 0 * Cosine())(X + 1e7), PLAIN[3][1](X, X), atol=1e-7)


@pytest.mark.parametrize(("kernel", "right"), [(Cosine(), 101), (NormProduct(), 81)])
def test_heart_scale(data_folder, kernel, right):
    y, X = libsvmread(data_folder / "heart_scale")
    model = svmtrain(y[:150], X[:150], "-q", kernel=kernel)
    assert np.sum(svmpredict(None, X[150:], model, "-q")[0] == y[150:]) == right


def test_a_combination_survives_files_and_pickles_and_libsvm_refuses_it(tmp_path):
    y, X = sample(80)
    model = svmtrain(y, X, "-q -b 1", kernel=(Linear() + 1 / 3 * Cosine()) * RBF() + SIGMOID[0])
    model.save(tmp_path / "mixed.model")
    expected = svmpredict(None, X, model, "-q -b 1")[2]
    for copy in load_model(tmp_path / "mixed.model"), pickle.loads(pickle.dumps(model)):
        assert_array_equal(svmpredict(None, X, copy, "-q -b 1")[2], expected)
    assert svm_load_model(str(tmp_path / "mixed.model")) is None
    with pytest.raises(ValueError, match="combined kernel"):
        model.save(tmp_path / "mixed.mat")


@pytest.mark.parametrize(
    ("kernel", "scale"), [(Cosine(), 1e-160), (Cosine(), 1e-200), (0 * Polynomial(2000, 9), 1)]
)
def test_a_matrix_that_float64_cannot_hold_is_refused(kernel, scale):
    with pytest.raises(ValueError, match=r"too (small|large|short)|overflow"):
        kernel(scale * sample(20)[1])


def test_a_combination_shows_its_structure():
    kernel = 2 * (Linear() + Cosine()) * (0.5 * Cosine()) + Linear()
    assert repr(kernel) == "2 * (Linear() + Cosine()) * 0.5 * Cosine() + Linear()"


def test_the_longest_sum_works_and_a_longer_one_is_refused():
    y, X = sample(30)
    kernel = sum([Linear()] * 500)
    assert_allclose(kernel(X), 500 * X @ X.T)
    assert repr(kernel) == " + ".join(["Linear()"] * 500)
    loaded = SVC.from_model(svmtrain(y, X, "-q -c 0.001", kernel=kernel)).kernel
    assert {kernel} == {loaded, pickle.loads(pickle.dumps(kernel)), deepcopy(kernel)}
    with pytest.raises(ValueError, match="1000 kernels, parameters and operators"):
        sum([RBF()] * 5000)


def test_format_1_keeps_loading():
    model, X = load_model(FIXTURES / "combined_format_1.model"), sample(9)[1][:, :2]
    vectors = np.array([[1, 2], [0, -1.0]])
    K = 0.5 * PLAIN[1][1](X, vectors) + PLAIN[3][1](X, vectors) * PLAIN[5][1](X, vectors)
    assert_allclose(svmpredict(None, X, model, "-q")[2][:, 0], K @ [0.75, -0.75] - 0.25)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("margrave_format 1", "margrave_format 2", "later format"),
        ("cosine", "", "ends too early"),
        ("cosine", "cosine cosine", "follows a complete kernel"),
        ("cosine", "exec", '"exec" is not a kernel'),
        ("scale 0.5", "scale -1", "weight"),
        ("cosine", "scale 1 " * 100_000 + "cosine", "formula is too long"),
        ("cosine", "scale 1 " * 600 + "cosine", "1000 words"),
        ("combined", "linear", "formula"),
    ],
    ids=lambda text: text[:20],
)
def test_bad_formulas_are_named(tmp_path, old, new, message):
    text = (FIXTURES / "combined_format_1.model").read_text()
    (tmp_path / "bad.model").write_text(text.replace(old, new))
    with pytest.raises(ValueError, match=message):
        load_model(tmp_path / "bad.model")


def test_a_kernel_that_libsvm_has_stays_its_model():
    y, X = sample(80)
    model, expected = svmtrain(y, X, "-q", kernel=RBF(0.3)), svmtrain(y, X, "-q -g 0.3")
    assert_array_equal(model.Parameters, expected.Parameters)
    assert_array_equal(model.sv_coef, expected.sv_coef)


@pytest.mark.parametrize("options", ["", "-b 1", "-s 2", "-s 3", "-s 1 -n 0.3"])
@pytest.mark.parametrize("rows", [70, 2500])
def test_a_function_trains_as_its_matrix_does(options, rows):
    (y, X), (_, new) = sample(rows), sample(20, 1)
    model = svmtrain(y, X, f"-q {options}", kernel=laplacian)
    expected = svmtrain(y, with_serials(laplacian(X, X)), f"-q -t 4 {options}")
    assert_array_equal(model.sv_indices, expected.sv_indices)
    assert_array_equal(model.SVs, X[model.sv_indices - 1])
    flags = "-q -b 1" if "-b" in options else "-q"
    values = svmpredict(None, with_serials(laplacian(new, X)), expected, flags)[2]
    for copy in model, pickle.loads(pickle.dumps(model)):
        assert_allclose(svmpredict(None, new, copy, flags)[2], values, atol=1e-9)


def test_a_function_is_cross_validated_and_called_on_blocks():
    y, X = sample(6000)
    sizes = []

    def kernel(A, B):
        sizes.append(len(A) * len(B))
        return (A @ B.T + 1) ** 2

    score = svmtrain(y, X, "-q -v 2 -m 50", kernel=kernel)
    assert score == pytest.approx(svmtrain(y, X, "-q -v 2 -t 1 -d 2 -g 1 -r 1"), abs=0.1)
    assert max(sizes) < len(X) ** 2 / 8


def test_a_function_may_take_any_objects():
    def shared_letters(A, B):
        return [[len(set(a) & set(b)) for b in B] for a in A]

    model = svmtrain([1, 1, 2, 2], ["abc", "abd", "xyz", "xyw"], "-q", kernel=shared_letters)
    assert_array_equal(svmpredict(None, ["xy", "cab"], model, "-q")[0], [2, 1])


@pytest.mark.parametrize(
    ("kernel", "options", "error", "message"),
    [
        (lambda A, B: 1 / 0, "", ZeroDivisionError, "division"),
        (lambda A, B: A, "", ValueError, "has shape"),
        (lambda A, B: A @ B.T * np.nan, "", ValueError, "NaN"),
        ("rbf", "", TypeError, "kernel must"),
        (Cosine(), "-g 2", ValueError, "drop -g"),
    ],
)
def test_bad_kernels_are_named(kernel, options, error, message):
    with pytest.raises(error, match=message):
        svmtrain(*sample(900), f"-q {options}", kernel=kernel)


def test_bad_parameters_are_named(tmp_path):
    for make, message in [
        (lambda: -1 * RBF(), "weight"),
        (lambda: RBF(-1), "gamma"),
        (lambda: Polynomial(-2), "degree"),
        (lambda: Sigmoid(coef0=np.nan), "coef0"),
        (lambda: Cosine()(np.eye(2), np.eye(3)), "columns"),
        (lambda: svmtrain(*sample(9), "-q", kernel=laplacian).save(tmp_path / "m"), "pickle"),
    ]:
        with pytest.raises(ValueError, match=message):
            make()


def test_estimators_take_combinations_and_functions():
    (y, X), (_, new) = sample(90), sample(20, 1)
    kernel = 0.5 * (Polynomial(2, 0.3, 1) + Linear()) * RBF(0.2) + Cosine()
    expected = SVC(kernel="precomputed", tol=1e-9).fit(kernel(X), y)
    values = expected.decision_function(kernel(new, X))
    fitted = SVC(kernel=kernel, tol=1e-9).fit(X, y)
    assert_allclose(fitted.decision_function(new), values, atol=1e-6)
    assert_array_equal(fitted.support_vectors_, X[expected.support_])
    assert SVC.from_model(fitted.to_model()).kernel == kernel

    frames = [pd.DataFrame(rows, columns=list("abcdef")) for rows in (X, new)]
    by_name = SVC(kernel=lambda A, B: kernel(A[list("fedcba")], B[list("fedcba")]), tol=1e-9)
    assert_allclose(by_name.fit(frames[0], y).decision_function(frames[1]), values, atol=1e-6)
    assert_array_equal(by_name.support_, expected.support_)
