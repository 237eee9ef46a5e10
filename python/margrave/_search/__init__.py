"""The search for parameters by cross-validation."""

from margrave._search.grid import SVMcgForClass, exponents, grid_search, matters
from margrave._search.result import SearchResult

__all__ = ["SVMcgForClass", "SearchResult", "exponents", "grid_search", "matters"]
