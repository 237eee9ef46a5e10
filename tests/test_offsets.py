"""Data far from the origin gives the right model or an error, whatever the kernel."""

import pickle
import warnings
from decimal import Decimal, localcontext

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_array

import reference
from margrave import ConvergenceWarning, load_model, svmpredict, svmtrain
from margrave.estimators import SVC, OneClassSVM
from margrave.kernels import RBF, Cosine, Linear, NormProduct, Polynomial, Sigmoid

ADVICE = "offset.*centre and scale"


def problem(rows=200, offset=0.0):
    """Labels, offset rows, and what is left of the rows once the offset has rounded them."""
    X = np.random.default_rng(0).standard_normal((rows, 3))
    y = np.where(X[:, 0] + X[:, 1] ** 2 > 1, 1.0, -1.0)
    return y, X + offset, X + offset - offset


def values(X, model):
    return svmpredict(None, X, model, "-q")[2]


@pytest.mark.parametrize("offset", [1e4, 3e8, np.array([0, -1e11, 5e6])], ids=str)
@pytest.mark.parametrize("svm_type", [0, 1, 3, 4])
@pytest.mark.parametrize(
    "kernel",
    [Linear() + RBF(0.5), 0.5 * (Polynomial(1, 0.3, 2) + RBF(1) * RBF(0.1)) + Linear()],
    ids=["sum", "nested"],
)
def test_a_linear_term_in_a_sum_ignores_an_offset(kernel, svm_type, offset, tmp_path):
    y, X, left = problem(offset=offset)
    options = f"-q -s {svm_type} -e 1e-7"
    expected = values(left, svmtrain(y, left, options, kernel=kernel))
    model = svmtrain(y, X, options, kernel=kernel)
    model.save(tmp_path / "model")
    for copy in model, pickle.loads(pickle.dumps(model)), load_model(tmp_path / "model"):
        assert_allclose(values(X, copy), expected, atol=1e-3)
        assert_allclose(values(csr_array(X[:1]), copy), expected[:1], atol=1e-3)


def test_so_it_does_with_classes_folds_and_many_rows():
    y, X, left = problem(6500, 3e8)
    y[left[:, 2] > 1] = 2
    kernel = Linear() + RBF(0.5)
    found, expected = (
        SVC(kernel=kernel, decision_function_shape="ovo").fit(rows, y).decision_function(rows)
        for rows in (X, left)
    )
    assert_allclose(found, expected, atol=0.02)
    found, expected = (svmtrain(y[:300], Z[:300], "-q -v 3", kernel=kernel) for Z in (X, left))
    assert found == expected


def test_a_linear_model_with_more_pairs_than_support_vectors():
    y = np.repeat(np.arange(40), 2)
    left = np.random.default_rng(0).integers(-99, 99, (40, 3))[y] + np.tile([[0], [0.5]], (40, 3))
    expected = values(left, svmtrain(y, left, "-q -t 0 -e 1e-7"))
    found = values(left + 1e9, svmtrain(y, left + 1e9, "-q -t 0 -e 1e-7"))
    assert_allclose(found, expected, rtol=1e-3, atol=1e-3)


def test_a_linear_model_that_cannot_keep_its_digits_names_the_column():
    y, X, _ = problem()
    X[:, 2] = 1.7e12 + 1e3 * X[:, 2]
    with pytest.raises(ValueError, match=f"column 2 of X has an {ADVICE}"):
        svmtrain(y, X, "-q -t 0")


def exact_matrix(kernel, A, B):
    """Kernel values to 80 digits."""
    A, B = (np.vectorize(Decimal)(rows) for rows in (A, B))
    dots, a, b = A @ B.T, (A * A).sum(1)[:, None], (B * B).sum(1)
    exp, root = np.vectorize(Decimal.exp), np.vectorize(Decimal.sqrt)
    return KERNELS[kernel](dots, lambda: exp(dots - (a + b) / 2), lambda: root(a * b), exp)


