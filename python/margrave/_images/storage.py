"""The .mgv file: an uncompressed ZIP archive of `recognizer.json` and NumPy arrays.

Nothing in it is pickled or run. ZIP's checksums reveal damage, and the core judges the SVM.
"""

from __future__ import annotations

import io
import json
import os
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, TypeAlias
from zipfile import ZIP_STORED, BadZipFile, ZipFile, ZipInfo

import numpy as np
from numpy.lib.format import read_array_header_1_0, read_magic, write_array
from numpy.typing import NDArray

from margrave import _core
from margrave._arrays import as_integer
from margrave._images.learning import Gallery, Knowledge, Machine, in_order
from margrave._images.scales import PeakRange
from margrave._images.settings import Settings
from margrave._model import Model
from margrave._pca import PrincipalComponents
from margrave._search import SearchResult

if TYPE_CHECKING:
    from _typeshed import StrPath

_FORMAT = 1
_HEADER = "recognizer.json"
_SPARSE_PARTS = ("starts", "columns", "values")

# A part of the recogniser, by field. Arrays go to `part/field.npy`, the rest into the header.
_Part: TypeAlias = dict[str, Any]


def save(path: StrPath, settings: Settings, knowledge: Knowledge) -> None:
    parts = {
        "settings": asdict(settings),
        "data": {name: getattr(knowledge, name) for name in ("classes", "shape", "count", "peaks")},
        "pca": knowledge.pca._arrays,
        **_classifier_parts(knowledge.classifier),
    }
    header: dict[str, _Part] = {part: {} for part in parts}
    content = io.BytesIO()
    # A bare ZipInfo has a fixed date, so equal recognisers give equal files.
    with ZipFile(content, "w") as archive:
        for part, fields in parts.items():
            for name, value in fields.items():
                if isinstance(value, np.ndarray):
                    with archive.open(ZipInfo(f"{part}/{name}.npy"), "w", force_zip64=True) as file:
                        write_array(file, value, allow_pickle=False)
                else:
                    header[part][name] = value
        archive.writestr(ZipInfo(_HEADER), json.dumps({"format": _FORMAT, "parts": header}))
    _core.write_file(path, content.getvalue())


def load(path: StrPath, threads: int | None) -> tuple[Settings, Knowledge]:
    with open(path, "rb") as file:
        try:
            # ZIP is read from its end, which a device such as /dev/zero lacks.
            _require(file.read(2) == b"PK", "it is no ZIP archive")
            with ZipFile(file) as archive:
                members, size = archive.infolist(), os.fstat(file.fileno()).st_size
                # With these two, nothing that is read can be larger than the file.
                _require(all(m.compress_type == ZIP_STORED for m in members), "it is compressed")
                _require(sum(m.compress_size for m in members) <= size, "its members overlap")
                header = json.loads(archive.read(_HEADER))
                if header["format"] == _FORMAT:
                    return _assemble(_with_arrays(header["parts"], archive), threads)
        except MemoryError:
            raise
        except Exception as error:  # ZIP, JSON, NumPy and the core each have their own.
            if isinstance(error, KeyError):
                cause = f"missing: {error.args[0]}"
            else:
                cause = str(error) if isinstance(error, BadZipFile | ValueError) else repr(error)
            raise ValueError(f"{os.fspath(path)}: not a whole recogniser ({cause})") from None
    raise ValueError(
        f"{os.fspath(path)}: the recogniser is in format {header['format']}, and this version "
        f"reads format {_FORMAT}; upgrade margrave"
    )


def _classifier_parts(classifier: Machine | Gallery) -> dict[str, _Part]:
    if isinstance(classifier, Gallery):
        return {"gallery": classifier._asdict()}
    svm: _Part = dict(classifier.model._core.state())
    svm.update(zip((*_SPARSE_PARTS, "features"), svm.pop("vectors"), strict=True))
    if (search := classifier.search) is None:
        return {"svm": svm}
    # The recogniser's search has no model, and RBF fits of bounded scores do not fail.
    kept = {
        name: value for name, value in vars(search).items() if name not in ("failures", "model")
    }
    return {"svm": svm, "search": kept}


def _with_arrays(parts: dict[str, _Part], archive: ZipFile) -> dict[str, _Part]:
    for member in archive.namelist():
        if member.endswith(".npy"):
            part, name = member.removesuffix(".npy").split("/")
            parts[part][name] = _array(archive.read(member))
    return parts


