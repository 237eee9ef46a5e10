"""An object of every kind that a user can pickle, and how each one behaves.

`python tests/stored.py FOLDER` pickles them with the installed release, and records their
behaviour beside them. Never write a folder again: a new format gets a new folder.
"""

import pickle
import sys
import warnings
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.metrics.pairwise import laplacian_kernel

import margrave
from margrave import estimators, kernels, svmutil
from pictures import patterns

RANDOM = np.random.RandomState(0)
X, NEW = RANDOM.normal(size=(24, 4)), RANDOM.normal(size=(5, 4))
X[X < -0.8] = 0
TARGET = X[:, 0] - X[:, 2]
THREE, TWO = np.digitize(TARGET, [-0.4, 0.4]), np.sign(TARGET + 0.1)
SERIALS = np.column_stack([np.arange(1.0, 25), X @ X.T])
WORDS = ["aab", "aba", "aaa", "bcb", "bbc", "cbc"]
COLUMNS = ["a", "b", "c", "d"]
MIXED = 0.7 * kernels.Polynomial(2, 0.5, 1) + kernels.RBF() * kernels.Cosine()
TRAIN, TEST = patterns(1, 5), patterns(2, 2)


def shared_letters(A, B):
    return np.array([[float(len(set(a) & set(b))) for b in B] for a in A])


def fields(value, names):
    return {name: getattr(value, name) for name in names.split()}


def write_data(first):
    """Writes X as a data file whose indices count from `first`."""
    rows = (" ".join(f"{j}:{x}" for j, x in enumerate(row, first) if x) for row in X)
    Path("data").write_text("".join(f"{y} {row}\n" for y, row in zip(TWO, rows, strict=True)))
    return "data"


# Each group is a function that makes its objects by name, and one that observes an object.


def make_models():
    def train(y, rows, options="", **keywords):
        return margrave.svmtrain(y, rows, f"-q {options}", **keywords)

    train(THREE, X).save("model")
    return {
        "c-svc": train(THREE, X, "-b 1"),
        "nu-svc": train(TWO, X, "-s 1 -t 1 -r 1"),
        "one-class": train(TWO, X, "-s 2 -b 1"),
        "epsilon-svr": train(TARGET, X, "-s 3 -t 3 -b 1"),
        "nu-svr": train(TARGET, X, "-s 4"),
        "linear": train(THREE, X, "-t 0"),
        "sparse": train(TWO, sparse.csr_array(X)),
        "indices from 0": train(*margrave.libsvmread(write_data(0))),
        "indices from 1": train(*margrave.libsvmread(write_data(1))),
        "loaded": margrave.load_model("model"),
        "precomputed": train(TWO, SERIALS, "-t 4"),
        "combined": train(THREE, X, kernel=MIXED),
        "function": train(THREE, X, "-b 1", kernel=laplacian_kernel),
        "function of sparse rows": train(TWO, sparse.csr_array(X), kernel=laplacian_kernel),
        "function of words": train([0, 0, 0, 1, 1, 1], WORDS, kernel=shared_letters),
    }


def observe_models(name, model):
    rows = {"precomputed": SERIALS, "function of words": ["ab", "cb"]}.get(name, NEW)
    seen = fields(
        model,
        "Parameters nr_class Label totalSV nSV SVs sv_indices sv_coef rho ProbA ProbB "
        "Prob_density_marks iterations objective converged" + " w" * (name == "linear"),
    )
    seen["predicted"] = margrave.svmpredict(None, rows, model, "-q")[::2]
    if model.ProbA.size or model.Prob_density_marks.size:
        seen["probabilities"] = margrave.svmpredict(None, rows, model, "-q -b 1")[2]
    if name.startswith("indices"):
        model.save("model")
        vectors = Path("model").read_text().partition("\nSV\n")[2]
        seen["indices"] = [word.partition(":")[0] for word in vectors.split() if ":" in word]
    return seen


def make_kernels():
    simple = {name: getattr(kernels, name)() for name in kernels.__all__ if name != "Kernel"}
    return simple | {
        "parameters": kernels.Sigmoid(0.2, -1),
        "scaled": 2 * kernels.RBF(0.3),
        "sum": MIXED,
        "product": (kernels.Linear() + kernels.NormProduct()) * kernels.RBF(),
    }


