"""Every score of a search is held to a separate run that shares nothing."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.svm import SVC, SVR, NuSVR

from margrave import (
    ConvergenceWarning,
    SVMcgForClass,
    grid_search,
    libsvmread,
    svmpredict,
    svmtrain,
)
from margrave.kernels import RBF, Polynomial

pytestmark = pytest.mark.filterwarnings("ignore:the best point is on the grid's edge")


def sample(rows, features=4):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((rows, features))
    target = X[:, 0] * X[:, 1] + X[:, 2] + 0.4 * rng.standard_normal(rows)
    return np.digitize(target, [-1, 0.5]).astype(float), target, X


labels, targets, X = sample(150)
LETTERS = {"C": "c", "gamma": "g", "nu": "n", "epsilon": "p", "degree": "d", "coef0": "r"}


@pytest.mark.parametrize(
    ("options", "axes"),
    [
        ("", {"C": [30, 0.1, 1, 1000], "gamma": [0.01, 1]}),
        ("-b 1 -w1 3", {"C": [0.5, 4], "gamma": [0.1, 0.5]}),
        ("-t 0", {"C": [0.01, 0.1, 1]}),
        ("-t 1 -g 0.3", {"C": [0.1, 2], "degree": [2, 3], "coef0": [0, 1]}),
        ("-s 1", {"gamma": [0.2, 1], "nu": [0.3, 0.5]}),
        ("-s 2", {"gamma": [0.2, 1], "nu": [0.1, 0.5]}),
        ("-s 3", {"C": [0.1, 1, 20], "gamma": [0.1], "epsilon": [0.05, 0.5]}),
        ("-s 4 -g 1", {"C": [1e-320, 1e-20, 1]}),
        ("-g 1", {"C": [1e-20, 1, 1e300]}),
        ("-s 4 -g 0.2", {"C": [0.1, 1, 20], "nu": [0.2, 0.7]}),
    ],
)
def test_each_score_is_that_of_a_separate_run(options, axes):
    regression = options.startswith(("-s 3", "-s 4"))
    y, options = targets if regression else labels, f"-q -e 1e-7 {options}"
    result = grid_search(y, X, options, folds=4, seed=7, **axes)
    assert result.axes == axes
    for index in np.ndindex(result.scores.shape):
        flags = " ".join(
            f"-{LETTERS[k]} {v[i]}" for (k, v), i in zip(axes.items(), index, strict=True)
        )
        alone = svmtrain(y, X, f"{options} -v 4 {flags}", seed=7)
        assert result.scores[index] == pytest.approx(alone, rel=1e-5)
    assert result.best_score == (result.scores.min() if regression else result.scores.max())
    best = " ".join(f"-{LETTERS[name]} {value}" for name, value in result.best_params.items())
    assert_array_equal(result.model.sv_coef, svmtrain(y, X, f"{options} {best}", seed=7).sv_coef)


@pytest.mark.parametrize(("options", "peer"), [("-s 0", SVC), ("-s 3", SVR), ("-s 4", NuSVR)])
@pytest.mark.parametrize("rows", [150, 2600])
def test_given_folds_predict_as_scikit_learn_does(options, peer, rows):
    labels, targets, X = sample(rows)
    y, folds = labels if peer is SVC else targets, np.arange(rows) % 2 * 5
    result = grid_search(y, X, f"{options} -e 1e-6", C=[0.02, 0.2, 1], gamma=0.2, folds=folds)
    assert result.best_C == 1
    expected = cross_val_predict(peer(gamma=0.2, tol=1e-6), X, y, cv=PredefinedSplit(folds))
    assert_allclose(result.predictions, expected, atol=1e-4)


@pytest.mark.parametrize("rows", [400, 5200])
def test_neither_memory_nor_threads_nor_an_executor_change_a_bit(rows):
    _, y, X = sample(rows, 70)
    grid = {"C": [0.1, 0.4], "gamma": [0.003, 0.01], "folds": 2, "refit": False}
    expected = grid_search(y, X, "-s 3 -p 1", **grid)
    with ThreadPoolExecutor(2) as executor:
        for memory, keywords in [(0.5, {}), (999, {"threads": 1}), (999, {"executor": executor})]:
            result = grid_search(y, X, f"-s 3 -p 1 -m {memory}", **grid, **keywords)
            assert_array_equal(result.scores, expected.scores)
            assert_array_equal(result.predictions, expected.predictions)


def test_a_long_path_of_warm_starts_does_not_magnify_rounding():
    options = "-s 4 -g 1 -e 1e-7 -v 4"
    result = grid_search(targets, X, options, C=10.0 ** np.arange(-20, 1), refit=False)
    assert result.scores[-1] == pytest.approx(svmtrain(targets, X, options), rel=1e-5)


def test_the_published_choices_on_heart_scale(data_folder):
    y, X = (part[:150] for part in libsvmread(data_folder / "heart_scale"))
    grid = {"C": 2 ** np.arange(0, 10.1, 0.5), "gamma": 2 ** np.arange(-8, 1.1, 0.5)}
    result = grid_search(
        y, X, "-t 2", **grid, folds=np.loadtxt(data_folder / "heart_150_folds.txt")
    )
    assert (result.best_C, round(result.best_gamma, 5), round(result.best_score, 2)) == (
        8,
        0.01105,
        84.67,
    )
    assert SVMcgForClass(y, X, 0, 10, -8, 1, 3, 0.5, 0.5) == (86, 4, 0.03125)


def test_the_default_grid_and_ties():
    y = np.repeat([0, 1], 10)
    with pytest.warns(UserWarning, match="edge in C and gamma"):
        result = grid_search(y, 50.0 * y[:, None])
    assert_array_equal(np.log2(result.axes["C"]), range(-5, 16, 2))
    assert_array_equal(np.log2(result.axes["gamma"]), range(-15, 4, 2))
    assert (result.best_C, result.best_gamma, result.best_score) == (2**-5, 2**-15, 100)
    assert result.on_edge == ("C", "gamma")
    assert list(grid_search(labels, X, "-c 2 -v 3").axes) == ["gamma"]


def test_balanced_accuracy_and_weightless_rows():
    weights = np.arange(len(X)) % 10 > 0
    result = grid_search(
        labels, X, C=1, gamma=0.2, scoring="balanced_accuracy", sample_weight=weights
    )
    assert_array_equal(np.isnan(result.predictions), ~weights)
    recalls = [np.mean(result.predictions[weights & (labels == c)] == c) for c in range(3)]
    assert result.best_score == pytest.approx(100 * np.mean(recalls))


def test_failed_points_are_marked_and_the_search_goes_on():
    with pytest.warns(UserWarning, match="1 of 2 points failed.*infeasible"):
        result = grid_search(labels, X, "-s 1 -g 1", nu=[0.99, 0.4])
    assert_array_equal(np.isnan(result.scores), [True, False])
    assert list(result.failures) == [(0,)]
    with pytest.warns(UserWarning, match="too large"):
        assert grid_search(labels, X, "-t 1 -c 1 -g 0.5", degree=[999, 2]).best_params == {
            "degree": 2
        }


def test_points_that_do_not_converge_are_marked():
    with pytest.warns(ConvergenceWarning, match="1 of 2 points"):
        result = grid_search(
            labels[:60] > 0, X[:60] * [1, 1, 1, 1e6], "-t 0", C=[1e-14, 1e4], folds=2, refit=False
        )
    assert_array_equal(result.converged, [True, False])


def test_a_list_of_kernels_is_an_axis():
    kernels = [w * Polynomial(2) + (1 - w) * RBF(0.5) for w in (0, 0.5, 1)] + [lambda A, B: A @ B.T]
    result = grid_search(labels, X, "-e 1e-7", C=[1, 8], kernel=kernels)
    for (i, C), (j, kernel) in product(enumerate([1, 8]), enumerate(kernels)):
        assert result.scores[i, j] == svmtrain(labels, X, f"-e 1e-7 -v 5 -c {C}", kernel=kernel)
    assert result.best_params["kernel"] is kernels[result.best_index[1]]


def test_a_result_pickles_and_plots():
    result = pickle.loads(pickle.dumps(grid_search(labels, X, C=[1, 4, 16], gamma=[1, 0.25])))
    ax = result.plot(Figure().subplots())
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("log2 C", "log2 gamma")
    assert_array_equal(ax.lines[0].get_xydata(), np.log2([[result.best_C, result.best_gamma]]))
    curve = grid_search(labels, X, "-t 0", C=[4, 1])
    assert_array_equal(curve.plot(Figure().subplots()).lines[0].get_ydata(), curve.scores[::-1])


@pytest.mark.parametrize(
    ("options", "keywords", "message"),
    [
        ("-t 0", {"gamma": [1]}, "gamma has no effect with this"),
        ("", {"gamma": [1], "kernel": RBF()}, "list kernels"),
        ("", {"C": []}, "has 0"),
        ("", {"C": [1, -1]}, "must be positive"),
        ("", {"folds": 1}, "folds"),
        ("", {"folds": [1, 2]}, "folds has 2 values"),
        ("", {"folds": np.ones(150)}, "two folds"),
        ("-s 3", {"scoring": "accuracy"}, "scoring"),
        ("-s 1", {"nu": [0.99]}, "infeasible"),
    ],
)
def test_bad_arguments_are_named(options, keywords, message):
    with pytest.raises(ValueError, match=message):
        grid_search(labels, X, options, **keywords)


def test_bad_data_is_an_error_and_not_a_failed_point():
    with pytest.raises(ValueError, match="row 3, column 1"):
        grid_search(labels, np.where(X[3, 1] == X, np.nan, X))


def test_pickle_format_1_keeps_loading():
    result = pickle.loads((Path(__file__).parent / "fixtures/search-1.pickle").read_bytes())
    kernels = [0.5 * RBF(9) + Polynomial(2) * RBF(9), np.inner]
    expected = grid_search(labels[:30], X[:30], "-e 1e-8", C=[0.5, 2], kernel=kernels)
    assert result.axes == expected.axes
    assert_array_equal(result.scores, expected.scores)
    values = [svmpredict(None, X, found.model, "-q")[2] for found in (result, expected)]
    assert_allclose(*values, atol=1e-5)
