"""Fast, exact support vector machines and PCA, with the calls of LIBSVM and MATLAB."""

import sys
from importlib import import_module

from margrave._core import __version__ as __version__
from margrave._moved import OldModules
from margrave._threads import obey_limits

obey_limits()
del obey_limits

sys.meta_path.append(OldModules())

TYPE_CHECKING = False
if TYPE_CHECKING:
    from margrave._io.data_files import libsvmread as libsvmread
    from margrave._io.data_files import libsvmwrite as libsvmwrite
    from margrave._pca import Moments as Moments
    from margrave._pca import PCAResult as PCAResult
    from margrave._pca import PrincipalComponents as PrincipalComponents
    from margrave._pca import pca as pca
    from margrave._recognizer.evaluation import Evaluation as Evaluation
    from margrave._recognizer.evaluation import Recognition as Recognition
    from margrave._recognizer.pixels import im2bw as im2bw
    from margrave._recognizer.pixels import rgb2gray as rgb2gray
    from margrave._recognizer.recognizer import Recognizer as Recognizer
    from margrave._scaling import Scaling as Scaling
    from margrave._search import SearchResult as SearchResult
    from margrave._search import SVMcgForClass as SVMcgForClass
    from margrave._search import grid_search as grid_search
    from margrave._svm.calls import Accuracy as Accuracy
    from margrave._svm.calls import svmpredict as svmpredict
    from margrave._svm.calls import svmtrain as svmtrain
    from margrave._svm.messages import ConvergenceWarning as ConvergenceWarning
    from margrave._svm.model import Model as Model
    from margrave._svm.model import load_model as load_model
else:
    # Names are imported on first use, so that the programs start without NumPy.
    _PUBLIC = {
        "_io.data_files": ["libsvmread", "libsvmwrite"],
        "_pca": ["Moments", "PCAResult", "PrincipalComponents", "pca"],
        "_recognizer.evaluation": ["Evaluation", "Recognition"],
        "_recognizer.pixels": ["im2bw", "rgb2gray"],
        "_recognizer.recognizer": ["Recognizer"],
        "_scaling": ["Scaling"],
        "_search": ["SearchResult", "SVMcgForClass", "grid_search"],
        "_svm.calls": ["Accuracy", "svmpredict", "svmtrain"],
        "_svm.messages": ["ConvergenceWarning"],
        "_svm.model": ["Model", "load_model"],
    }
    _HOMES = {name: module for module, names in _PUBLIC.items() for name in names}
    __all__ = sorted([*_HOMES, "__version__"])

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'margrave' has no attribute {name!r}")
        globals()[name] = value = getattr(import_module(f"margrave.{_HOMES[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return __all__
