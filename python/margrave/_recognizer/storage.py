"""The .mgv file: an uncompressed ZIP archive of `recognizer.json` and NumPy arrays.

Nothing in it is pickled or run. ZIP's checksums reveal damage, and the core validates the SVM.
"""

from __future__ import annotations

import io
import json
import os
from dataclasses import asdict
from typing import Any, TypeAlias
from zipfile import ZIP_STORED, BadZipFile, ZipFile, ZipInfo

import numpy as np
from numpy.lib.format import read_array_header_1_0, read_magic, write_array
from numpy.typing import NDArray

from margrave import _core
from margrave._arrays import as_integer
from margrave._io.compression import StrPath
from margrave._pca import PrincipalComponents
from margrave._recognizer.learning import Fitted, Gallery, TrainedSVM, sorted_labels
from margrave._recognizer.scales import PeakRange
from margrave._recognizer.settings import Settings
from margrave._search import SearchResult
from margrave._svm.model import Model
from margrave._text import printable

_FORMAT = 1
_HEADER = "recognizer.json"
_SPARSE_PARTS = ("starts", "columns", "values")

# A part of the recogniser, by field. Arrays go to `part/field.npy`, the rest into the header.
_Part: TypeAlias = dict[str, Any]


def save(path: StrPath, settings: Settings, fitted: Fitted) -> None:
    parts = {
        "settings": asdict(settings),
        "data": {name: getattr(fitted, name) for name in ("classes", "shape", "count", "peaks")},
        "pca": fitted.pca._arrays,
        **_classifier_parts(fitted.classifier),
    }
    header: dict[str, _Part] = {part: {} for part in parts}
    content = io.BytesIO()
    # A new ZipInfo has a fixed date, so equal recognisers give equal files.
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


def load(path: StrPath, threads: int | None) -> tuple[Settings, Fitted]:
    path_text = printable(os.fspath(path))
    with open(path, "rb") as file:
        try:
            # ZipFile would read to the end, and a device such as /dev/zero has none.
            _require(file.read(2) == b"PK", "it is not a ZIP archive")
            with ZipFile(file) as archive:
                members, size = archive.infolist(), os.fstat(file.fileno()).st_size
                # These two checks ensure that the members together are no larger than the file.
                _require(all(m.compress_type == ZIP_STORED for m in members), "it is compressed")
                _require(sum(m.compress_size for m in members) <= size, "its members overlap")
                header = json.loads(archive.read(_HEADER))
                if header["format"] == _FORMAT:
                    return _assemble(_with_arrays(header["parts"], archive), threads)
        except MemoryError:
            raise
        except Exception as error:  # ZIP, JSON, NumPy and the core each raise their own kinds.
            if isinstance(error, KeyError):
                cause = f"missing: {error.args[0]}"
            else:
                cause = str(error) if isinstance(error, BadZipFile | ValueError) else repr(error)
            raise ValueError(f"{path_text}: not a whole recogniser ({cause})") from None
    raise ValueError(
        f"{path_text}: the recogniser is in format {header['format']}, and this version "
        f"reads format {_FORMAT}; upgrade margrave"
    )


def _classifier_parts(classifier: TrainedSVM | Gallery) -> dict[str, _Part]:
    if isinstance(classifier, Gallery):
        return {"gallery": classifier._asdict()}
    svm: _Part = dict(classifier.model._core.state())
    svm.update(zip((*_SPARSE_PARTS, "features"), svm.pop("vectors"), strict=True))
    if (search := classifier.search) is None:
        return {"svm": svm}
    # The recogniser's search never has a model or failures, so those fields are not stored.
    kept = {k: v for k, v in vars(search).items() if k not in ("failures", "model")}
    return {"svm": svm, "search": kept}


def _with_arrays(parts: dict[str, _Part], archive: ZipFile) -> dict[str, _Part]:
    for member in archive.namelist():
        if member.endswith(".npy"):
            part, name = member.removesuffix(".npy").split("/")
            parts[part][name] = _array(archive.read(member))
    return parts