KERNELS = {
    Linear(): lambda dots, *_: dots,
    Polynomial(1, 1): lambda dots, *_: dots,
    Polynomial(2, 1, 1): lambda dots, *_: (dots + 1) ** 2,
    Sigmoid(2**-60): lambda dots, _, __, exp: 1 - 2 / (exp(dots / 2**59) + 1),
    Cosine(): lambda dots, _, lengths, __: dots / lengths(),
    Linear() * RBF(0.5): lambda dots, rbf, *_: dots * rbf(),
    NormProduct() + RBF(0.5): lambda _, rbf, lengths, __: lengths() + rbf(),
    Cosine() + RBF(0.5): lambda dots, rbf, lengths, _: dots / lengths() + rbf(),
}


@pytest.mark.parametrize("offset", [1e2, 1e5, 3e8])
@pytest.mark.parametrize("kernel", KERNELS, ids=repr)
def test_a_kernel_matrix_keeps_its_digits(kernel, offset):
    X = problem(30, offset)[1]
    with localcontext(prec=80):
        assert_allclose(kernel(X), exact_matrix(kernel, X, X).astype(float), 1e-9, 1e-15)


@pytest.mark.parametrize("offset", [1e2, 1e5, 3e8])
@pytest.mark.parametrize("svm_type", [0, 2, 3])
@pytest.mark.parametrize("kernel", KERNELS, ids=repr)
def test_a_converged_fit_is_optimal_for_the_exact_kernel(kernel, svm_type, offset):
    y, X, _ = problem(30, offset)
    try:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model = svmtrain(y, X, f"-q -s {svm_type}", kernel=kernel)
    except ValueError as error:
        if offset > 1e2 and "centre and scale" in str(error):
            return
        raise
    assert model.converged or svm_type == reference.ONE_CLASS
    b = np.zeros(len(y))
    b[model.sv_indices - 1] = model.sv_coef[:, 0]
    with localcontext(prec=80):
        exact = np.vectorize(Decimal)(b)
        if svm_type != reference.ONE_CLASS:
            exact[abs(b).argmax()] -= exact.sum()
        products = exact_matrix(kernel, X, X) @ exact
        products = (products - products[0]).astype(float)
    found = values(X, model)[:, 0]
    scale = max(np.ptp(found), 1) if svm_type == reference.ONE_CLASS else 1
    assert_allclose(found - found[0], products, atol=0.02 * scale)
    if model.converged:
        targets = y * (model.Label[0] if svm_type == reference.C_SVC else 1)
        function = reference.Function(svm_type, np.arange(len(y)), targets, b, products, -found[0])
        assert function.gap(1, 0.5, 0.1) < 0.02 * scale


@pytest.mark.parametrize("options", ["", "-s 1", "-s 3", "-s 4", "-v 3", "-b 1"])
def test_a_precomputed_kernel_or_function_that_is_swamped_is_refused(options):
    y, X, _ = problem(40, 3e8)
    with pytest.raises(ValueError, match=ADVICE):
        svmtrain(y, reference.with_serials(X @ X.T), f"-q -t 4 {options}")
    with pytest.raises(ValueError, match=ADVICE):
        svmtrain(y, X, f"-q {options}", kernel=lambda A, B: A @ B.T)


def test_a_linear_one_class_model_finds_its_share_of_outliers_or_is_refused():
    X = problem(offset=3e8)[1]
    assert np.mean(OneClassSVM(kernel="linear", nu=0.2).fit_predict(X) < 0) == pytest.approx(
        0.2, abs=0.01
    )
    with pytest.raises(ValueError, match=ADVICE):
        OneClassSVM(kernel="linear", nu=0.2).fit(X + 1e13)


def test_a_cosine_that_only_a_huge_c_could_resolve_is_refused():
    y, X, _ = problem(40, 3e8)
    with pytest.raises(ValueError, match=ADVICE):
        svmtrain(y, X, "-q -c 1e18", kernel=Cosine())


def test_a_stored_classifier_whose_votes_would_be_noise_is_refused(tmp_path):
    (tmp_path / "model").write_text(
        "svm_type c_svc\nkernel_type polynomial\ndegree 2\ngamma 1\ncoef0 0\nnr_class 2\n"
        "total_sv 2\nrho 0\nlabel 1 -1\nnr_sv 1 1\nSV\n1 1:300000001\n-1 1:300000000\n"
    )
    with pytest.raises(ValueError, match=ADVICE):
        values([[3e8]], load_model(tmp_path / "model"))