def _array(content: bytes) -> NDArray[Any]:
    """NumPy's own reader would allocate whatever shape the header claims."""
    file = io.BytesIO(content)
    _require(read_magic(file) == (1, 0), "an array has an unknown header")
    shape, fortran, dtype = read_array_header_1_0(file)
    _require(dtype.kind in "biuf", "an array does not hold numbers")
    values = np.frombuffer(content, dtype, offset=file.tell())
    return values.astype(dtype.newbyteorder("=")).reshape(shape, order="F" if fortran else "C")


def _assemble(parts: dict[str, _Part], threads: int | None) -> tuple[Settings, Knowledge]:
    settings, data = Settings(**parts["settings"]), parts["data"]
    classes, count = tuple(data["classes"]), as_integer(data["count"], "count", 1)
    height, width = (as_integer(side, "shape", 1) for side in data["shape"])
    _require(settings.size in (None, (width, height)), "its size is not that of its images")
    _require(classes == in_order(classes), "its classes are not distinct labels in order")
    pca = PrincipalComponents(parts["pca"], threads)
    pixels, components = pca.coeff.shape
    _require(pca.mu.shape == (height * width,) == (pixels,), "its components do not fit its images")
    _require(all(map(_is_finite, parts["pca"].values())), "its components are not finite")
    _require(pca.latent.shape == pca.explained.shape == (len(pca.latent),), "it lacks variances")
    _require(len(pca.latent) >= components > 0, "it lacks variances")
    # Projecting an image makes the core check what is left.
    pca.transform(pca.mu[None], whiten=True)

    classifier: Machine | Gallery
    if settings.classifier == "nearest":
        classifier = gallery = Gallery(**parts["gallery"])
        whole = (
            gallery.scores.shape == (count, components)
            and gallery.images.shape == (count, height, width)
            and gallery.classes.shape == (len(gallery.names),) == (count,)
            and gallery.classes.dtype.kind == "i"
            and gallery.images.dtype == np.uint8
            and gallery.scores.flags.c_contiguous
            and isinstance(gallery.names, list)
            and all(isinstance(name, str) for name in gallery.names)
        )
        _require(whole and _is_finite(gallery.scores), "its training images do not fit together")
        places = gallery.classes.tolist()
    else:
        classifier = machine = _machine(parts["svm"], parts.get("search"))
        _require(parts["svm"]["width"] == components, "its SVM does not fit its components")
        places = machine.model.Label.tolist()
    _require(bool(places) and set(places) <= set(range(len(classes))), "it lacks class names")
    if (peaks := data.get("peaks")) is not None:
        peaks = PeakRange(*peaks)
        _require(0 < peaks.low <= peaks.high <= 1, "its grey levels are out of range")
    return settings, Knowledge(classes, (height, width), count, pca, classifier, peaks)


def _machine(svm: _Part, search: _Part | None) -> Machine:
    starts, columns, values = (svm[name] for name in _SPARSE_PARTS)
    # JSON has no tuples, and the size of uintp depends on the machine.
    state: Any = svm | {
        "parameters": tuple(svm["parameters"]),
        "reports": [tuple(report) for report in svm["reports"]],
        "class_sizes": svm["class_sizes"].astype(np.uintp),
        "vectors": (starts.astype(np.uintp), columns, values, svm["features"]),
    }
    model = Model(_core.Model(state))
    return Machine(model, None if search is None else _search_result(search))


def _search_result(part: _Part) -> SearchResult:
    axes = {name: list(map(float, part["axes"][name])) for name in ("C", "gamma")}
    shape, best = tuple(map(len, axes.values())), tuple(part["best_index"])
    whole = (
        part["scores"].shape == part["converged"].shape == shape
        and (part["scores"].dtype, part["converged"].dtype) == (np.float64, np.bool_)
        and all(type(i) is int and 0 <= i < size for i, size in zip(best, shape, strict=True))
        and all(0 < value < np.inf for values in axes.values() for value in values)
        and isinstance(part["scoring"], str)
    )
    _require(whole, "its search does not fit its grid")
    part |= {"axes": axes, "best_index": best, "failures": {}, "model": None}
    return SearchResult(**part)


def _is_finite(array: NDArray[Any]) -> bool:
    return array.dtype == np.float64 and bool(np.isfinite(array).all())


def _require(condition: bool, cause: str) -> None:
    if not condition:
        raise ValueError(cause)
