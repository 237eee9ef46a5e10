"""How an entry of the sweep is declared.

As in pytest, a function gets its arguments by their names: they are the parts of the input, or
fixtures. They are made once for each input, before the clock starts. The part `is_ours` tells a
fixture which side it serves.
"""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from inspect import signature
from pathlib import Path
from typing import Any, Self

Function = Callable[..., Any]
_FIXTURES: dict[str, Function] = {}

# How far two right answers may differ, on average, if they come from:
# two solvers that each stop within a tolerance of 0.001;
SOLVED = 0.01
# the same sums in another order;
EXACT = 1e-9
# a peer that computes in float32, or prints six digits;
ROUNDED = 1e-3
# cross-validation on different folds.
FOLDED = 0.15


@dataclass(frozen=True, eq=False)
class Input:
    """Data in a small and a large size. `make(*sizes[size])` returns its parts, by name."""

    name: str
    make: Callable[..., dict[str, Any]]
    sizes: dict[str, tuple[int, ...]]
    description: str = ""

    def converted(self, form: str, convert: Function) -> Self:
        """The same numbers, with the matrices in another form."""

        def make(*size: int) -> dict[str, Any]:
            parts = self.make(*size)
            return parts | {name: convert(parts[name]) for name in ("X", "X_test") if name in parts}

        return replace(self, name=f"{self.name}, {form}", make=make, description="")


@dataclass(frozen=True)
class Entry:
    """A call, and its peer's. Without `theirs`, the peer runs `ours` with its own fixtures."""

    name: str
    inputs: Sequence[Input]
    ours: Function
    theirs: Function | None = None
    _: KW_ONLY
    # Makes the part `subject`, which is this entry's own fixture.
    subject: Function = lambda: None
    # None if users have nothing else to run.
    peer: str | None = "scikit-learn"
    # Turns either side's `result` into numbers, outside the timing.
    answer: Function = lambda result: result
    # The mean difference between the two answers, over their mean size.
    tolerance: float = SOLVED
    # Whether ours starts Python, and the peer does not.
    starts_python: bool = False


def fixture(function: Function) -> Function:
    _FIXTURES[function.__name__] = function
    return function


def fixtures(**functions: Function) -> None:
    _FIXTURES.update(functions)


class Scope(dict[str, Any]):
    """An input's parts, and the fixtures made from them so far."""

    def __missing__(self, name: str) -> Any:
        self[name] = self.bind(_FIXTURES[name])()
        return self[name]

    def bind(self, function: Function, **given: Any) -> Callable[[], Any]:
        names = signature(function).parameters
        return partial(function, *(given[name] if name in given else self[name] for name in names))


def fresh(name: str) -> str:
    """The name of a file that no earlier turn has left behind."""
    Path(name).unlink(missing_ok=True)
    return name
