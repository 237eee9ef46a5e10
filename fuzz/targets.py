"""What must hold for any input to each of our parsers, and inputs to start from.

A target gets the input and the name of a scratch file. A parser may refuse with a ValueError;
any other exception, a panic, a crash or a hang is a finding.
"""

import io
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np
from scipy import sparse
from scipy.io import savemat

from margrave import Recognizer, Scaling, _core, libsvmread, libsvmwrite, load_model
from margrave._io.compression import streamed

FIXTURES = Path(__file__).parents[1] / "tests" / "fixtures"
ROWS = sparse.csr_array([[1.0, 0, -2, 0.5], [0, 0, 0, 0], [3, 1e9, 1e-9, 7]])
# Parts the names and contents of an archive's members.
BOUNDARY = b"\n--\n"


def data(content: bytes, path: Path) -> None:
    """The reader agrees with the checker and with Python, and what it reads can be written."""
    path.write_bytes(content)
    try:
        faults = _core.check_file(streamed(path), False, lambda *_: None)
    except ValueError:
        faults = 1
    try:
        y, X = libsvmread(path, zero_based=True)
    except ValueError:
        assert faults
        return
    assert not faults
    assert _samples(y, X) == _plainly_parsed(content)
    libsvmwrite(path, y, X, zero_based=True)
    assert _samples(*libsvmread(path, zero_based=True)) == _samples(y, X)
    with suppress(ValueError):
        assert np.isfinite(Scaling.fit(X).transform(X).data).all()


def _samples(y: Any, X: Any) -> list[tuple[float, dict[int, float]]]:
    spans = map(slice, X.indptr, X.indptr[1:])
    rows = (zip(X.indices[span].tolist(), X.data[span].tolist(), strict=True) for span in spans)
    return [(label, {j: v for j, v in row if v}) for label, row in zip(y, rows, strict=True)]


def _plainly_parsed(content: bytes) -> list[tuple[float, dict[int, float]]]:
    samples = []
    for line in content.removeprefix("\ufeff".encode()).splitlines():
        text = re.sub(rb"qid:[^ \t\f]*", b"", line.partition(b"#")[0])
        if numbers := [float(word) for word in text.replace(b":", b" ").split()]:
            pairs = zip(numbers[1::2], numbers[2::2], strict=True)
            samples.append((numbers[0], {int(j): v for j, v in pairs if v}))
    return samples


def model(content: bytes, path: Path) -> None:
    """A model that loads predicts no NaN, and predicts the same once saved and loaded."""
    path.write_bytes(content)
    try:
        loaded = load_model(path)
    except ValueError:
        return
    answers = _answers(loaded)
    with suppress(ValueError):  # For labels that the format cannot hold.
        loaded.save(path)
    assert _answers(load_model(path)) == answers


def _answers(model: Any) -> list[list[float]]:
    answers = []
    for rows in (ROWS, ROWS[:1]):
        for output in ("decisions", "probabilities"):
            with suppress(ValueError):
                answers.append(np.column_stack(model._predict(rows, output, 1)).ravel())
                assert not np.isnan(answers[-1]).any()
    return [answer.tolist() for answer in answers]


def matlab(content: bytes, path: Path) -> None:
    """The same for a MAT-file."""
    model(content, path.with_suffix(".mat"))


def _mat_file(*, compressed: bool) -> bytes:
    loaded, file = load_model(FIXTURES / "three-classes.model"), io.BytesIO()
    names = ["Parameters", "nr_class", "totalSV", "rho", "Label", "ProbA", "ProbB", "nSV"]
    struct = {name: getattr(loaded, name) for name in [*names, "sv_coef", "SVs"]}
    savemat(file, {"note": "text", "model": struct}, do_compression=compressed)
    return file.getvalue()


def ranges(content: bytes, path: Path) -> None:
    """A scaling that loads gives finite values, and is the same once saved and loaded."""
    path.write_bytes(content)
    try:
        scaling = Scaling.load(path)
    except ValueError:
        return
    with suppress(ValueError):
        assert np.isfinite(scaling.transform(ROWS).data).all()
    with suppress(ValueError):
        assert np.isfinite(scaling.transform(ROWS.toarray())).all()
    with suppress(ValueError):
        assert np.isfinite(scaling.inverse_y(scaling.transform_y(ROWS.data))).all()
    scaling.save(path)
    copy = Scaling.load(path)
    assert (copy.limits, copy.ranges) == (scaling.limits, scaling.ranges)