def observe_kernels(name, kernel):
    return {"text": repr(kernel), "values": kernel(NEW, X[:3]), "doubled": (kernel + kernel)(NEW)}


def make_results():
    return {
        "accuracy": margrave.svmpredict(TWO, X, margrave.svmtrain(TWO, X, "-q"), "-q")[1],
        "search": margrave.grid_search(THREE, X, C=[1, 4], gamma=[0.1, 1], folds=3),
        "search of kernels": margrave.grid_search(
            TARGET, X, "-s 3", C=1, kernel=[MIXED, kernels.Linear()], folds=3, refit=False
        ),
    }


def observe_results(name, result):
    if name == "accuracy":
        return fields(result, "percent mean_squared_error squared_correlation")
    return fields(
        result,
        "best_C best_gamma best_params best_score best_index predictions axes scoring scores "
        "converged failures on_edge",
    ) | {"model": result.model and observe_models("", result.model)}


def make_scalings():
    margrave.Scaling.fit(X, y=TARGET).save("ranges")
    return {
        "dense": margrave.Scaling.fit(X),
        "targets": margrave.Scaling.fit(sparse.csr_array(X), 0, 2, y=TARGET, y_limits=(0, 1)),
        "loaded targets": margrave.Scaling.load("ranges"),
        "indices from 0": margrave.Scaling.fit(margrave.libsvmread(write_data(0))[1]),
    }


def observe_scalings(name, scaling):
    seen = fields(scaling, "limits ranges") | {"scaled": scaling.transform(NEW)}
    if "targets" in name:
        seen["y"] = scaling.transform_y(TARGET), scaling.inverse_y(TARGET)
    return seen


def make_components():
    return {
        "result": margrave.pca(X),
        "result of two": margrave.pca(X, num_components=2),
        "result with weights": margrave.pca(X, weights=1 + THREE, variable_weights="variance"),
        "result without centring": margrave.pca(X, centered=False),
        "components": margrave.Moments(X).pca(num_components=3),
        "moments": margrave.Moments(X[:10]) + margrave.Moments(sparse.csr_array(X[10:])),
    }


def observe_components(name, pca):
    if name == "moments":
        more = (pca + margrave.Moments(NEW)).pca()
        return fields(pca, "count mean") | observe_components("", more)
    scores = pca.transform(NEW, whiten=True)
    return fields(pca, "coeff latent explained mu" + " score tsquared" * ("result" in name)) | {
        "scores": scores,
        "rows": pca.inverse_transform(scores, whiten=True),
        "needed": pca.components_for(60),
    }


def make_recognizers():
    svm = margrave.Recognizer(probability=True, whiten=True, components=3).fit(*TRAIN)
    nearest = margrave.Recognizer(classifier="nearest", max_distance=0.3, size=(4, 3), threads=1)
    nearest.fit(*TRAIN).save("saved.mgv")
    evaluation = nearest.evaluate(*TEST)
    return {
        "svm": svm,
        "svm with flags": margrave.Recognizer(svm="-t 0", binarize=0.5).fit(TRAIN[0], THREE[:15]),
        "nearest": nearest,
        "loaded": margrave.Recognizer.load("saved.mgv"),
        "not fitted": margrave.Recognizer(classifier="nearest", components=2, progress=False),
        "settings": nearest.settings,
        "recognition": evaluation.answers[0],
        "evaluation": svm.evaluate(*TEST),
        "evaluation after printing": str(evaluation) and evaluation,
    }


def observe_recognizers(name, value):
    if name == "settings":
        return fields(
            value,
            "size binarize energy components whiten classifier svm balanced probability "
            "max_distance",
        )
    if name == "recognition":
        return fields(value, "name label probability distance match")
    if name.startswith("evaluation"):
        return fields(
            value,
            "accuracy right total summary answers truth images mistakes classes precision recall "
            "f1 confusion",
        )
    if name == "not fitted":
        value.fit(*TRAIN)
    value.save("again.mgv")
    return fields(value, "classes shape mean components") | {
        "settings": observe_recognizers("settings", value.settings),
        "answers": value.recognize(TEST[0]),
        "answers after saving": margrave.Recognizer.load("again.mgv").recognize(TEST[0]),
        "scores": value.transform(TEST[0]),
        "search": value.search and observe_results("search", value.search),
    }


