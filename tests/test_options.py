"""Option strings, keywords and printed lines."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from interfaces import with_flags
from margrave import svmpredict, svmtrain
from problems import targets, toy
from reference import assert_same_model, with_serials

y, X = toy(60)


@pytest.mark.parametrize(
    ("options", "plain"),
    [
        ("", "-s 0 -t 2 -d 3 -g 0.25 -r 0 -c 1 -n 0.5 -p 0.1 -m 1024 -e 0.001 -h 1 -b 0"),
        ("-g 0", ""),
        ("  -c\t8\n-g  .5 ", "-c 8 -g 0.5"),
        ("-c 2 -c 8", "-c 8"),
        ("-c +8e0 -g 5E-1 -t 1.0", "-c 8 -g 0.5 -t 1"),
        ("-n 7 -p -1", ""),
        ("-s 1 -c 0", "-s 1"),
    ],
)
def test_spellings_and_defaults(options, plain):
    assert_same_model(svmtrain(y, X, options), svmtrain(y, X, plain))


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ("-g 1/13", "1/13"),
        ("-c 2^3", "2^3"),
        ("-c 8-g 0.5", "8-g"),
        ("-c 8-v 3", "8-v"),
        ("-g bestg", "bestg"),
        ("-c 1,5", "1,5"),
        ("-c nan", "nan"),
        ("-c inf", "inf"),
        ("-c 1e999", "1e999"),
        ("-x 1", "-x"),
        ("-c8", "-c8"),
        ("-cost 8", "-cost"),
        ("-c 8 -v3", "-v3"),
        ("c 8", '"c"'),
        ("\N{EN DASH}c 8", "\N{EN DASH}c"),
        ("-q 1", '"1"'),
        ("-w 2", '"-w"'),
        ("-w1.5 2", "-w1.5"),
        ("-c", "-c needs a value"),
        ("-c -g 1", '"-g"'),
        ("-d 2.7", "2.7"),
        *((options, options[:2]) for options in ["-s 5", "-t 5", "-s -1", "-d -1", "-h 2", "-b 2"]),
        *((options, options[:2]) for options in ["-v 1", "-g -1", "-c 0", "-m 0", "-e 0"]),
        ("-s 1 -n 0", "-n"),
        ("-s 2 -n 1.5", "-n"),
        ("-s 3 -p -1", "-p"),
        ("-w1 -2", "-w"),
    ],
)
def test_what_libsvm_would_misread_is_an_error_that_names_it(options, named):
    with pytest.raises(ValueError, match=re.escape(named)):
        svmtrain(y, X, options)


@with_flags
@pytest.mark.parametrize("options", ["-g 1/13", "-c 2^3", "-c 8-g 0.5", "-x"])
def test_every_interface_names_the_word(fit, options):
    with pytest.raises(ValueError, match=re.escape(options.split()[:2][-1])):
        fit(y, X, options)


@with_flags
def test_every_interface_warns_of_a_glued_flag(fit):
    with pytest.warns(UserWarning, match='"-v3".*ignored'):
        assert fit(y, X, "-g 0.011-v3").model.Parameters[3] == 0.011


@pytest.mark.parametrize("value", ["0.011", "11e-3"])
def test_a_glued_flag_is_ignored_with_a_warning(value):
    with pytest.warns(UserWarning, match='"-v3".*ignored') as caught:
        model = svmtrain(y, X, f"-g {value}-v3 -c 8")
    assert caught[0].filename == __file__
    assert_same_model(model, svmtrain(y, X, "-g 0.011 -c 8"))


@pytest.mark.parametrize(
    ("keywords", "error"),
    [
        ({"options": ["-c", "8"]}, TypeError),
        ({"seed": -1}, ValueError),
        ({"seed": 2**32}, ValueError),
        ({"seed": 1.5}, TypeError),
        ({"threads": 0}, ValueError),
        ({"threads": 10**6}, ValueError),
        ({"threads": "2"}, TypeError),
    ],
)
def test_bad_keywords_are_named(keywords, error):
    with pytest.raises(error, match=next(iter(keywords))):
        svmtrain(y, X, **keywords)


@pytest.mark.parametrize(
    ("options", "named"), [("-c 1", '"-c"'), ("-b 2", "-b"), ("-b", "-b"), ("-b 1", "with -b 1")]
)
def test_bad_prediction_options(options, named):
    with pytest.raises(ValueError, match=named):
        svmpredict(y, X, svmtrain(y, X), options)


def test_a_score_in_place_of_a_model_is_explained():
    with pytest.raises(TypeError, match="with -v, svmtrain returns a score"):
        svmpredict(y, X, svmtrain(y, X, "-v 2"))


def test_more_folds_than_rows_leave_one_out():
    with pytest.warns(UserWarning, match="-v 100 exceeds the 60 rows"):
        assert svmtrain(y, X, "-v 100") == svmtrain(y, X, "-v 60")
    with pytest.raises(ValueError, match="two rows"):
        svmtrain(y[:1], X[:1], "-v 2")


def test_every_interface_shows_the_shape_of_a_precomputed_kernel(fit):
    K = X @ X.T
    for wrong in [K, with_serials(K)[:, :-1]]:
        with pytest.raises(ValueError, match=r"\(60, 6[01]\)"):
            fit(y, wrong, "-t 4")
    with pytest.raises(ValueError, match=r"needs \(5, (at least )?6[01]\)|expecting 60"):
        fit(y, with_serials(K), "-t 4 -c 1e-3").labels(K[:5, :30])


def test_precomputed_kernels_of_the_wrong_shape():
    K = X @ X.T
    for wrong in [K, with_serials(K)[:, :-1], np.column_stack([K, K[:, 0]])]:
        with pytest.raises(ValueError, match=r"shape \(60, 61\)"):
            svmtrain(y, wrong, "-t 4")
    model = svmtrain(y, with_serials(K), "-t 4")
    for wrong in [K[:5], np.ones((5, 62))]:
        with pytest.raises(ValueError, match=r"needs \(5, 61\)"):
            svmpredict(None, wrong, model)


def test_precomputed_rows_may_be_a_shuffled_subset():
    K, rows = with_serials(X @ X.T), np.random.default_rng(0).permutation(60)[:40]
    model = svmtrain(y[rows], K[rows], "-t 4 -e 1e-8")
    assert_array_equal(model.SVs.toarray()[:, 0], rows[model.sv_indices - 1] + 1)
    K[:, 0] = -7.5
    expected = svmpredict(None, X, svmtrain(y[rows], X[rows], "-t 0 -e 1e-8"))[2]
    assert_allclose(svmpredict(None, K, model)[2], expected, atol=1e-5)


@pytest.mark.parametrize("svm_type", range(5))
def test_result_lines(svm_type, capsys):
    t = targets(X, svm_type) if svm_type > 2 else y
    model = svmtrain(t, X, f"-q -s {svm_type}")
    svmpredict(t, X, model, "-q")
    assert np.isnan(svmpredict(None, X, model)[1]).all()
    assert capsys.readouterr() == ("", "")

    labels, accuracy, _ = svmpredict(t, X, model)
    right, error, r2 = np.sum(labels == t), np.mean((labels - t) ** 2), np.corrcoef(labels, t) ** 2
    assert_allclose(accuracy, [100 * right / 60, error, r2[0, 1]])
    score = svmtrain(t, X, f"-q -s {svm_type} -v 3")
    assert type(score) is float
    lines = capsys.readouterr().out.splitlines()
    if svm_type > 2:
        assert lines[:3] == [
            f"Mean squared error = {error:g} (regression)",
            f"Squared correlation coefficient = {r2[0, 1]:g} (regression)",
            f"Cross Validation Mean squared error = {score:g}",
        ]
        assert re.fullmatch(r"Cross Validation Squared correlation coefficient = 0\.\d+", lines[3])
    else:
        assert lines == [
            f"Accuracy = {100 * right / 60:g}% ({right}/60) (classification)",
            f"Cross Validation Accuracy = {score:g}%",
        ]


def test_lines_about_probabilities(capsys):
    model = svmtrain(y, X, "-s 3 -b 1")
    laplace = (
        "Prob. model for test data: target value = predicted value + z,\n"
        "z: Laplace distribution e^(-|z|/sigma)/(2sigma),sigma="
    )
    assert capsys.readouterr().out.endswith(f"{laplace} {model.ProbA[0]:g}\n")
    svmpredict(None, X, model, "-b 1")
    assert capsys.readouterr().out == f"{laplace}{model.ProbA[0]:g}\n"
    svmpredict(None, X, model)
    unused = "Model supports probability estimates, but disabled in prediction.\n"
    assert capsys.readouterr().out == unused


def test_correlation_with_a_constant_is_nan():
    accuracy = svmpredict(np.full(60, 0.1), X, svmtrain(y, X))[1]
    assert accuracy.percent == 0
    assert np.isnan(accuracy.squared_correlation)
