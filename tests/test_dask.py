"""A real local cluster, whose workers are processes, gives one machine's results."""

import os
import re
from pathlib import Path

import numpy as np
import pytest
from dask.distributed import Client
from numpy.testing import assert_allclose, assert_array_equal

from margrave import grid_search, pca, svmpredict
from problems import toy

# Dask's own warnings, about ports and sockets, are not ours to fix.
pytestmark = pytest.mark.filterwarnings("ignore")
y, X = toy(230)


@pytest.fixture(scope="module")
def client():
    with Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as it:
        yield it


def assert_same_search(result, expected):
    assert_array_equal(result.scores, expected.scores)
    assert_array_equal(result.predictions, expected.predictions)
    assert_array_equal(result.model.sv_coef, expected.model.sv_coef)


def test_the_manual(client):
    page = (Path(__file__).parents[1] / "docs/search.md").read_text(encoding="utf-8")
    code = "".join(re.findall(r"```python\n(.*?)```", page.partition("## Clusters")[2], re.DOTALL))
    names = {"y": y, "X": X, "grid_search": grid_search, "client": client}
    exec(code.replace("client = Client()", ""), names)

    expected = grid_search(y, X)
    assert_same_search(names["result"], expected)
    assert_array_equal(names["labels"], svmpredict(None, X, expected.model, "-q")[0])
    assert_allclose(names["scores"], pca(X, num_components=2).score, atol=1e-12)


def test_a_search_outlives_a_worker(client, tmp_path):
    victim = tmp_path / "victim"

    def mortal(A, B):
        try:
            with victim.open("x") as file:
                file.write(str(os.getpid()))
        except FileExistsError:
            return (A @ B.T + 1) ** 2
        os._exit(1)

    workers = client.run(os.getpid).values()
    grid = {
        "C": [0.1, 1],
        "kernel": [lambda A, B: A @ B.T, mortal, lambda A, B: np.exp(A @ B.T / 9)],
    }
    result = grid_search(y, X, **grid, threads=1, executor=client.get_executor())
    assert int(victim.read_text()) in workers
    assert_same_search(result, grid_search(y, X, **grid, threads=1))
