"""The options of a recogniser, checked before any image is read."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from margrave._arrays import as_integer
from margrave._recognizer.pixels import require_level
from margrave._svm.training import as_parameters

DEFAULT_ENERGY = 90
_LONGEST_SIDE = 8192


@dataclass(frozen=True)
class Settings:
    """The parameters of `Recognizer` that affect its answers, in types that JSON can hold."""

    size: tuple[int, int] | None
    binarize: float | None
    energy: float | None
    components: int | None
    whiten: bool
    classifier: Literal["svm", "nearest"]
    svm: str | None
    balanced: bool
    probability: bool
    max_distance: float | None

    def __post_init__(self) -> None:
        self._convert_types()
        if self.binarize is not None:
            require_level(self.binarize, "binarize")
        if self.energy is not None and self.components is not None:
            raise ValueError("give either energy or components, not both")
        if self.energy is not None and not 1 <= self.energy <= 100:
            raise ValueError(f"energy must be a percentage from 1 to 100, not {self.energy:g}")
        if self.classifier == "svm":
            self._check_svm()
        elif self.classifier == "nearest":
            self._check_nearest()
        else:
            raise ValueError(f"classifier must be 'svm' or 'nearest', not {self.classifier!r}")

    def _convert_types(self) -> None:
        plain: dict[str, object] = {}
        for name in ("binarize", "energy", "max_distance"):
            value = getattr(self, name)
            if isinstance(value, bool | str):
                raise TypeError(f"{name} must be a number, not {value!r}")
            plain[name] = None if value is None else float(value)
        for name in ("whiten", "balanced", "probability"):
            plain[name] = bool(getattr(self, name))
        if self.components is not None:
            plain["components"] = as_integer(self.components, "components", 1)
        if self.size is not None:
            if not hasattr(self.size, "__len__") or len(self.size) != 2:
                raise TypeError(f"size must be (width, height), not {self.size!r}")
            plain["size"] = tuple(as_integer(side, "size", 1, _LONGEST_SIDE) for side in self.size)
        vars(self).update(plain)

    def _check_svm(self) -> None:
        if self.max_distance is not None:
            raise ValueError("a maximum distance needs the classifier 'nearest'")
        if self.svm is None:
            return
        parameters = as_parameters(self.svm)
        if parameters.svm_type not in ("c_svc", "nu_svc"):
            raise ValueError("a recogniser's SVM must be a classifier, -s 0 or -s 1")
        if parameters.kernel_type == "precomputed" or parameters.folds is not None:
            raise ValueError("a recogniser's SVM takes neither -t 4 nor -v")

    def _check_nearest(self) -> None:
        for name in ("svm", "balanced", "probability"):
            if getattr(self, name):
                raise ValueError(f"{name} has no effect with the classifier 'nearest'")
        if self.max_distance is not None and not self.max_distance >= 0:
            raise ValueError(f"the maximum distance must be at least 0, not {self.max_distance:g}")
