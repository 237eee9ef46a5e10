"""Every public name has a numpydoc docstring that matches its signature, and examples that run."""

import doctest
import inspect
import re
from enum import Enum
from importlib import import_module

import pytest
from matplotlib import pyplot

MODULES = ["", ".estimators", ".kernels", ".plot", ".svmutil"]
# Users get objects of these classes from margrave, and do not call the constructors.
NOT_CONSTRUCTED = {
    "Accuracy",
    "ConvergenceWarning",
    "Evaluation",
    "Model",
    "PCAResult",
    "PrincipalComponents",
    "Recognition",
    "Scaling",
    "SearchResult",
    "svm_model",
}


def public_members(kind):
    """The members that margrave defines. scikit-learn adds the `set_..._request` methods."""
    ours = [base for base in kind.__mro__ if base.__module__.startswith("margrave")]
    names = {name for base in ours for name in vars(base)}
    return sorted(
        name for name in names if not re.fullmatch(r"_(?!_call__).*|set_.*_request", name)
    )


PUBLIC = {
    f"{module.__name__}.{name}": value
    for module in (import_module(f"margrave{suffix}") for suffix in MODULES)
    for name in module.__all__
    if inspect.isclass(value := getattr(module, name)) or inspect.isfunction(value)
}
CLASSES = {name: value for name, value in PUBLIC.items() if inspect.isclass(value)}
METHODS = {
    f"{name}.{member}": value
    for name, kind in CLASSES.items()
    for member in public_members(kind)
    if inspect.isfunction(value := getattr(kind, member)) or inspect.ismethod(value)
}
EVERYTHING = PUBLIC | METHODS


def sections(value):
    parts = re.split(r"^(\w[\w ]*)\n-{3,}\n", inspect.cleandoc(value.__doc__), flags=re.MULTILINE)
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def entries(value, section):
    """The names that a section explains. Each entry needs an indented description."""
    heads = re.findall(
        r"^(\w+(?:, \w+)*)(?: : .*)?\n    \S", sections(value).get(section, ""), re.M
    )
    return [name for head in heads for name in head.split(", ")]


@pytest.mark.parametrize("name", EVERYTHING)
def test_parameters_and_result_are_documented(name):
    value = EVERYTHING[name]
    if value.__name__ in NOT_CONSTRUCTED or isinstance(value, type(Enum)):
        assert not entries(value, "Parameters")
        return
    signature = inspect.signature(value)
    assert entries(value, "Parameters") == [name for name in signature.parameters if name != "self"]
    if name not in CLASSES and signature.return_annotation not in ("None", None):
        assert "Returns" in sections(value)


@pytest.mark.parametrize("name", CLASSES)
def test_attributes_are_documented(name):
    kind = CLASSES[name]
    attributes = {member for member in public_members(kind) if f"{name}.{member}" not in METHODS}
    assert attributes <= {*entries(kind, "Attributes"), *entries(kind, "Parameters")}


@pytest.mark.parametrize("name", [name for name in CLASSES if ".estimators." in name])
def test_an_estimator_documents_what_it_learns(name):
    fitted = CLASSES[name]().fit([[0, 1], [1, 3], [2, 2], [4, 0]], [0, 0, 1, 1])
    learnt = {attribute for attribute in vars(fitted) if re.fullmatch(r"[a-z]\w*_", attribute)}
    assert learnt <= set(entries(CLASSES[name], "Attributes"))


@pytest.mark.parametrize(
    "name", [name for name, value in EVERYTHING.items() if name in PUBLIC or ">>>" in value.__doc__]
)
@pytest.mark.usefixtures("in_scratch")
def test_the_examples_run(name, request):
    pyplot.switch_backend("agg")
    request.addfinalizer(lambda: pyplot.close("all"))
    # The namespace is empty, so an example must import all that it uses.
    text = sections(EVERYTHING[name])["Examples"]
    result = doctest.DocTestRunner(verbose=False).run(
        doctest.DocTestParser().get_doctest(text, {}, name, None, 0)
    )
    assert result.attempted
    assert not result.failed


@pytest.mark.parametrize("name", CLASSES)
def test_a_class_has_its_public_name(name):
    """Pickles hold this name, so private modules may move."""
    assert f"{CLASSES[name].__module__}.{CLASSES[name].__qualname__}" == name
