"""The search for parameters by cross-validation."""

from margrave._search.grid import SVMcgForClass, grid_search, powers_of_two
from margrave._search.result import SearchResult

__all__ = ["SVMcgForClass", "SearchResult", "grid_search", "powers_of_two"]
