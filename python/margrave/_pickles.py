"""The format number that every pickled state carries."""

from collections.abc import Mapping
from typing import Any


def require_format(state: Mapping[str, Any], known: int, subject: str) -> None:
    """Refuses a state from a later release. `subject` starts the message: "this model was"."""
    if state["format"] != known:
        raise ValueError(f"{subject} pickled in format {state['format']}; upgrade margrave")
