"""The examples in the docstrings of the recogniser and the pictures run as they are written."""

import doctest

import pytest
from matplotlib import pyplot

import margrave
from margrave import plot

NAMES = ["Evaluation", "Recognition", "Recognizer", "im2bw", "rgb2gray"]
PUBLIC = [*(getattr(margrave, name) for name in NAMES), *(getattr(plot, n) for n in plot.__all__)]


@pytest.mark.parametrize("public", PUBLIC, ids=lambda public: public.__name__)
def test_the_example(public):
    pyplot.switch_backend("agg")
    example = doctest.DocTestParser().get_doctest(public.__doc__, {}, public.__name__, None, 0)
    failed, attempted = doctest.DocTestRunner(verbose=False).run(example)
    pyplot.close("all")
    assert attempted
    assert not failed
