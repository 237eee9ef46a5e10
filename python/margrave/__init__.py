"""Fast, exact support vector machines and PCA, with the calls of LIBSVM and MATLAB."""

import sys
from importlib import import_module

from margrave._core import __version__
from margrave._moved import OldModules
from margrave._threads import obey_limits

obey_limits()
del obey_limits

sys.meta_path.append(OldModules())

TYPE_CHECKING = False
if TYPE_CHECKING:
    from margrave._io.data_files import libsvmread, libsvmwrite
    from margrave._pca import Moments, PCAResult, PrincipalComponents, pca
    from margrave._recognizer.evaluation import Evaluation, Recognition
    from margrave._recognizer.pixels import im2bw, rgb2gray
    from margrave._recognizer.recognizer import Recognizer
    from margrave._scaling import Scaling
    from margrave._search import SearchResult, SVMcgForClass, grid_search
    from margrave._svm.calls import Accuracy, svmpredict, svmtrain
    from margrave._svm.messages import ConvergenceWarning
    from margrave._svm.model import Model, load_model

# Names are imported on first use, so that the programs start without NumPy.
_HOMES = {
    "Accuracy": "_svm.calls",
    "ConvergenceWarning": "_svm.messages",
    "Evaluation": "_recognizer.evaluation",
    "Model": "_svm.model",
    "Moments": "_pca",
    "PCAResult": "_pca",
    "Recognition": "_recognizer.evaluation",
    "Recognizer": "_recognizer.recognizer",
    "SVMcgForClass": "_search",
    "SearchResult": "_search",
    "grid_search": "_search",
    "Scaling": "_scaling",
    "PrincipalComponents": "_pca",
    "im2bw": "_recognizer.pixels",
    "libsvmread": "_io.data_files",
    "libsvmwrite": "_io.data_files",
    "load_model": "_svm.model",
    "pca": "_pca",
    "rgb2gray": "_recognizer.pixels",
    "svmpredict": "_svm.calls",
    "svmtrain": "_svm.calls",
}
__all__ = [
    "Accuracy",
    "ConvergenceWarning",
    "Evaluation",
    "Model",
    "Moments",
    "PCAResult",
    "PrincipalComponents",
    "Recognition",
    "Recognizer",
    "SVMcgForClass",
    "Scaling",
    "SearchResult",
    "__version__",
    "grid_search",
    "im2bw",
    "libsvmread",
    "libsvmwrite",
    "load_model",
    "pca",
    "rgb2gray",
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
