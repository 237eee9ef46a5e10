"""Changes to a problem that must not change its answer."""

from types import SimpleNamespace

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse

from margrave import load_model, svmpredict, svmtrain
from problems import ENCODINGS, encoded, targets, unit_gamma
from reference import LINEAR, NU_SVC, ONE_CLASS, POLYNOMIAL, RBF, TYPES, assert_same_model, dense

# The fits are tight, so that two routes to one optimum end this near each other.
NEAR = {"rtol": 0, "atol": 1e-4}


@st.composite
def cases(draw, kinds=(LINEAR, POLYNOMIAL, RBF), most_rows=400):
    svm_type, seed = draw(st.sampled_from(TYPES)), draw(st.integers(0, 2**32 - 1))
    # With the other kernels, these two types often have no margin.
    kind = RBF if svm_type in (NU_SVC, ONE_CLASS) else draw(st.sampled_from(kinds))
    rows = draw(st.sampled_from([12, 70, most_rows]))
    X = dense(encoded(draw(st.sampled_from(ENCODINGS)), rows + 10, seed)).astype(float)
    gamma = unit_gamma(X)
    C = draw(st.sampled_from([0.3, 3])) * (gamma if kind == LINEAR else 1)
    return SimpleNamespace(
        y=targets(X[:rows], svm_type, draw(st.integers(2, 3)), seed),
        X=X[:rows],
        new=X[rows:],
        options=f"-q -e 1e-9 -s {svm_type} -t {kind} -g {gamma} -r 1 -d 2 -c {C} -n 0.637",
        rng=np.random.default_rng(seed),
    )


def answer(case, y=None, X=None, new=None, **keywords):
    """The decision values, with the pairs of classes in an order that the rows cannot change."""
    y, X, new = (
        own if given is None else given
        for own, given in [(case.y, y), (case.X, X), (case.new, new)]
    )
    model = svmtrain(y, X, case.options, **keywords)
    values = svmpredict(None, new, model, "-q")[2]
    if not model.Label.size:
        return values
    table = np.zeros((len(values), model.nr_class, model.nr_class))
    table[:, *np.triu_indices(model.nr_class, 1)] = values
    order = model.Label.argsort()
    return (table - table.swapaxes(1, 2))[:, order][:, :, order]


@given(cases(kinds=(LINEAR, RBF)), st.sampled_from([1, 1e2, 1e4]))
def test_shifting(case, size):
    shift = size * case.X.std() * case.rng.standard_normal(case.X.shape[1])
    assert_allclose(answer(case, X=case.X + shift, new=case.new + shift), answer(case), **NEAR)


@given(cases())
def test_row_order(case):
    order = case.rng.permutation(len(case.y))
    assert_allclose(answer(case, case.y[order], case.X[order]), answer(case), **NEAR)


@given(cases())
def test_column_order(case):
    order = case.rng.permutation(case.X.shape[1])
    assert_allclose(answer(case, X=case.X[:, order], new=case.new[:, order]), answer(case), **NEAR)


@given(cases())
def test_dense_against_sparse(case):
    found = answer(case, X=sparse.csr_array(case.X), new=sparse.csr_array(case.new))
    assert_allclose(found, answer(case), **NEAR)


@given(cases(most_rows=250))
def test_weights_against_copies(case):
    counts = case.rng.choice([1, 2], len(case.y))
    copied = answer(case, case.y.repeat(counts), case.X.repeat(counts, 0))
    assert_allclose(answer(case, sample_weight=counts), copied, **NEAR)


@given(cases(most_rows=150))
def test_save_against_load(tmp_path_factory, case):
    model, path = svmtrain(case.y, case.X, case.options), tmp_path_factory.mktemp("saved") / "model"
    model.save(path)
    found = svmpredict(None, case.new, load_model(path), "-q")[2]
    assert_allclose(found, svmpredict(None, case.new, model, "-q")[2], rtol=1e-12, atol=1e-12)


@settings(max_examples=15)
@given(cases(most_rows=700), st.integers(2, 7))
def test_thread_count(case, threads):
    one, many = (svmtrain(case.y, case.X, case.options, threads=count) for count in (1, threads))
    assert_same_model(one, many)
