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
from numpy.lib.format import read_array, write_array
from numpy.typing import NDArray

from margrave import _core
from margrave._images.learning import Gallery, Knowledge, Machine, in_order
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
        "data": {name: getattr(knowledge, name) for name in ("classes", "shape", "count")},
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
            with ZipFile(file) as archive:
                stored = all(member.compress_type == ZIP_STORED for member in archive.infolist())
                _require(stored, "it has been compressed")
                header = json.loads(archive.read(_HEADER))
                if header["format"] == _FORMAT:
                    return _assemble(_with_arrays(header["parts"], archive), threads)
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
            parts[part][name] = read_array(io.BytesIO(archive.read(member)), allow_pickle=False)
    return parts


def _assemble(parts: dict[str, _Part], threads: int | None) -> tuple[Settings, Knowledge]:
    settings, data = Settings(**parts["settings"]), parts["data"]
    classes, (height, width), count = tuple(data["classes"]), data["shape"], int(data["count"])
    _require(classes == in_order(classes), "its classes are not distinct labels in order")
    pca = PrincipalComponents(parts["pca"], threads)
    pixels, components = pca.coeff.shape
    _require(pca.mu.reshape(height, width).size == pixels, "its components do not fit its images")
    _require(all(map(_is_finite, parts["pca"].values())), "its components are not finite")
    _require(len(pca.latent) == len(pca.explained) >= components, "it lacks variances")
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
        )
        _require(whole and _is_finite(gallery.scores), "its training images do not fit together")
        places = gallery.classes.tolist()
    else:
        classifier = machine = _machine(parts["svm"], parts.get("search"))
        _require(parts["svm"]["width"] == components, "its SVM does not fit its components")
        places = machine.model.Label.tolist()
    _require(bool(places) and set(places) <= set(range(len(classes))), "it lacks class names")
    return settings, Knowledge(classes, (height, width), count, pca, classifier)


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
    if search is None:
        return Machine(model, None)
    search |= {"best_index": tuple(search["best_index"]), "failures": {}, "model": None}
    return Machine(model, SearchResult(**search))


def _is_finite(array: NDArray[Any]) -> bool:
    return array.dtype == np.float64 and bool(np.isfinite(array).all())


def _require(condition: bool, cause: str) -> None:
    if not condition:
        raise ValueError(cause)