def _array(content: bytes) -> NDArray[Any]:
    """Reads a .npy file. `numpy.load` would allocate whatever size its header claims."""
    file = io.BytesIO(content)
    _require(read_magic(file) == (1, 0), "an array has an unknown header")
    shape, fortran, dtype = read_array_header_1_0(file)
    _require(dtype.kind in "biuf", "an array does not hold numbers")
    values = np.frombuffer(content, dtype, offset=file.tell())
    return values.astype(dtype.newbyteorder("=")).reshape(shape, order="F" if fortran else "C")


def _assemble(parts: dict[str, _Part], threads: int | None) -> tuple[Settings, Fitted]:
    settings, data = Settings(**parts["settings"]), parts["data"]
    classes, count = tuple(data["classes"]), as_integer(data["count"], "count", 1)
    height, width = (as_integer(side, "shape", 1) for side in data["shape"])
    _require(settings.size in (None, (width, height)), "its size is not that of its images")
    _require(classes == sorted_labels(classes), "its classes are not distinct labels in order")
    pca = PrincipalComponents(parts["pca"], threads)
    pixels, components = pca.coeff.shape
    _require(pca.mu.shape == (height * width,) == (pixels,), "its components do not fit its images")
    _require(all(map(_is_finite, parts["pca"].values())), "its components are not finite")
    _require(pca.latent.shape == pca.explained.shape == (len(pca.latent),), "it lacks variances")
    _require(len(pca.latent) >= components > 0, "it lacks variances")
    # The core checks the remaining arrays when it projects an image.
    pca.transform(pca.mu[None], whiten=True)

    classifier: TrainedSVM | Gallery
    if settings.classifier == "nearest":
        classifier = gallery = Gallery(**parts["gallery"])
        consistent = (
            gallery.scores.shape == (count, components)
            and gallery.images.shape == (count, height, width)
            and gallery.classes.shape == (len(gallery.names),) == (count,)
            and gallery.classes.dtype.kind == "i"
            and gallery.images.dtype == np.uint8
            and gallery.scores.flags.c_contiguous
            and isinstance(gallery.names, list)
            and all(isinstance(name, str) for name in gallery.names)
        )
        _require(consistent and _is_finite(gallery.scores), "its training images do not fit")
        indices = gallery.classes.tolist()
    else:
        classifier = svm = _trained_svm(parts["svm"], parts.get("search"))
        _require(parts["svm"]["width"] == components, "its SVM does not fit its components")
        indices = svm.model.Label.tolist()
    _require(bool(indices) and set(indices) <= set(range(len(classes))), "it lacks class names")
    if (peaks := data.get("peaks")) is not None:
        peaks = PeakRange(*peaks)
        _require(0 < peaks.low <= peaks.high <= 1, "its grey levels are out of range")
    return settings, Fitted(classes, (height, width), count, pca, classifier, peaks)


def _trained_svm(svm: _Part, search: _Part | None) -> TrainedSVM:
    starts, columns, values = (svm[name] for name in _SPARSE_PARTS)
    # JSON has no tuples, and the size of uintp depends on the machine.
    state: Any = svm | {
        "parameters": tuple(svm["parameters"]),
        "reports": [tuple(report) for report in svm["reports"]],
        "class_sizes": svm["class_sizes"].astype(np.uintp),
        "vectors": (starts.astype(np.uintp), columns, values, svm["features"]),
    }
    model = Model(_core.Model(state))
    return TrainedSVM(model, None if search is None else _search_result(search))


def _search_result(part: _Part) -> SearchResult:
    axes = {name: list(map(float, part["axes"][name])) for name in ("C", "gamma")}
    shape, best = tuple(map(len, axes.values())), tuple(part["best_index"])
    consistent = (
        part["scores"].shape == part["converged"].shape == shape
        and (part["scores"].dtype, part["converged"].dtype) == (np.float64, np.bool_)
        and all(type(i) is int and 0 <= i < size for i, size in zip(best, shape, strict=True))
        and all(0 < value < np.inf for values in axes.values() for value in values)
        and isinstance(part["scoring"], str)
    )
    _require(consistent, "its search does not fit its grid")
    part |= {"axes": axes, "best_index": best, "failures": {}, "model": None}
    return SearchResult(**part)


def _is_finite(array: NDArray[Any]) -> bool:
    return array.dtype == np.float64 and bool(np.isfinite(array).all())


def _require(condition: bool, cause: str) -> None:
    if not condition:
        raise ValueError(cause)
