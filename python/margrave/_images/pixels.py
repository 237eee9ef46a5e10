"""Grey levels and thresholds, by the rules of MATLAB's `rgb2gray` and `im2bw`."""

from __future__ import annotations

from bisect import bisect_right
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from margrave import _core

# Grey levels from 0, black, to 1, white.
Levels: TypeAlias = NDArray[np.float32]

# White, by the kind and size of a type. Black is 0.
_WHITES = {("b", 1): 1, ("u", 1): 255, ("u", 2): 65535}
# The types that the core weighs, by their codes. Others are widened.
_WEIGHED_AS = {"B": np.uint8, "H": np.uint16, "f": np.float32, "?": np.uint8}


def rgb2gray(image: ArrayLike) -> NDArray[Any]:
    """The grey levels of an image, or a stack, whose last axis is red, green and blue.

    The result has the type of `image`; integers are rounded to the nearest.
    """
    rgb = np.asarray(image)
    if rgb.ndim < 2 or rgb.shape[-1] != 3:
        raise ValueError(f"a colour image has a last axis of 3, but the shape is {rgb.shape}")
    _white(rgb)
    colours = np.require(rgb, _WEIGHED_AS.get(rgb.dtype.char, np.float64), ["C", "A"]).reshape(-1)
    grey = np.empty(len(colours) // 3, colours.dtype)
    _core.weigh_colours((colours, grey))
    return grey.astype(rgb.dtype, copy=False).reshape(rgb.shape[:-1])


def im2bw(image: ArrayLike, level: float = 0.5) -> NDArray[np.bool_]:
    """True where a grey or colour image is brighter than `level`, a fraction of white.

    White is 255 for uint8, 65535 for uint16 and 1 for floats. A boolean image stays as it is.
    """
    pixels = np.asarray(image)
    require_level(level, "level")
    if pixels.ndim > 2 and pixels.shape[-1] == 3:
        pixels = rgb2gray(pixels)
    if pixels.dtype == np.bool_:
        return pixels.copy()
    white, limit = _white(pixels), float(level)
    if pixels.dtype.kind == "f":
        return pixels > limit
    # Dividing, unlike multiplying, puts a pixel of k exactly on a level of k / 255.
    return pixels > bisect_right(range(white + 1), limit, key=lambda k: k / white) - 1


def require_level(level: float, name: str) -> None:
    if not 0 <= level <= 1:
        raise ValueError(f"{name} must be from 0 to 1, such as 5/255, not {level}")


def as_grey(image: NDArray[Any]) -> NDArray[Any]:
    """One channel from one to four, of which an even last is the opacity over white."""
    if image.ndim not in (2, 3) or not image.size or (image.ndim == 3 and image.shape[2] > 4):
        raise ValueError(f"an image is height x width, with up to 4 channels, not {image.shape}")
    white = _white(image)
    # Another scale would silently disagree with that of files and of other arrays.
    if image.dtype.kind == "f" and not 0 <= image.min() <= image.max() <= 1:
        found = f"{image.min():g} to {image.max():g}"
        raise ValueError(f"floating-point pixels must be from 0 to 1, not {found}")
    if image.ndim == 2:
        return image
    channels = image.shape[2]
    grey = rgb2gray(image[..., :3]) if channels > 2 else image[..., 0]
    if channels % 2:
        return grey
    if image[..., -1].min() == white:
        return grey
    opacity = image[..., -1] / white
    blend = grey * opacity + white * (1 - opacity)
    # Integers round halves up, as in MATLAB.
    return np.asarray(blend if image.dtype.kind == "f" else np.floor(blend + 0.5), image.dtype)


def as_levels(grey: NDArray[Any]) -> Levels:
    levels: Levels = np.divide(grey, _white(grey), dtype=np.float32)
    return levels


def _white(image: NDArray[Any]) -> int:
    kind = image.dtype.kind
    white = 1 if kind == "f" else _WHITES.get((kind, image.itemsize))
    if white is None:
        raise ValueError(
            f"pixels must be uint8, uint16, bool or floating-point, not {image.dtype}, "
            "which does not say what white is"
        )
    return white
