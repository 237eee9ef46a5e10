"""Detecting images whose white is not what their type suggests.

Cameras store 10, 12 or 14 bits in 16, and a careless conversion stores 0-255 there, or 0-1 in
8 bits. Such an image looks nearly black. That does no harm if all images share the scale, but
among others it would get a wrong answer. So its peak, the level of its brightest pixel, is
compared with the peaks of the training images.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from numpy.typing import NDArray

from margrave._recognizer.pixels import white_of
from margrave._text import printable

# Peaks this many times apart are on different scales. 14 bits stored in 16 are 4 times too dark.
_RATIO = 3
_ADVICE = "convert all images to one depth, or to floats from 0 to 1"


class Peak(NamedTuple):
    """An image's brightest level, and whether the image may use fewer bits than its type has."""

    level: float
    uncertain: bool


class PeakRange(NamedTuple):
    """The range of the training images' peaks, and whether all of them were uncertain."""

    low: float
    high: float
    uncertain: bool


def peak_of(pixels: NDArray[Any], grey: NDArray[Any], narrowed: bool) -> Peak:
    """The peak of `grey`, made from `pixels`. If `narrowed`, those are the high 8 bits of 16."""
    # On a small image, argmax is several times faster than max.
    top, white = float(grey.item(grey.argmax())), white_of(pixels)
    if white == 65535 and pixels.ndim == 3:
        # An opacity of 255 in 65535 would otherwise pass for a white image.
        top = min(top, float(pixels.max()))
    if narrowed:
        # An image that now looks black may have held 0 to 255.
        top = top or 1
    # Widening 8 bits to 16 multiplies each value by 257, which shows that white is 65535.
    is_deep = white == 65535 and bool(top % 257 or (pixels % 257).any())
    return Peak(top / white, narrowed or is_deep or (white == 255 and top == 1))


def training_range(names: Sequence[str], peaks: Sequence[Peak]) -> PeakRange | None:
    """The range of the peaks. Refuses a training set that mixes scales."""
    # A black image is black on every scale.
    lit = sorted(peak for peak in peaks if peak.level)
    if not lit:
        return None
    certain = [peak.level for peak in lit if not peak.uncertain]
    # The darkest tenth is left out, so that a few dark images do not hide another scale.
    low = certain[len(certain) // 10] if certain else lit[0].level
    found = PeakRange(low, lit[-1].level, not certain)
    require_scale(names, peaks, found)
    return found


def require_scale(names: Sequence[str], peaks: Sequence[Peak], training: PeakRange) -> None:
    """Refuses the first image that seems to be on another scale than the training images."""
    for name, (level, uncertain) in zip(names, peaks, strict=True):
        if uncertain and 0 < _RATIO * level < training.low:
            cause = f"most of theirs reach {training.low:.2%}, so it seems"
        elif training.uncertain and level > _RATIO * training.high:
            cause = f"theirs reach at most {training.high:.2%}, so they seem"
        else:
            continue
        raise ValueError(
            f"{printable(name)}: not on the scale of the training images. Its pixels reach "
            f"{level:.2%} of white and {cause} to use fewer bits than are stored; {_ADVICE}"
        )
