"""docs/reference.md has every public name with its signature, and nothing that is gone."""

import inspect
import re
import tomllib
from importlib import import_module

import pandas as pd
import pytest
from sklearn.base import BaseEstimator

import margrave
from manual import ROOT, sections
from margrave import _cli, estimators, kernels, svmutil
from pictures import patterns
from problems import toy

SECTIONS = sections(ROOT / "docs" / "reference.md")
MODULES = [
    "margrave",
    "margrave.estimators",
    "margrave.kernels",
    "margrave.plot",
    "margrave.svmutil",
]
WITHOUT_MEMBERS = {"ConvergenceWarning", "kernel_names", "svm_forms"}
# Like the classes of results, these have constructors that are not for users.
NOT_CONSTRUCTED = {"Kernel", "Scaling", *WITHOUT_MEMBERS}


@pytest.fixture(scope="module")
def results():
    """An object of each class that margrave makes, by the class's name."""
    y, X = toy(40)
    model = margrave.svmtrain(y, X, "-t 0 -q")
    evaluation = margrave.Recognizer(classifier="nearest").fit(*patterns(1)).evaluate(*patterns(2))
    return by_class(
        model,
        margrave.svmpredict(y, X, model, "-q")[1],
        margrave.grid_search(y, X, C=1, gamma=1),
        margrave.pca(X),
        margrave.Moments(X).pca(),
        evaluation,
        evaluation.answers[0],
        svmutil.svm_train(y, X, "-q"),
    )


@pytest.fixture(scope="module")
def objects(results):
    """An object of each class with members, since a class does not show all its attributes."""
    y, X = toy(40)
    frame = pd.DataFrame(X).add_prefix("column")
    made = [getattr(estimators, name)() for name in estimators.__all__]
    return results | by_class(
        *(estimator.fit(frame, y) for estimator in made),
        estimators.SVC(probability=True).fit(frame, y),
        estimators.NuSVC(probability=True).fit(frame, y),
        *(getattr(kernels, name)() for name in kernels.__all__),
        margrave.Moments(X),
        margrave.Recognizer(),
        margrave.Scaling.fit(X),
        svmutil.svm_parameter(),
        svmutil.svm_problem(y, X),
    )


def by_class(*objects):
    return {type(value).__name__: value for value in objects}


def quoted(text):
    return re.findall(r"`(.*?)`", text)


def rows(text):
    return [line.split("|")[1:-1] for line in text.splitlines() if line.startswith("| `")]


def entries(text):
    """The signature, or "", of each name in the first column."""
    found = (entry.partition("(") for row in rows(text) for entry in quoted(row[0]))
    return {name.rpartition(".")[2]: bracket + rest for name, bracket, rest in found}


def signature(function):
    """As the page writes it: without annotations, and with double quotes."""
    parameters = inspect.signature(function).parameters.values()
    plain = [parameter.replace(annotation=parameter.empty) for parameter in parameters]
    return str(inspect.Signature(plain)).replace("'", '"')


def members(value):
    """The signature, or "", of each public member that margrave defines."""
    kind, found = type(value), {}
    ours = [base for base in kind.__mro__ if base.__module__.startswith("margrave")]
    names = set(getattr(value, "__dict__", ())).union(*map(vars, ours))
    if isinstance(value, kernels.Kernel | BaseEstimator):
        names -= set(inspect.signature(kind).parameters)
    # scikit-learn adds methods for routing metadata to every subclass.
    for name in (name for name in names if not re.fullmatch(r"_.*|set_\w+_request", name)):
        found[name] = signature(getattr(value, name)) if callable(getattr(kind, name, 0)) else ""
    if kind is kernels.Kernel:
        found["__call__"] = signature(value)
    return found


@pytest.mark.parametrize("name", MODULES)
def test_names(name, results):
    module, expected = import_module(name), {}
    for public in module.__all__:
        value = getattr(module, public)
        called = callable(value) and public not in {*results, *NOT_CONSTRUCTED}
        expected[public] = signature(value) if called else ""
    assert entries(SECTIONS[f"`{name}`"].partition("\n### ")[0]) == expected


@pytest.mark.parametrize("name", MODULES)
def test_members(name, objects):
    module, documented = import_module(name), {}
    for part in SECTIONS[f"`{name}`"].split("\n### ")[1:]:
        for owner in quoted(part.partition("\n")[0]):
            documented.setdefault(owner, {}).update(entries(part))
    classes = {public for public in module.__all__ if inspect.isclass(getattr(module, public))}
    assert set(documented) <= classes
    for owner in classes - WITHOUT_MEMBERS:
        assert documented.get(owner, {}) == members(objects[owner]), owner


def flags(text):
    return set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", text))


def test_commands():
    table = {name: row[1] for row in rows(SECTIONS["Commands"]) for name in quoted(row[0])}
    scripts = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["scripts"]
    assert {"margrave", *table} == {*scripts, *(f"margrave {name}" for name in _cli._COMMANDS)}
    for name in _cli._COMMANDS:
        usage = import_module(f"margrave._cli.{name}").__doc__
        explained = re.findall(r"^  (-[\w-]+(?:, -[\w-]+)?)", usage, re.MULTILINE)
        assert flags(table[f"margrave {name}"]) == flags(" ".join(explained)), name


def test_environment_variables():
    files = [*ROOT.glob("rust/*/src/**/*.rs"), *ROOT.glob("python/**/*.py")]
    source = "".join(file.read_text("utf-8") for file in [*files, ROOT / "tests" / "conftest.py"])
    read = re.findall(
        r'"(MARGRAVE_\w+)"|(?:env::var\w*|environ\.get|getenv|_variable)\("(\w+)"', source
    )
    expected = {"".join(groups) for groups in read} - {"PYTHONPATH"}
    assert set(entries(SECTIONS["Environment variables"])) == expected
