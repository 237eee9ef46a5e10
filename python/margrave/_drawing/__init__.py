"""Drawing with matplotlib: the shared canvas, decision regions, and the scores of a search."""

try:
    import matplotlib  # noqa: F401
except ImportError as error:
    raise ImportError("plots need matplotlib: pip install matplotlib") from error
