"""Grey levels and thresholds, by the rules of MATLAB's `rgb2gray` and `im2bw`."""

from __future__ import annotations

from bisect import bisect_right
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from margrave import _core
from margrave._recognizer.decoding import decode

# Grey levels from 0, black, to 1, white.
Levels: TypeAlias = NDArray[np.float32]

# MATLAB's white for each type, by NumPy's type code.
_WHITES = {"?": 1, "B": 255, "H": 65535, "e": 1, "f": 1, "d": 1, "g": 1}
# The type in which the core converts colours, by NumPy's type code. Others use float64.
_CORE_TYPES = {"?": np.uint8, "B": np.uint8, "H": np.uint16, "f": np.float32}


def rgb2gray(image: ArrayLike | Image.Image) -> NDArray[Any]:
    """Convert colours to grey, as MATLAB's `rgb2gray` does.

    Grey is 0.2989 R + 0.5870 G + 0.1140 B, computed with all of MATLAB's digits.

    Parameters
    ----------
    image : array-like of shape (..., 3) or PIL.Image.Image
        An image, or a stack of images, whose last axis is red, green and blue. Its type must be
        uint8, uint16, bool or floating-point.

    Returns
    -------
    grey : ndarray of shape (...)
        It has the type of `image`. Integers are rounded to the nearest.

    Examples
    --------
    >>> import numpy as np
    >>> from margrave import rgb2gray
    >>> rgb2gray(np.array([[[255, 0, 0], [120, 119, 112]]], np.uint8))
    array([[ 76, 119]], dtype=uint8)
    """
    rgb = decode(image) if isinstance(image, Image.Image) else np.asarray(image)
    if rgb.ndim < 2 or rgb.shape[-1] != 3:
        raise ValueError(f"a colour image has a last axis of 3, but the shape is {rgb.shape}")
    white_of(rgb)
    colours = np.require(rgb, _CORE_TYPES.get(rgb.dtype.char, np.float64), ["C", "A"]).reshape(-1)
    grey = np.empty(len(colours) // 3, colours.dtype)
    _core.weigh_colours(colours, grey)
    return grey.astype(rgb.dtype, copy=False).reshape(rgb.shape[:-1])


def im2bw(image: ArrayLike | Image.Image, level: float = 0.5) -> NDArray[np.bool_]:
    """Convert an image to black and white, as MATLAB's `im2bw` does.

    Parameters
    ----------
    image : array-like of shape (height, width) or (height, width, 3), or PIL.Image.Image
        A colour image is first converted by `rgb2gray`. As in MATLAB, white is 255 in a uint8
        array, 65535 in uint16 and 1 in floats. A boolean image is returned unchanged.
    level : float, default=0.5
        The threshold, as a fraction of white.

    Returns
    -------
    bw : ndarray of bool, of shape (height, width)
        True where the image is strictly brighter than the threshold.

    Examples
    --------
    >>> import numpy as np
    >>> from margrave import im2bw
    >>> im2bw(np.array([[0, 5, 6, 255]], np.uint8), 5 / 255)
    array([[False, False,  True,  True]])
    """
    pixels = as_grey(decode(image)) if isinstance(image, Image.Image) else np.asarray(image)
    require_level(level, "level")
    if pixels.ndim > 2 and pixels.shape[-1] == 3:
        pixels = rgb2gray(pixels)
    if pixels.dtype == np.bool_:
        return pixels.copy()
    white, limit = white_of(pixels), float(level)
    if pixels.dtype.kind == "f":
        return pixels > limit
    # The threshold is found by division, so that a pixel of k is exactly at the level k / 255.
    return pixels > bisect_right(range(white + 1), limit, key=lambda k: k / white) - 1


def require_level(level: float, name: str) -> None:
    if not 0 <= level <= 1:
        raise ValueError(f"{name} must be from 0 to 1, such as 5/255, not {level}")


def as_grey(image: NDArray[Any]) -> NDArray[Any]:
    """A grey or colour image as grey. A second or fourth channel is its opacity over white."""
    if image.ndim not in (2, 3) or not image.size or (image.ndim == 3 and image.shape[2] > 4):
        raise ValueError(f"an image is height x width, with up to 4 channels, not {image.shape}")
    white = white_of(image)
    if image.dtype.kind == "f" and not 0 <= image.min() <= image.max() <= 1:
        found = f"{image.min():g} to {image.max():g}"
        raise ValueError(f"floating-point pixels must be from 0 to 1, not {found}")
    if image.ndim == 2:
        return image
    channels = image.shape[2]
    grey = rgb2gray(image[..., :3]) if channels > 2 else image[..., 0]
    if channels % 2 or image[..., -1].min() == white:
        return grey
    opacity = image[..., -1] / white
    blend = grey * opacity + white * (1 - opacity)
    # Integers round halves up, as in MATLAB.
    return np.asarray(blend if image.dtype.kind == "f" else np.floor(blend + 0.5), image.dtype)


def white_of(image: NDArray[Any]) -> int:
    if (white := _WHITES.get(image.dtype.char)) is None:
        raise ValueError(
            f"pixels must be uint8, uint16, bool or floating-point, not {image.dtype}, "
            "which does not say which value is white"
        )
    return white
