"""The fuzzers' targets still work, and hold on their seeds and on simple damage to them."""

import runpy
from pathlib import Path

import numpy as np
import pytest

TARGETS = runpy.run_path(str(Path(__file__).parents[1] / "fuzz" / "targets.py"))["TARGETS"]


@pytest.mark.parametrize("name", TARGETS)
@pytest.mark.filterwarnings("ignore")
def test_targets(name, tmp_path):
    (check, seeds), rng = TARGETS[name], np.random.default_rng(0)
    for seed in seeds:
        check(seed, tmp_path / name)
        for place, other in rng.integers(len(seed), size=(20, 2)):
            check(seed[:place] + seed[other : other + 1] + seed[place + 1 :], tmp_path / name)