def make_estimators():
    names = np.array(["low", "middle", "high"])[THREE]
    return {
        "SVC": estimators.SVC(probability=True, random_state=0).fit(X, names),
        "SVC of a frame": estimators.SVC(kernel="linear").fit(frame(X), TWO),
        "SVC of sparse rows": estimators.SVC(class_weight="balanced").fit(sparse.csr_array(X), TWO),
        "SVC precomputed": estimators.SVC(kernel="precomputed").fit(X @ X.T, THREE),
        "SVC combined": estimators.SVC(kernel=MIXED).fit(X, THREE),
        "SVC function": estimators.SVC(kernel=laplacian_kernel).fit(X, THREE),
        "SVC from a model": estimators.SVC.from_model(margrave.svmtrain(THREE, X, "-q")),
        "SVC not fitted": estimators.SVC(C=3, gamma=0.5),
        "NuSVC": estimators.NuSVC(nu=0.3, decision_function_shape="ovo").fit(X, THREE),
        "SVR": estimators.SVR(kernel="poly").fit(X, TARGET),
        "NuSVR": estimators.NuSVR().fit(X, TARGET),
        "OneClassSVM": estimators.OneClassSVM().fit(X),
        "PCA": estimators.PCA(2, whiten=True).fit(X),
        "PCA of a frame": estimators.PCA(3).set_output(transform="pandas").fit(frame(X)),
        "PCA in blocks": estimators.PCA(2).partial_fit(X),
        "PCA not fitted": estimators.PCA(0.8),
    }


def frame(rows):
    """Its column names are plain objects, which every version of pandas loads."""
    return pd.DataFrame(rows, columns=pd.Index(COLUMNS, object))


def observe_estimators(name, estimator):
    seen = {"parameters": estimator.get_params()}
    if "not fitted" in name:
        return seen
    rows = frame(NEW) if "frame" in name else NEW @ X.T if "precomputed" in name else NEW
    if "blocks" in name:
        estimator.partial_fit(NEW)
    attributes = (
        "support_ support_vectors_ n_support_ dual_coef_ intercept_ coef_ n_iter_ shape_fit_ "
        "classes_ class_weight_ probA_ probB_ offset_ n_features_in_ feature_names_in_ "
        "components_ n_components_ mean_ explained_variance_ explained_variance_ratio_ "
        "singular_values_ noise_variance_ n_samples_"
    )
    methods = "predict decision_function predict_proba score_samples transform"
    seen |= {key: getattr(estimator, key) for key in attributes.split() if hasattr(estimator, key)}
    return seen | {m: getattr(estimator, m)(rows) for m in methods.split() if hasattr(estimator, m)}


def make_matrices():
    matrices = {}
    for first in (0, 1):
        read = margrave.libsvmread(write_data(first))[1]
        problem = svmutil.svm_read_problem("data", True)[1]
        matrices |= {
            f"libsvmread from {first}": read,
            f"rows from {first}": read[:6],
            f"scaled from {first}": margrave.Scaling.fit(read).transform(read),
            f"svm_read_problem from {first}": problem,
            f"csr_scale from {first}": svmutil.csr_scale(
                problem, svmutil.csr_find_scale_param(problem, 0)
            ),
        }
    return matrices


def observe_matrices(name, matrix):
    return {"values": matrix, "rows": matrix[1:3], "product": matrix @ NEW.T}