def options(content: bytes, _: Path) -> None:
    """Every program's options, as a command line and as a string, hold only finite numbers."""
    text = content.decode(errors="surrogateescape")
    kinds = {
        "-q": "nothing",
        "-b": "0 or 1",
        "--seed": "integer",
        "-y": "two numbers",
        "-s": "text",
    }
    with suppress(ValueError):
        _core.train_arguments(text.split(" "))
    for words in (content.decode(errors="replace"), text.split(" ")):
        with suppress(ValueError):
            assert np.isfinite(_core.Flags(words, kinds).given.get("-y", 0)).all()
    with suppress(ValueError):
        parameters = _core.Parameters.from_flags(text)
        names = ("gamma", "coef0", "C", "nu", "epsilon", "tol", "cache_size", "class_weights")
        assert all(np.isfinite(getattr(parameters, name)).all() for name in names)


def recognizer(content: bytes, path: Path) -> None:
    """A recogniser that loads can describe itself, recognise and be saved.

    The input is an archive, or else its members, so that checksums do not stop every mutation.
    """
    if content.startswith(b"PK"):
        path.write_bytes(content)
    else:
        pieces = content.split(BOUNDARY)
        with ZipFile(path, "w") as archive:
            for name, member in zip(pieces[::2], pieces[1::2], strict=False):
                archive.writestr("".join(re.findall(r"[\w./]", str(name)[2:])) or "_", member)
    try:
        loaded = Recognizer.load(path, threads=1)
    except ValueError:
        return
    repr(loaded)
    with suppress(ValueError):
        [answer] = loaded.recognize(np.zeros((1, *loaded.shape)))
        assert answer.label in (*loaded.classes, None)
        assert answer.match is None or isinstance(answer.match, str)
    loaded.save(path)
    assert Recognizer.load(path).classes == loaded.classes


def _members(path: Path) -> bytes:
    with ZipFile(path) as archive:
        return BOUNDARY.join(
            piece for name in archive.namelist() for piece in (name.encode(), archive.read(name))
        )


_HEADERS = [
    "svm_type nu_svr;kernel_type linear;nr_class 2;total_sv 2;rho -2;probA 0.5",
    "svm_type one_class;kernel_type sigmoid;gamma 0,5;coef0 -1;nr_class 2;total_sv 2;rho inf;"
    "prob_density_marks -5 -4 -3 -2 -1 1 2 3 4 5",
    "svm_type nu_svc;kernel_type polynomial;degree 3;gamma 1e-3;coef0 1;nr_class 2;total_sv 2;"
    "rho 0;label 1 -1;probA -1;probB 0.1;nr_sv 1 1",
    "svm_type epsilon_svr;kernel_type precomputed;nr_class 2;total_sv 2;rho 1",
    "margrave_format 1;svm_type epsilon_svr;kernel_type combined;nr_class 2;total_sv 2;rho 1;"
    "formula product sum linear norm_product scale 2 sigmoid 0.1 -1",
]
_RECOGNIZERS = sorted(FIXTURES.glob("*.mgv"))

TARGETS: dict[str, tuple[Callable[[bytes, Path], None], list[bytes]]] = {
    "data": (data, [b"1 1:0.5 3:-2\n-1\n", b"\xef\xbb\xbf+1 qid:2 7:1e-310\t0: 4 # c\r\n\r2.5"]),
    "model": (
        model,
        [path.read_bytes() for path in sorted(FIXTURES.glob("*.model"))]
        + [f"{header};SV;1 0:1;-1 0:2;".replace(";", "\n").encode() for header in _HEADERS],
    ),
    "matlab": (matlab, [_mat_file(compressed=False), _mat_file(compressed=True)]),
    "ranges": (ranges, [b"x\n-1 1\n1 0.338 10\n3 -4 4\n", b"y\n0 1\n5 50\nx\n0 1e9\n0 -1e308 1\n"]),
    "options": (
        options,
        [
            b"-s 1 -t 1 -d 2 -g 0.011-v3 -r -1 -c 8 -n 0.5 -p 1 -m 9 -e 1e-3 -h 0 -w-1 2 -v 5",
            b"-b 1 -q data model",
            b"-l 0 -u 1 -y -1 1 -s range data",
            b"-s 1 --seed 7 data 20",
            b"--strict data",
        ],
    ),
    "recognizer": (recognizer, [*map(Path.read_bytes, _RECOGNIZERS), *map(_members, _RECOGNIZERS)]),
}
