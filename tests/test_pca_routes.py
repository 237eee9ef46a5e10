"""Which solver PCA picks, and that every instruction set gives the same components."""

import doctest
import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from components import noise
from margrave import Moments, PCAResult, PrincipalComponents, _core, pca
from margrave._arrays import as_matrix_any_order
from margrave._pca.arguments import Randomized
from margrave.estimators import PCA


def scattered(n, p, density):
    rng = np.random.default_rng(0)
    X = sparse.csr_array((rng.random((n, p)) < density) * rng.random((n, p)))
    return (X * np.arange(1, p + 1) ** -0.5).tocsr()


ROUTES = [
    ("direct", lambda: noise(300, 40), None),
    ("direct", lambda: noise(300, 40), Randomized(1, 10, 4)),
    ("direct", lambda: scattered(900, 60, 0.1), None),
    ("lanczos on products", lambda: scattered(1500, 1400, 0.1).toarray(), None),
    ("lanczos on products", lambda: scattered(1400, 1500, 0.1).toarray(), None),
    ("lanczos on data", lambda: scattered(1100, 800, 0.01), None),
    ("lanczos on data", lambda: scattered(800, 1100, 0.01), None),
    ("randomized", lambda: scattered(1500, 1400, 0.1).toarray(), Randomized(1, 10, 7)),
    ("randomized", lambda: scattered(1100, 800, 0.01), Randomized(1, 10, 7)),
]


@pytest.mark.parametrize(("solver", "make", "randomized"), ROUTES)
def test_each_solver_is_picked_where_it_is_quickest(solver, make, randomized):
    X = make()
    axes = _core.pca_axes(as_matrix_any_order(X), 3, truncated=True, randomized=randomized)
    assert axes["solver"] == solver
    # Wide data gets its scores without another pass, unless its components are approximate.
    assert (axes["score"] is not None) == (X.shape[0] < X.shape[1])
    whole = _core.pca_axes(as_matrix_any_order(X), 3)
    assert whole["solver"] == "direct"
    assert_allclose(axes["arrays"]["latent"][:3], whole["arrays"]["latent"][:3], 1e-6)
    assert_allclose(axes["left_out"], whole["left_out"], 1e-6)


@pytest.mark.parametrize("shape", [(200, 9), (9, 200)])
def test_tsquared_is_deferred_only_if_components_are_left_out(shape):
    assert "tsquared" in pca(noise(*shape))._arrays
    assert "tsquared" not in pca(noise(*shape), num_components=2)._arrays


def outputs():
    """Variances, components and scores by each route, for shapes that leave tails everywhere."""
    found = {}
    for n, p in [(613, 53), (53, 301)]:
        X = noise(n, p) * (noise(n, p, 1) > 0) * 0.9 ** np.arange(p)
        stamped = np.c_[1e9 * noise(n, 1, 2), X]
        for name, rows, result in [
            ("auto", X, pca(X)),
            ("svd", X, pca(np.asfortranarray(X), algorithm="svd")),
            ("weights", X, pca(X, weights=np.arange(1, n + 1), num_components=5)),
            ("moments", X, Moments(sparse.csr_array(X)).pca()),
            ("huge column", stamped, Moments(stamped).pca()),
        ]:
            scores = result.transform(rows, whiten=True)[:, :5]
            found[f"{name} {n}"] = result.latent[:40], result.coeff[:, :5], scores
    for name, X in [("on data", scattered(1100, 800, 0.01)), ("on products", ROUTES[3][1]())]:
        fitted = PCA(3).fit(X)
        found[name] = fitted.explained_variance_, fitted.components_, fitted.transform(X[:7])
    return {name: [array.tolist() for array in arrays] for name, arrays in found.items()}


@pytest.mark.parametrize("name", _core.AVAILABLE_INSTRUCTION_SETS[1:])
def test_instruction_sets_agree(name, run_python):
    code = """
import json, margrave._core, test_pca_routes
print(json.dumps([margrave._core.INSTRUCTION_SET, test_pca_routes.outputs()]))
"""
    used, found = json.loads(run_python(code, MARGRAVE_SIMD=name).stdout)
    assert used == name
    for case, (variances, coeff, scores) in outputs().items():
        assert_allclose(found[case][0], variances, 1e-9, err_msg=case)
        assert_allclose(found[case][1], coeff, atol=1e-8, err_msg=case)
        assert_allclose(found[case][2], scores, atol=1e-8, err_msg=case)


@pytest.mark.parametrize("public", [pca, PCAResult, PrincipalComponents, Moments, PCA])
def test_the_examples_in_the_docstrings(public):
    test = doctest.DocTestParser().get_doctest(public.__doc__, {}, public.__name__, None, 0)
    failed, attempted = doctest.DocTestRunner().run(test)
    assert attempted
    assert not failed
