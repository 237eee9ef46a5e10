"""Reading text, start-up, and the programs beside Debian's: `python -m benches.programs [CASES]`.

Programs are timed from launch to exit, with their files in the page cache.
"""

import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from sklearn.datasets import load_svmlight_file

from benches.cases import CASES, SvmCase
from benches.measure import best_time
from margrave import libsvmread, libsvmwrite, svmpredict, svmtrain

# Once margrave is installed, its own programs come first on PATH.
_DEBIAN = Path("/usr/bin")
_DEFAULT_CASES = ["heart", "mnist-10k", "adult", "ijcnn1", "news-rbf"]
_HEADER = ["Case", "Task", "margrave (s)", "Peer (s)", "Lead", "Peer", "In memory (s)", "Agreement"]


def _run(*words: str | Path) -> bytes:
    return subprocess.run(words, capture_output=True, check=True).stdout


def _ours(program: str, *arguments: str | Path) -> bytes:
    """Runs what the installed script runs."""
    entry = program.replace("-", "_")
    return _run(
        sys.executable,
        "-c",
        f"from margrave._cli import {entry}; raise SystemExit({entry}())",
        *arguments,
    )


def _theirs(program: str, *arguments: str | Path) -> bytes:
    return _run(_DEBIAN / program, *arguments)


def _race(ours: Callable[[], Any], theirs: Callable[[], Any]) -> tuple[list[str], Any, Any]:
    """The cells for both times and the lead, and both results."""
    (mine, result), (peer, reference) = best_time(ours), best_time(theirs)
    return [f"{mine:.4f}", f"{peer:.4f}", f"{peer / mine:.1f}x"], result, reference


def _same(equal: bool) -> str:
    return "same" if equal else "DIFFERENT"


def _score(printed: bytes) -> str:
    return printed.decode().split(" = ")[1].split()[0]


def _rows(case: SvmCase, folder: Path) -> Iterator[list[str]]:
    X, y, X_test, y_test = case.data()
    train, test, model, peer_model, out = (folder / name for name in "abcde")
    libsvmwrite(train, y, X)
    libsvmwrite(test, y_test, X_test)

    cells, (_, read), (reference, _) = _race(
        partial(libsvmread, train), partial(load_svmlight_file, train)
    )
    task = f"read {train.stat().st_size / 1e6:.2g} MB"
    yield [task, *cells, "load_svmlight_file", "", _same((read != reference).nnz == 0)]

    options = [*case.options.split(), "-q"]
    fit = partial(_ours, "svm-train", *options, train, model)
    if case.name == "heart":
        cells, _, _ = _race(fit, partial(_run, sys.executable, "-c", "pass"))
        yield ["start-up and svm-train", *cells, "bare Python", "", ""]
    cells, _, _ = _race(fit, partial(_theirs, "svm-train", *options, train, peer_model))
    seconds, trained = best_time(partial(svmtrain, y, X, " ".join(options)))
    yield ["svm-train", *cells, "Debian", f"{seconds:.4f}", ""]

    cells, mine, peer = _race(
        partial(_ours, "svm-predict", test, model, out),
        partial(_theirs, "svm-predict", test, peer_model, out),
    )
    seconds, _ = best_time(partial(svmpredict, y_test, X_test, trained, "-q"))
    yield ["svm-predict", *cells, "Debian", f"{seconds:.4f}", f"{_score(mine)}, {_score(peer)}"]

    # With the default lower limit, wide sparse data would become gigabytes of text.
    scale = "svm-scale", "-l", "0", train
    cells, mine, peer = _race(partial(_ours, *scale), partial(_theirs, *scale))
    yield ["svm-scale -l 0", *cells, "Debian", "", _same(mine == peer)]


def _print(cells: list[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    if not (_DEBIAN / "svm-train").exists():
        raise SystemExit("This benchmark needs Debian's programs: apt-get install libsvm-tools")
    _print(_HEADER)
    _print(["---"] * len(_HEADER))
    for name in sys.argv[1:] or _DEFAULT_CASES:
        case = CASES.get(name)
        if not isinstance(case, SvmCase):
            raise SystemExit(f"{name} is not an SVM case of benches/cases.py")
        with TemporaryDirectory() as folder:
            for row in _rows(case, Path(folder)):
                _print([name, *row])


if __name__ == "__main__":
    main()
