"""Fast, exact support vector machines and PCA, with the calls of LIBSVM and MATLAB."""

from importlib import import_module

from margrave._core import __version__

TYPE_CHECKING = False
if TYPE_CHECKING:
    from margrave._files import libsvmread, libsvmwrite, load_model
    from margrave._messages import ConvergenceWarning
    from margrave._model import Model
    from margrave._moments import Moments
    from margrave._pca import PCAResult, PrincipalComponents, pca
    from margrave._scaling import Scaling
    from margrave._search import SearchResult, SVMcgForClass, grid_search
    from margrave._svm import Accuracy, svmpredict, svmtrain

# Names are imported on first use, so that the programs start without NumPy.
_HOMES = {
    "Accuracy": "_svm",
    "ConvergenceWarning": "_messages",
    "Model": "_model",
    "Moments": "_moments",
    "PCAResult": "_pca",
    "SVMcgForClass": "_search",
    "SearchResult": "_search",
    "grid_search": "_search",
    "Scaling": "_scaling",
    "PrincipalComponents": "_pca",
    "libsvmread": "_files",
    "libsvmwrite": "_files",
    "load_model": "_files",
    "pca": "_pca",
    "svmpredict": "_svm",
    "svmtrain": "_svm",
}
__all__ = [
    "Accuracy",
    "ConvergenceWarning",
    "Model",
    "Moments",
    "PCAResult",
    "PrincipalComponents",
    "SVMcgForClass",
    "Scaling",
    "SearchResult",
    "__version__",
    "grid_search",
    "libsvmread",
    "libsvmwrite",
    "load_model",
    "pca",
    "svmpredict",
    "svmtrain",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'margrave' has no attribute {name!r}")
        globals()[name] = value = getattr(import_module(f"margrave.{_HOMES[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return __all__
