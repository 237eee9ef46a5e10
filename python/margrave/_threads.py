"""Limits on the number of threads: ``OMP_NUM_THREADS`` and threadpoolctl.

Every program imports this module, so it imports nothing that Python has not already loaded.
"""

from __future__ import annotations

import os
import sys

from margrave._core import __version__, default_threads, set_thread_limit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType


def obey_limits() -> None:
    """Applies ``OMP_NUM_THREADS``, and lets threadpoolctl change the limit from now on."""
    # The variable may list a count for each level of nesting.
    count = _users_variable("OMP_NUM_THREADS").partition(",")[0].strip()
    if count.isdecimal():
        _set_limit(int(count))
    if threadpoolctl := sys.modules.get("threadpoolctl"):
        _register(threadpoolctl)
    else:
        sys.meta_path.insert(0, _RegisterOnImport())


def _set_limit(count: int) -> None:
    set_thread_limit(count if 0 < count < sys.maxsize else sys.maxsize)


def _users_variable(name: str) -> str:
    """The value of an environment variable, unless Dask has overwritten it in this process."""
    # Dask sets the variables that are meant for its workers, this one among them, in the process
    # that starts the workers. That process still has its user's values in its initial environment.
    if "distributed.nanny" in sys.modules and "MALLOC_TRIM_THRESHOLD_" in os.environ:
        import psutil  # Dask depends on it.

        return str(psutil.Process().environ().get(name, ""))
    return os.environ.get(name, "")


def _register(threadpoolctl: ModuleType) -> None:
    # Versions before 3.2 know only the libraries that are built into them.
    if not hasattr(threadpoolctl, "register"):
        return

    class Controller(threadpoolctl.LibController):  # type: ignore[misc, name-defined]
        user_api = internal_api = "margrave"
        # Other packages have an extension named `_core` too, but only ours exports this symbol.
        filename_prefixes = ("_core.",)
        check_symbols = ("PyInit_margrave_threads",)

        def get_num_threads(self) -> int:
            return default_threads()

        def set_num_threads(self, num_threads: int) -> None:
            _set_limit(num_threads)

        def get_version(self) -> str:
            return __version__

        def set_additional_attributes(self) -> None:
            pass

    threadpoolctl.register(Controller)


class _RegisterOnImport:
    """An import hook that registers margrave with threadpoolctl if someone imports that."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name != "threadpoolctl":
            return None
        later_finders = sys.meta_path[sys.meta_path.index(self) + 1 :]
        specs = (finder.find_spec(name, path, target) for finder in later_finders)
        spec = next(filter(None, specs), None)
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_register(module: ModuleType) -> None:
                execute(module)
                # Some loaders, such as that of a zip file, serve many modules.
                if module.__name__ == name:
                    _register(module)

            spec.loader.exec_module = execute_and_register  # type: ignore[method-assign]
        return spec
