"""Class labels, sample and class weights, and probabilities."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from interfaces import Estimators, Matlab, Programs, through, with_arrays, with_weights
from margrave import grid_search, load_model, svmpredict, svmtrain
from problems import targets, toy
from reference import C_SVC, FIELDS, TYPES, assert_same_model

y, X = toy()


@pytest.mark.parametrize(
    ("labels", "order"),
    [
        ([-1, 1], [1, -1]),
        ([1, -1], [1, -1]),
        ([0, 1], [0, 1]),
        ([-1, 1, 0], [-1, 1, 0]),
        ([9, -4, 2], [9, -4, 2]),
        ([-0.0, 1, 0.0], [0, 1]),
    ],
)
def test_classes_follow_first_appearance_except_plus_and_minus_one(labels, order):
    assert_array_equal(svmtrain(np.resize(labels, 30), X[:30], "-q").Label, order)


@pytest.mark.parametrize("options", ["", "-s 1", "-v 3"])
def test_fractional_labels_are_refused(fit, options):
    with pytest.raises(ValueError, match=r"(label 0\.[27]|Unknown label type).*regression"):
        fit(np.where(y > 0, 0.2, 0.7), X, options)


@with_arrays
def test_large_labels_are_kept(fit):
    expected = np.where(Matlab(y, X).labels(X) > 0, 3e9, 4e9)
    assert_array_equal(fit(np.where(y > 0, 3e9, 4e9), X).labels(X), expected)


@through(Matlab, Programs)
def test_large_labels_cannot_be_saved(fit):
    with pytest.raises(ValueError, match=r"label [34]000000000"):
        fit(np.where(y > 0, 3e9, 4e9), X).model.save("model")
    assert {path.name for path in Path().iterdir()} <= {"data"}


@pytest.mark.parametrize("form", [np.array, list])
def test_integer_labels_that_float64_would_merge_are_refused(form):
    with pytest.raises(ValueError, match=r"y holds 9007199254740993"):
        svmtrain(form([2**53, 2**53 + 1, 5] * 10), X[:30], "-q")


def test_huge_integer_targets_may_be_rounded():
    svmtrain(np.arange(30) * 10**15 + 1, X[:30], "-q -s 3 -p 1e17")


def test_the_extreme_labels_of_a_model_file(tmp_path):
    model = svmtrain(np.where(y > 0, 2**31 - 1, -(2**31)), X, "-q")
    model.save(tmp_path / "model")
    assert_array_equal(load_model(tmp_path / "model").Label, model.Label)


@pytest.mark.filterwarnings("ignore:The number of unique classes")
def test_tens_of_thousands_of_classes_are_refused(fit):
    with pytest.raises(ValueError, match=r"classes.*regression"):
        fit(np.arange(50_000), np.ones((50_000, 1)))


@pytest.mark.parametrize("svm_type", ["-s 0", "-s 1 -n 0.01 -g 1"])
@pytest.mark.parametrize("row", [0, 77])
@pytest.mark.filterwarnings("ignore:.*only reflect the sizes of the classes")
def test_a_class_of_one_row(fit, svm_type, row):
    labels, far = y[:100].copy(), X[:100].copy()
    labels[row], far[row] = 0, 6
    if fit is not Estimators:
        assert 50 < fit.validate(labels, far, f"-v 5 -b 1 {svm_type}") <= 99
    probabilities = fit(labels, far, f"-b 1 {svm_type}").probabilities(far)
    assert probabilities.shape == (100, 3)
    assert_allclose(probabilities.sum(1), 1, rtol=1e-5)
    assert np.mean(probabilities.argmax(1) - 1 == labels) > 0.85


def test_one_class_in_all(fit):
    if fit is Estimators:
        with pytest.raises(ValueError, match="only one class"):
            fit(np.full(20, 3), X[:20])
    else:
        with pytest.warns(UserWarning, match="only class 3"):
            assert_array_equal(fit(np.full(20, 3), X[:20]).labels(X), 3)


@pytest.mark.parametrize("options", ["", "-b 1", "-s 1", "-t 0"])
@pytest.mark.parametrize("rows", [1, 20])
def test_one_class_in_all_gives_a_constant_model(options, rows, tmp_path):
    with pytest.warns(UserWarning, match="only class 3"):
        model = svmtrain(np.full(rows, 3), X[:rows], options)
    assert (model.nr_class, model.totalSV, model.rho.size) == (1, 0, 0)
    model.save(tmp_path / "model")
    for copy in [model, load_model(tmp_path / "model")]:
        for flags in ["-q", "-q -b 1"]:
            labels, _, values = svmpredict(None, X[:4], copy, flags)
            assert (labels.tolist(), values.tolist()) == ([3] * 4, [[1]] * 4)


@with_weights
@pytest.mark.parametrize("svm_type", TYPES)
@pytest.mark.parametrize("whole_class", [False, True])
def test_weight_zero_is_absence(fit, svm_type, whole_class):
    labels = targets(X, C_SVC, 3)
    kept = labels != labels[0] if whole_class else np.arange(200) % 3 > 0
    options = f"-s {svm_type} -b 1 -e 1e-8"
    weighted = fit(labels, X, options, sample_weight=kept).model
    absent = fit(labels[kept], X[kept], options).model
    assert_array_equal(weighted.sv_indices - 1, np.flatnonzero(kept)[absent.sv_indices - 1])
    for name in ["Label", "nSV", "rho", "sv_coef", "ProbA", "ProbB"]:
        assert_allclose(getattr(weighted, name), getattr(absent, name), atol=1e-5, err_msg=name)
    if fit is not Estimators:
        score = fit.validate(labels, X, f"{options} -v 3", sample_weight=kept)
        assert score == pytest.approx(fit.validate(labels[kept], X[kept], f"{options} -v 3"))


@with_weights
@pytest.mark.parametrize("svm_type", TYPES)
@pytest.mark.parametrize("rows", [60, 200])
def test_weight_k_is_k_copies(fit, svm_type, rows):
    labels, counts = targets(X[:rows], svm_type), np.arange(rows) % 3 + 1
    options = f"-s {svm_type} -e 1e-8 -n 0.437"
    weighted = fit(labels, X[:rows], options, sample_weight=counts)
    copied = fit(labels.repeat(counts), X[:rows].repeat(counts, 0), options)
    assert_allclose(weighted.model.objective, copied.model.objective, rtol=1e-6)
    assert_allclose(weighted.values(X), copied.values(X), atol=1e-5)


@pytest.mark.parametrize(
    ("svm_type", "scoring"), [(0, "accuracy"), (0, "balanced_accuracy"), (3, "mean_squared_error")]
)
def test_weight_k_is_k_copies_in_a_score(svm_type, scoring):
    labels, counts, folds = targets(X, svm_type, 3), np.arange(200) % 4, np.arange(200) % 5
    options, point = f"-s {svm_type} -e 1e-8 -c 1 -g 0.3", {"scoring": scoring, "refit": False}
    weighted = grid_search(labels, X, options, folds=folds, sample_weight=counts, **point)
    copies = labels.repeat(counts), X.repeat(counts, 0), options
    copied = grid_search(*copies, folds=folds.repeat(counts), **point)
    assert weighted.best_score == pytest.approx(copied.best_score)


def test_cross_validation_weighs_all_its_measures(capsys):
    truth, weights = targets(X, 3), np.linspace(0.1, 3, 200)
    options = "-s 3 -c 1 -g 0.3 -v 4"
    predicted = grid_search(truth, X, options, sample_weight=weights).predictions
    error = svmtrain(truth, X, options, sample_weight=weights)
    assert error == pytest.approx(np.average((truth - predicted) ** 2, weights=weights))
    moments = np.cov(truth, predicted, aweights=weights)
    printed = float(capsys.readouterr().out.split()[-1])
    assert printed == pytest.approx(moments[0, 1] ** 2 / moments.diagonal().prod(), 1e-5)


def test_weight_k_is_k_copies_in_one_class_probabilities():
    counts = np.where(np.linalg.norm(X, axis=1) > 3, 6, 1)
    options = "-q -s 2 -b 1 -e 1e-8 -g 0.05"
    weighted = svmtrain(y, X, options, sample_weight=counts)
    copied = svmtrain(y.repeat(counts), X.repeat(counts, 0), options)
    # Rounding decides on which side the few boundary rows count, which moves the marks a little.
    near = 0.05 * np.ptp(copied.Prob_density_marks)
    assert_allclose(weighted.Prob_density_marks, copied.Prob_density_marks, atol=near)


def test_the_ways_to_weigh_a_class_agree():
    expected = svmtrain(y, X, "-q -w-1 6")
    for model in [
        svmtrain(y, X, "-q", class_weight={-1: 6}),
        svmtrain(y, X, "-q -w-1 2 -w-1 3 -w+1 1"),
        svmtrain(y, X, "-q -w-1 2", class_weight={np.int64(-1): 3.0}),
        svmtrain(y, X, "-q", sample_weight=np.where(y < 0, 6, 1)),
    ]:
        assert_same_model(model, expected, FIELDS)


def test_balanced_classes():
    labels = np.repeat([4, 2, 9], [120, 60, 20])
    factors = {label: 200 / 3 / size for label, size in [(4, 120), (2, 60), (9, 20)]}
    assert_same_model(
        svmtrain(labels, X, "-q", class_weight="balanced"),
        svmtrain(labels, X, "-q", class_weight=factors),
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [("-w5 2", "class 5 has a weight but does not occur"), ("-s 1 -w1 2", "no effect on nu-SVC")],
)
def test_idle_class_weights_warn(options, message):
    with pytest.warns(UserWarning, match=message):
        svmtrain(y, X, f"-q {options}")


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"sample_weight": np.ones(3)}, ValueError, "sample_weight has 3 values"),
        ({"sample_weight": -np.ones(200)}, ValueError, "sample_weight must be"),
        ({"sample_weight": np.full(200, np.nan)}, ValueError, "sample_weight must be"),
        ({"sample_weight": np.zeros(200)}, ValueError, "every row has weight zero"),
        ({"class_weight": {1: 0, -1: 0}}, ValueError, "every row has weight zero"),
        ({"class_weight": {1: -1}}, ValueError, "weight of class 1"),
        ({"class_weight": {1: np.inf}}, ValueError, "weight of class 1"),
        ({"class_weight": "auto"}, ValueError, "class_weight"),
        ({"class_weight": [1, 2]}, TypeError, "class_weight"),
        ({"class_weight": {"cat": 2}}, TypeError, "class_weight"),
    ],
)
def test_bad_weights(keywords, error, message):
    with pytest.raises(error, match=message):
        svmtrain(y, X, "-q", **keywords)


def test_infeasible_nu_names_the_largest_that_works():
    labels = np.repeat([1, 2], [180, 20])
    with pytest.raises(ValueError, match=r"infeasible.*at most 0\.2$"):
        svmtrain(labels, X, "-s 1 -n 0.3")
    assert np.isfinite(svmtrain(labels, X, "-q -s 1 -n 0.2 -g 2").rho).all()


@pytest.mark.parametrize("rows", [2, 3, 5, 8, 40])
@pytest.mark.filterwarnings("ignore:.*only reflect the sizes of the classes")
def test_probability_never_falls_as_the_decision_value_rises(fit, rows):
    fitted = fit(np.arange(rows) % 2, X[:rows], "-b 1")
    probabilities = fitted.probabilities(X[fitted.values(X).argsort()])
    assert np.all(np.diff(probabilities[:, 1]) >= 0)
    assert probabilities[0, 1] < probabilities[-1, 1]
    assert_allclose(probabilities.sum(1), 1, rtol=1e-5)


def test_one_class_probabilities_need_rows_on_both_sides():
    with pytest.warns(UserWarning, match="five training rows on each side"):
        model = svmtrain(y[:6], X[:6], "-q -s 2 -b 1")
    with pytest.raises(ValueError, match="no probability estimates"):
        svmpredict(None, X, model, "-b 1")


def test_the_seed_alone_decides_the_folds():
    scores = [svmtrain(X[:, 0], X, "-s 3 -v 3", seed=seed) for seed in [1, 2, 1]]
    assert scores[0] == scores[2] == svmtrain(X[:, 0], X, "-s 3 -v 3") != scores[1]
