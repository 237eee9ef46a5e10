"""The search for parameters by cross-validation."""

from margrave._search.grid import EdgeWarning, SVMcgForClass, exponents, grid_search, matters
from margrave._search.result import SearchResult

__all__ = ["EdgeWarning", "SVMcgForClass", "SearchResult", "exponents", "grid_search", "matters"]
