"""MAT-files of versions 5 to 7, as far as a model needs them: real matrices, structs and cells.

SciPy's reader is not used, because a damaged type code or size can crash it, and Python with it.
The layout is that of MathWorks' "MAT-File Format": nested elements, each with a type and a size.
"""

from __future__ import annotations

import io
import math
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from struct import pack, unpack_from
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.io import savemat

_HEADER_BYTES = 128
# The header's last bytes hold the version, and show the byte order.
_ORDERS = {b"\x00\x01IM": "<", b"\x01\x00MI": ">"}
_VERSION_7_3 = (b"\x00\x02IM", b"\x02\x00MI")
# Types of element.
_NUMBERS = {
    1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 9: "f8", 12: "i8", 13: "u8",
}  # fmt: skip
_MATRIX, _COMPRESSED = 14, 15
# Classes of matrix, and the flag of a complex one.
_CELL, _STRUCT, _SPARSE, _DENSE, _COMPLEX = 1, 2, 5, range(6, 16), 0x800
# A matrix's class, shape and name lie within this many bytes of its start.
_PREFACE_BYTES = 1024
# zlib gets this much at a time, so that Ctrl-C is answered even if the data expands 1,000 times.
_STEP_BYTES = 64 << 10
# How deep a model may lie inside cells and structs.
_MOST_DEPTH = 16

# The type and content of each element.
_Elements: TypeAlias = Iterator[tuple[int, memoryview]]
# Matrices by name. Each function decodes its matrix, or gives None if that is not numeric.
Fields: TypeAlias = dict[str, Callable[[], Any]]
# Structs, each with MATLAB's expression for it, such as `results{2}.svm`.
Structs: TypeAlias = Iterator[tuple[str, Fields]]


def read_variables(file: io.BufferedReader) -> tuple[Fields, Structs]:
    """The variables, and all structs in them. Nothing is unpacked before it is needed."""
    mark = file.read(_HEADER_BYTES)[_HEADER_BYTES - 4 :]
    if mark in _VERSION_7_3:
        raise _refusal("MAT-files of version 7.3 cannot be read")
    _require(mark in _ORDERS, "it lacks the header")
    parser = _Parser(_ORDERS[mark])
    variables: Fields = {}
    containers = {}
    for kind, content in parser.elements(memoryview(file.read())):
        _require(kind in (_MATRIX, _COMPRESSED), "an element is no variable")
        start = content if kind == _MATRIX else _inflate(content, _PREFACE_BYTES)[8:]
        group, _, name = parser.preface(parser.elements(start))
        variables[name] = partial(parser.variable, kind, content)
        if group in (_CELL, _STRUCT):
            containers[name] = kind, content
    found = (parser.structs(name, parser.unpacked(*packed)) for name, packed in containers.items())
    return variables, chain.from_iterable(found)


def file_of(variables: dict[str, Any]) -> bytes:
    """The bytes of a file. Each variable is compressed, which also gives it a checksum."""
    pieces = []
    for name, value in variables.items():
        plain: Any = io.BytesIO()
        savemat(plain, {name: value}, oned_as="column")
        # SciPy would compress in one slow call that Ctrl-C cannot end.
        content, packer = plain.getbuffer(), zlib.compressobj(zlib.Z_BEST_SPEED)
        packed = [*map(packer.compress, _steps(content[_HEADER_BYTES:])), packer.flush()]
        pieces += [pack("=II", _COMPRESSED, sum(map(len, packed))), *packed]
    return b"".join([content[:_HEADER_BYTES], *pieces])


