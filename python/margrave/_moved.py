"""Where old pickles find the classes that have moved.

A pickle names each class by its module. When a class that users can pickle moves or is renamed,
add it to `MOVED`. Its old module can then still be imported, although it has no file.
"""

from __future__ import annotations

from importlib import import_module

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from importlib.machinery import ModuleSpec
    from types import ModuleType

# Each class's old name and its present one.
MOVED = {
    "margrave._files.libsvmread": "margrave.libsvmread",
    "margrave._files.libsvmwrite": "margrave.libsvmwrite",
    "margrave._files.load_model": "margrave.load_model",
    "margrave._function.FunctionModel": "margrave._svm.function.FunctionModel",
    "margrave._images.evaluation.Recognition": "margrave.Recognition",
    "margrave._images.learning.Gallery": "margrave._recognizer.learning.Gallery",
    "margrave._images.learning.Knowledge": "margrave._recognizer.learning.Fitted",
    "margrave._images.learning.Machine": "margrave._recognizer.learning.TrainedSVM",
    "margrave._images.pixels.im2bw": "margrave.im2bw",
    "margrave._images.pixels.rgb2gray": "margrave.rgb2gray",
    "margrave._images.reading.Reader": "margrave._recognizer.reading.Reader",
    "margrave._images.settings.Settings": "margrave._recognizer.settings.Settings",
    "margrave._rows.FileRows": "scipy.sparse.csr_array",
    "margrave._svm.Accuracy": "margrave.Accuracy",
    "margrave._svm.svmpredict": "margrave.svmpredict",
    "margrave._svm.svmtrain": "margrave.svmtrain",
}


def forwarding(old_module: str) -> Callable[[str], object]:
    """A module's `__getattr__` for its moved classes. A module that still exists sets it itself."""

    def find(name: str) -> object:
        if (new := MOVED.get(f"{old_module}.{name}")) is None:
            raise AttributeError(f"module {old_module!r} has no attribute {name!r}")
        module, _, name = new.rpartition(".")
        return getattr(import_module(module), name)

    return find


class OldModules:
    """An importer for the end of `sys.meta_path`, which Python asks only if it finds no file."""

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if not any(old.startswith(f"{name}.") for old in MOVED):
            return None
        from importlib.machinery import ModuleSpec

        return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        """Leaves it to Python to make an empty module."""

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = forwarding(module.__name__)
