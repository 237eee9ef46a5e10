"""Pictures of results. They need matplotlib: install margrave with the extra `plot`.

A chart is drawn on `ax` and a sheet of images on `figure`; by default, on a new one of pyplot's.
"""

try:
    import matplotlib  # noqa: F401
except ImportError as error:
    raise ImportError("plots need matplotlib: pip install matplotlib") from error

from margrave.plot._charts import confusion_matrix, explained_variance
from margrave.plot._regions import class_regions, decision_regions
from margrave.plot._search import search_scores
from margrave.plot._sheets import components, matches, mistakes, predictions, reconstructions

__all__ = [
    "class_regions",
    "components",
    "confusion_matrix",
    "decision_regions",
    "explained_variance",
    "matches",
    "mistakes",
    "predictions",
    "reconstructions",
    "search_scores",
]