class _Parser(NamedTuple):
    order: str

    def unpacked(self, kind: int, content: memoryview) -> memoryview:
        if kind == _MATRIX:
            return content
        size = 8 + self.tag(_inflate(content, 8))[1]
        # Asking for more than the size makes zlib verify the checksum at the end.
        return _next(self.elements(_inflate(content, size + 8, whole=True)))[1]

    def variable(self, kind: int, content: memoryview) -> Any:
        return self.matrix(self.unpacked(kind, content))

    def tag(self, content: memoryview) -> tuple[int, int]:
        _require(len(content) >= 8, "it is cut short")
        return unpack_from(f"{self.order}II", content)

    def elements(self, content: memoryview) -> _Elements:
        while content:
            (kind, size), start = self.tag(content), 8
            if kind >> 16:  # A small element shares its first word between type and size.
                (size, kind), start = divmod(kind, 1 << 16), 4
            end = start + size
            _require(end <= len(content), "it is cut short")
            yield kind, content[start:end]
            content = content[end if kind == _COMPRESSED else end + -end % 8 :]

    def numbers(self, parts: _Elements, kinds: str = "iu") -> NDArray[Any]:
        kind, content = _next(parts)
        _require(_NUMBERS.get(kind, "?")[0] in kinds, "an element is of the wrong type")
        dtype = np.dtype(self.order + _NUMBERS[kind])
        return np.frombuffer(content, dtype, len(content) // dtype.itemsize)

    def preface(self, parts: _Elements) -> tuple[int, list[int], str]:
        """The class, shape and name of a matrix; class 0 for any that a model cannot hold."""
        flags = int(self.numbers(parts)[:1].sum())
        if flags & _COMPLEX or (group := flags & 0xFF) not in (_CELL, _STRUCT, _SPARSE, *_DENSE):
            return 0, [], ""
        shape = self.numbers(parts)
        _require(2 <= len(shape) <= 64 and shape.min() >= 0, "a matrix has no proper shape")
        return group, shape.tolist(), _name(_next(parts)[1])

    def matrix(self, content: memoryview) -> Any:
        if not content:
            return np.empty((0, 0))
        parts = self.elements(content)
        group, shape, _ = self.preface(parts)
        if group in _DENSE:
            values = self.numbers(parts, "iuf")
            _require(len(values) == math.prod(shape), "a matrix does not fit its shape")
            return values.astype(np.float64).reshape(shape, order="F")
        return self.sparse(shape, parts) if group == _SPARSE else None

    def sparse(self, shape: list[int], parts: _Elements) -> Any:
        rows, starts, values = self.numbers(parts), self.numbers(parts), self.numbers(parts, "iuf")
        # SciPy's conversions trust the indices. Only the entries in use count.
        whole = len(shape) == 2 and len(starts) == shape[1] + 1 and shape[0] < 2**31
        _require(whole and starts[0] == 0, "a sparse matrix does not fit its shape")
        rows, values = rows[: starts[-1]], values[: starts[-1]]
        whole = len(rows) == len(values) == starts[-1] and bool(np.all(starts[:-1] <= starts[1:]))
        _require(whole and np.all((rows >= 0) & (rows < shape[0])), "a sparse matrix is damaged")
        entries = values.astype(np.float64), rows.astype(np.int32), starts.astype(np.int32)
        return sparse.csc_array(entries, shape=(shape[0], shape[1]))

    def structs(self, name: str, content: memoryview, depth: int = 0) -> Structs:
        if not content or depth > _MOST_DEPTH:
            return
        parts = self.elements(content)
        group, shape, _ = self.preface(parts)
        if group == _CELL:
            for k, (_, item) in enumerate(parts, 1):
                yield from self.structs(f"{name}{{{k}}}", item, depth + 1)
        elif group == _STRUCT:
            length, text = int(self.numbers(parts)[:1].sum()), _next(parts)[1]
            keys = [_name(text[i : i + length]) for i in range(0, len(text), max(length, 1))]
            # The fields of one struct of an array follow those of the struct before it.
            for k, values in enumerate(zip(*[parts] * len(keys), strict=False), 1):
                own = name if math.prod(shape) == 1 else f"{name}({k})"
                fields = {key: value for key, (_, value) in zip(keys, values, strict=True)}
                yield own, {key: partial(self.matrix, value) for key, value in fields.items()}
                for key, value in fields.items():
                    yield from self.structs(f"{own}.{key}", value, depth + 1)


def _inflate(packed: memoryview, most: int, *, whole: bool = False) -> memoryview:
    unpacker, content = zlib.decompressobj(), bytearray()
    try:
        for step in _steps(packed):
            if len(content) < most and not unpacker.eof:
                content += unpacker.decompress(step, most - len(content))
    except zlib.error as error:
        raise _refusal(f"not a whole MAT-file ({error})") from None
    _require(unpacker.eof or not whole, "a compressed variable does not end where it should")
    return memoryview(content)


def _steps(content: memoryview) -> Iterator[memoryview]:
    return (content[start : start + _STEP_BYTES] for start in range(0, len(content), _STEP_BYTES))


def _next(parts: _Elements) -> tuple[int, memoryview]:
    for part in parts:
        return part
    raise _refusal("not a whole MAT-file (a matrix lacks a part)")


def _name(content: memoryview) -> str:
    return bytes(content).partition(b"\0")[0].decode(errors="replace")


def _require(condition: object, cause: str) -> None:
    if not condition:
        raise _refusal(f"not a whole MAT-file ({cause})")


def _refusal(cause: str) -> ValueError:
    return ValueError(f"{cause}; in MATLAB or Octave, save the model with -v7")