def make_svmutil():
    lists = [row[: 3 + i % 2] for i, row in enumerate(X.tolist())]
    forms = {"array": X, "lists": X.tolist(), "ragged lists": lists, "csr": sparse.csr_matrix(X)}
    for first in (0, 1):
        forms[f"dictionaries from {first}"] = svmutil.svm_read_problem(write_data(first))[1]
        forms[f"a file from {first}"] = svmutil.svm_read_problem("data", True)[1]
    problems = {f"problem of {name}": svmutil.svm_problem(TWO, x) for name, x in forms.items()}
    changed = svmutil.svm_parameter("-t 1")
    changed.C, changed.kernel_type = 7, svmutil.RBF
    model = svmutil.svm_train(THREE, X, "-q -b 1")
    svmutil.svm_save_model("model", model)
    return problems | {
        "problem of a kernel": svmutil.svm_problem(TWO.tolist(), SERIALS, isKernel=True),
        "x of an array": problems["problem of array"].x,
        "x of dictionaries": problems["problem of dictionaries from 1"].x,
        "parameter": svmutil.svm_parameter("-s 1 -t 1 -d 2 -g 0.5 -w1 3 -v 4 --time-limit 9 -q"),
        "parameter changed": changed,
        "model": model,
        "model loaded": svmutil.svm_load_model("model"),
        "model from 0": svmutil.svm_train(problems["problem of dictionaries from 0"], "-q"),
        "model of a regression": svmutil.svm_train(TARGET, X, "-s 3 -b 1 -q"),
        "enumerations": (svmutil.NU_SVR, svmutil.kernel_names.SIGMOID),
    }


def observe_svmutil(name, value):
    kind = name.split()[0]
    if kind == "problem":
        model = svmutil.svm_train(value, "-q -e 1e-9" + " -t 4" * ("kernel" in name))
        # Another solver may differ in the last digits.
        trained = np.round(model.rho, 4), sorted({key for row in model.get_SV() for key in row})
        return fields(value, "y x l n") | {"trained": trained}
    if kind == "parameter":
        return fields(
            value,
            "svm_type kernel_type degree gamma coef0 C nu p eps cache_size shrinking probability "
            "quiet nr_weight weight_label weight cross_validation nr_fold time_limit",
        )
    if kind == "model":
        rows = [dict(enumerate(row, "from 0" not in name)) for row in NEW.tolist()]
        return fields(value, "nr_class l rho label nSV probA probB sv_coef sv_indices") | {
            "param": observe_svmutil("parameter", value.param),
            "vectors": value.get_SV(),
            "predicted": svmutil.svm_predict([], rows, value, "-q")[::2],
        }
    return {"value": [member.name for member in value] if kind == "enumerations" else value}


def make_warnings():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        estimators.SVC(max_iter=1).fit(X, TWO)
        margrave.grid_search(TWO, X, C=[1e-3, 1e-2, 1], gamma=0.25, folds=3)
    estimator, edge = (warning.message for warning in caught)
    return {"convergence": margrave.ConvergenceWarning("short"), "fit": estimator, "edge": edge}


def observe_warnings(name, warning):
    kinds = UserWarning, margrave.ConvergenceWarning
    return {"text": str(warning), "kinds": [isinstance(warning, kind) for kind in kinds]}


GROUPS = {
    name.removeprefix("make_"): (make, globals()[name.replace("make", "observe")])
    for name, make in list(globals().items())
    if name.startswith("make_")
}


def plain(value):
    """`value` in Python's built-in types, so that a record names no class."""
    if sparse.issparse(value):
        value = value.toarray()
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic | pd.DataFrame):
        return np.asarray(value).tolist()
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, int) and not isinstance(value, bool):
        return int(value)
    return getattr(value, "__name__", repr(value)) if callable(value) else value


def write(folder):
    """Writes a file for each group, which holds each object's pickle and behaviour by name."""
    folder.mkdir()
    with TemporaryDirectory() as scratch, chdir(scratch):
        for group, (make, observe) in GROUPS.items():
            # An object is pickled first, because observing it may change it.
            records = {
                name: (pickle.dumps(value), plain(observe(name, value)))
                for name, value in make().items()
            }
            (folder / f"{group}.pickle").write_bytes(pickle.dumps(records))


if __name__ == "__main__":
    import stored  # A pickle must not name `__main__` as the home of a kernel function.

    stored.write(Path(sys.argv[1]).absolute())
