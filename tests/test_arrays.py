"""Every form of input gives the result of the plain float64 array, or a clear error."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import reference
from interfaces import Estimators, with_arrays
from margrave import load_model, svmpredict, svmtrain
from problems import targets, toy
from reference import C_SVC, assert_same_model, with_serials

rng = np.random.default_rng(0)
X = rng.integers(1, 6, (70, 5)) * (rng.random((70, 5)) < 0.6).astype(float)
y = targets(X, C_SVC, 3)


def assert_same_result(fit, given, plain=X, labels=y):
    before = pickle.dumps(getattr(given, "indices", None)), reference.dense(given).copy()
    for options in ["-g 0.2", "-t 0 -c 0.1", "-t 1 -d 2 -g 0.02"]:
        found, expected = fit(labels, given, options), fit(y, plain, options)
        assert_same_model(found.model, expected.model)
        assert_array_equal(found.decisions(given), expected.decisions(plain))
    assert pickle.dumps(getattr(given, "indices", None)) == before[0]
    assert_array_equal(reference.dense(given), before[1])


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


FORMS = {
    "fortran": np.asfortranarray,
    "strided": lambda a: a.repeat(2, -1)[..., ::2],
    "reversed": lambda a: np.flip(np.flip(a).copy()),
    "big-endian": lambda a: a.astype(">f8"),
    "big-endian float32": lambda a: a.astype(">f4"),
    "read-only": read_only,
    "unaligned": lambda a: np.frombuffer(b"." + a.tobytes(), offset=1).reshape(a.shape),
    "list": np.ndarray.tolist,
    "masked": np.ma.masked_array,
    "data frame": pd.DataFrame,
    "nullable data frame": lambda a: pd.DataFrame(a).convert_dtypes(),
    **{name: lambda a, name=name: a.astype(name) for name in ["f2", "f4", "i1", "i8", "object"]},
}


@pytest.mark.parametrize("name", FORMS)
@with_arrays
def test_dense_forms(fit, name):
    assert_same_result(fit, FORMS[name](X), labels=FORMS[name](y))


@with_arrays
def test_bytes_flags_and_float32(fit):
    assert_same_result(fit, X.astype(np.uint8) * 2, X * 2)
    assert_same_result(fit, X > 2, (X > 2).astype(float))
    single = toy(70)[1].astype(np.float32)
    assert_same_result(fit, single, single.astype(float))


@with_arrays
def test_memory_mapped(fit, tmp_path):
    np.save(tmp_path / "X.npy", X)
    assert_same_result(fit, np.load(tmp_path / "X.npy", mmap_mode="r"))


@pytest.mark.parametrize("labels", [y[:, None], y[None], tuple(y), pd.Series(y, dtype="category")])
@with_arrays
def test_forms_of_labels(fit, labels):
    assert_same_result(fit, X, labels=labels)


@pytest.mark.parametrize("name", ["csr", "csc", "coo", "lil", "dok", "bsr"])
@pytest.mark.parametrize("kind", ["array", "matrix"])
@with_arrays
def test_sparse_formats(fit, name, kind):
    assert_same_result(fit, getattr(sparse, f"{name}_{kind}")(X))


@pytest.mark.parametrize("dtype", [np.int8, np.float32, np.int64])
@with_arrays
def test_sparse_values_of_other_types(fit, dtype):
    assert_same_result(fit, sparse.csr_array(X.astype(dtype)))


@pytest.mark.parametrize("index", [np.int32, np.int64])
@pytest.mark.parametrize("columns", [[0, 1, 2, 3, 4], [4, 2, 0, 3, 1], [0, 1, 2, 3, 4] * 2])
@with_arrays
def test_csr_with_explicit_zeros_and_unsorted_or_repeated_indices(fit, index, columns):
    values = X[:, columns].ravel() * 5 / len(columns)
    parts = values, np.tile(columns, 70).astype(index), np.arange(71, dtype=index) * len(columns)
    assert_same_result(fit, sparse.csr_array(parts, shape=X.shape))


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("form", [np.asarray, np.float32, sparse.csr_array])
@pytest.mark.parametrize("kind", range(5))
@with_arrays
def test_values_that_are_not_finite_are_located(fit, bad, form, kind):
    clean = with_serials(X @ X.T) if kind == reference.PRECOMPUTED else X
    fitted = fit(y, clean, f"-t {kind} -c 0.01")
    # An estimator's precomputed kernel has no column of serial numbers.
    numberless = fit is Estimators and kind == reference.PRECOMPUTED
    form, column = (np.asarray, 2) if numberless else (form, 3)
    for row in [1, 41, 69]:
        dirty = clean.copy()
        dirty[row, 3] = bad
        with pytest.raises(ValueError, match=f"row {row}, column {column}"):
            fit(y, form(dirty), f"-t {kind}")
        with pytest.raises(ValueError, match=f"row {row}, column {column}"):
            fitted.labels(form(dirty))


def test_missing_values_are_located():
    frame = pd.DataFrame(X).convert_dtypes()
    frame.iloc[6, 2] = pd.NA
    masked = np.ma.masked_array(X, frame.isna())
    rows = X.tolist()
    rows[6][2] = None
    for given in [masked, rows, frame]:
        with pytest.raises(ValueError, match="row 6, column 2"):
            svmtrain(y, given)
    with pytest.raises(ValueError, match=r"y must be finite.*row 5"):
        svmtrain(np.where(np.arange(70) == 5, np.nan, y), X)


@pytest.mark.parametrize(
    ("labels", "matrix", "error", "message"),
    [
        (y[:-1], X, ValueError, "y has 69 values, but X has 70 rows"),
        (X, X, ValueError, "y must be a vector"),
        (y, X[:, 0], ValueError, "X must have two dimensions"),
        (y, X[None], ValueError, "X must have two dimensions"),
        (y, sparse.coo_array(y), ValueError, "X must have two dimensions"),
        (y[:0], X[:0], ValueError, "X must have 1 to"),
        (y, X[:, :0], ValueError, "X has no columns"),
        ([1, 2], [[1, 2], [3]], ValueError, "X must be a rectangular"),
        (y, X + 1j, TypeError, "X must hold real numbers"),
        (y, sparse.csr_array(X + 1j), TypeError, "X must hold real numbers"),
        (y, None, TypeError, "X must hold real numbers"),
        (None, X, TypeError, "y must hold real numbers"),
        (["cat", "dog"], X[:2], TypeError, "y must hold real numbers"),
        ([1, 2], [[10**400], [1]], ValueError, "X must be"),
        (y, sparse.csr_array((70, 2**31 + 1)), ValueError, "X has 2147483649 columns"),
    ],
)
def test_bad_arrays_are_named(labels, matrix, error, message):
    with pytest.raises(error, match=message):
        svmtrain(labels, matrix)


def test_the_truth_must_match_the_rows():
    with pytest.raises(ValueError, match="y has 69 values, but X has 70 rows"):
        svmpredict(y[1:], X, svmtrain(y, X))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_no_rows_to_predict(form):
    labels, accuracy, values = svmpredict([], form(X[:0]), svmtrain(y, X))
    assert (labels.shape, values.shape) == ((0,), (0, 3))
    assert np.isnan(accuracy).all()


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("width", [4, 6])
@with_arrays
def test_dense_rows_of_another_width_are_refused(fit, form, width):
    with pytest.raises(ValueError, match=f"X has {width} (columns|features).* 5"):
        fit(y, form(X)).labels(np.ones((2, width)))


@pytest.mark.parametrize("kind", range(4))
@pytest.mark.parametrize("width", [3, 6, 9])
@pytest.mark.parametrize("factor", [1, 0.37])
def test_absent_columns_are_zero_and_extra_ones_count(kind, width, factor, tmp_path):
    model = svmtrain(y, X + 1, f"-q -t {kind} -g 0.02")
    new = np.zeros((70, 9))
    new[:, :width] = np.hstack([X, X])[:, :width] * factor
    K = reference.kernel(new, np.pad(model.SVs.toarray(), [(0, 0), (0, 4)]), *model.Parameters[1:])
    expected = K @ reference.coefficients(model) - model.rho
    found = svmpredict(None, sparse.csr_array(new[:, :width]), model)[2]
    assert_allclose(found, expected, atol=1e-9)

    # A file does not tell the width, so only too few dense columns can be refused.
    model.save(tmp_path / "model")
    loaded = load_model(tmp_path / "model")
    assert_allclose(svmpredict(None, new[:, : max(width, 5)], loaded)[2], expected, atol=1e-9)
    with pytest.raises(ValueError, match="X has 4 columns"):
        svmpredict(None, new[:, :4], loaded)


@pytest.mark.parametrize("classes", [5, 6, 7, 12])
@pytest.mark.parametrize("density", [1, 0.02])
def test_many_linear_functions_give_dense_and_sparse_rows_the_same_values(classes, density):
    rng = np.random.default_rng(classes)
    rows = rng.standard_normal((60, 300)) * (rng.random((60, 300)) < density)
    model = svmtrain(np.arange(60) % classes, rows, "-q -t 0")
    values = svmpredict(None, rows, model, "-q")[2]
    assert_allclose(values, reference.decisions(model, rows), atol=1e-10)
    wider = sparse.csr_array(np.hstack([rows, rows]))
    assert_array_equal(svmpredict(None, wider, model, "-q")[2], values)
