"""Every way to train and predict, behind one set of calls.

An interface is made from `(y, X, options)`, which trains it. It has the `model`, and gives
`labels`, `values` and `probabilities` for new rows. Columns follow the labels in ascending order.
"""

import contextlib
import io
import warnings
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import sparse

import margrave
from margrave import estimators, svmutil
from margrave._cli import predict, train
from reference import FIELDS, ONE_CLASS, PRECOMPUTED, dense


class Matlab:
    """`svmtrain` and `svmpredict`."""

    def __init__(self, y, X, options="", **keywords):
        self.model = self.train(y, X, f"-q {options}", **keywords)

    def train(self, y, X, options, **keywords):
        return margrave.svmtrain(y, X, options, **keywords)

    def predict(self, X, options):
        return margrave.svmpredict(None, X, self.model, options)

    @staticmethod
    def validate(y, X, options, **keywords):
        return margrave.svmtrain(y, X, options, **keywords)

    def labels(self, X):
        return np.asarray(self.predict(X, "-q")[0])

    def decisions(self, X):
        """In the interface's own order and sign."""
        return np.asarray(self.predict(X, "-q")[2])

    def values(self, X):
        """The one decision function, which favours the larger label."""
        [values] = self.decisions(X).T
        return values * np.sign(-np.diff(self.model.Label)).prod()

    def probabilities(self, X):
        return np.asarray(self.predict(X, "-q -b 1")[2])[:, self.model.Label.argsort()]


class Search(Matlab):
    """The model of a `grid_search` over one point."""

    def train(self, y, X, options, **keywords):
        folds = np.arange(np.size(y)) // 2 % 2 if np.size(y) > 2 else 2
        return margrave.grid_search(y, X, f"-c 1 -g 0 {options}", folds=folds, **keywords).model

    @staticmethod
    def validate(y, X, options, **keywords):
        return margrave.grid_search(
            y, X, f"-c 1 -g 0 {options}", refit=False, **keywords
        ).best_score


class Svmutil(Matlab):
    def train(self, y, X, options):
        self.wrapped = svmutil.svm_train(y, X, options)
        return self.wrapped.model

    def predict(self, X, options):
        return svmutil.svm_predict([], X, self.wrapped, options)

    validate = staticmethod(svmutil.svm_train)


class Estimators(Matlab):
    def train(self, y, X, options, **keywords):
        flags = svmutil.svm_parameter(options)
        kind = ["SVC", "NuSVC", "OneClassSVM", "SVR", "NuSVR"][flags.svm_type]
        settings = {
            "kernel": ["linear", "poly", "rbf", "sigmoid", "precomputed"][flags.kernel_type],
            **{name: getattr(flags, name) for name in ["C", "nu", "degree", "coef0"]},
            "gamma": flags.gamma or "auto",
            "tol": flags.eps,
            "epsilon": flags.p,
            "probability": bool(flags.probability),
            "random_state": 0,
        }
        self.estimator = getattr(estimators, kind)()
        known = self.estimator.get_params()
        self.estimator.set_params(**{name: settings[name] for name in settings.keys() & known})
        # Which forms of y an estimator takes is scikit-learn's rule, and in its checks.
        y = np.asarray(y, float).ravel()
        return self.estimator.fit(self.rows(X), y, **keywords).to_model()

    def rows(self, X):
        return X[:, 1:] if self.estimator.kernel == "precomputed" else X

    def labels(self, X):
        return self.estimator.predict(self.rows(X))

    def values(self, X):
        return getattr(self.estimator, "decision_function", self.estimator.predict)(self.rows(X))

    decisions = values

    def probabilities(self, X):
        return self.estimator.predict_proba(self.rows(X))


class Programs(Matlab):
    """`svm-train` and `svm-predict`, in this process and the current folder."""

    def train(self, y, X, options):
        self.numbered = "-t 4" in options
        self.run(train, f"{options} {self.write(y, X, self.numbered)} model")
        self.text, self.loaded = Path("model").read_text(), margrave.load_model("model")
        fields = {name: getattr(self.loaded, name) for name in FIELDS}
        # A file does not tell which rows its support vectors were.
        rows = dense(X)[:, : self.loaded.SVs.shape[1]].tolist()
        places = [rows.index(vector) + 1 for vector in self.loaded.SVs.toarray().tolist()]
        return SimpleNamespace(**fields | {"sv_indices": np.array(places, int)})

    def predict(self, X, options):
        Path("model").write_text(self.text)
        data = self.write(np.zeros(dense(X).shape[0]), X, self.numbered)
        self.run(predict, f"{options} {data} model out")
        table = np.loadtxt("out", skiprows=int("-b 1" in options), ndmin=2)
        if "-b 1" in options:
            return table[:, 0], None, table[:, 1:]
        if self.loaded.Parameters[0] > ONE_CLASS:
            return table[:, 0], None, table
        # The program writes no decision values, so they come from its model.
        X = X if self.loaded.Parameters[1] == PRECOMPUTED else sparse.csr_array(X)
        labels, _, values = margrave.svmpredict(None, X, self.loaded, options)
        np.testing.assert_array_equal(table[:, 0], labels)
        return labels, None, values

    @classmethod
    def validate(cls, y, X, options):
        printed = cls.run(train, f"{options} {cls.write(y, X, '-t 4' in options)}")
        return float(printed.splitlines()[0].split("=")[1].strip("%"))

    @staticmethod
    def write(y, X, numbered):
        margrave.libsvmwrite("data", y, X, zero_based=numbered)
        return "data"

    @staticmethod
    def run(program, line):
        """Returns what the program prints, and repeats its warnings as Python's."""
        out, errors = io.StringIO(), io.StringIO()
        with contextlib.redirect_stdout(out), contextlib.redirect_stderr(errors):
            program.run(line.split())
        for note in errors.getvalue().splitlines():
            category = margrave.ConvergenceWarning if "stopped short" in note else UserWarning
            warnings.warn(note, category, stacklevel=2)
        return out.getvalue()


ALL = [Matlab, Svmutil, Estimators, Programs, Search]


def through(*interfaces):
    """Limits the `fit` fixture to those interfaces that can express a test."""
    return pytest.mark.parametrize("fit", interfaces, indirect=True)


with_arrays = through(Matlab, Svmutil, Estimators, Search)
with_flags = through(Matlab, Svmutil, Programs, Search)
with_weights = through(Matlab, Estimators, Search)
