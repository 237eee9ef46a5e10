"""From a Pillow image to an array, by what the file's format says about its pixels.

Pillow brings most formats to 0-255 or 0-65535. It leaves TIFF's other depths as they are stored.
"""

from __future__ import annotations

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL.ExifTags import Base as Tag

# Pillow runs Ghostscript to load EPS, and its older versions also for EPS inside an IPTC file.
_FORMATS_THAT_RUN_PROGRAMS = {"EPS", "IPTC"}
_ARRAY_MODES = {"1", "L", "LA", "RGB", "RGBA"}
# Values of TIFF's tags SampleFormat and PhotometricInterpretation.
_SIGNED, _WHITE_IS_ZERO = 2, 0
# The values of MaxSampleValue that state a camera's depth, and not just the brightest pixel.
_CAMERA_WHITES = {2**bits - 1 for bits in (8, 10, 12, 14)}
# How Pillow's decoders name samples of 16 bits.
_16_BITS = re.compile(r";16[BLN]|65535")
# What turns an image upright, by its EXIF orientation.
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


def decode(image: Image.Image, *, upright: bool = False) -> NDArray[Any]:
    """The pixels, with white at 255 in uint8, at 65535 in uint16, and at 1 in other types."""
    if image.format in _FORMATS_THAT_RUN_PROGRAMS:
        raise ValueError(f"reading {image.format} could start another program; convert it to PNG")
    tags = getattr(image, "tag_v2", {})
    # Of the formats that Pillow loads as 32-bit integers, only PGM states its white.
    if (
        (image.mode == "I" and image.format != "PPM")
        or (image.mode.startswith("I") and image.format == "FITS")
        or _SIGNED in tags.get(Tag.SampleFormat, ())
    ):
        raise ValueError(
            "signed and 32-bit integer pixels do not say which value is white; "
            "convert them to 8 bits, or to floats from 0 to 1"
        )
    image.load()
    if upright and (turn := _turn(image)) is not None:
        image = image.transpose(turn)
    if image.mode[0] in "IF":
        return _deep_grey(image, tags)
    if image.mode not in _ARRAY_MODES or "transparency" in image.info:
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    return np.asarray(image)


def is_16_bit_colour(image: Image.Image) -> bool:
    """Whether Pillow will drop the low 8 bits of each sample. Ask before the image is loaded."""
    tiles = getattr(image, "tile", None)
    return bool(image.mode[0] in "RC" and tiles and _16_BITS.search(str(tiles[0][3])))


def _turn(image: Image.Image) -> Image.Transpose | None:
    # `ImageOps.exif_transpose` would also rewrite the other tags, and fail if one is damaged.
    try:
        return _TURNS.get(image.getexif().get(Tag.Orientation, 1))
    except Exception:  # Like an image viewer, we ignore metadata that cannot be read.
        return None


def _deep_grey(image: Image.Image, tags: Any) -> NDArray[Any]:
    """The pixels of a grey image of more than 8 bits."""
    pixels, white = np.asarray(image), 1
    if image.mode != "F":
        # The native byte order also avoids a crash in comparisons under NumPy before 2.2.1.
        pixels, white = pixels.astype(np.uint16), 2 ** tags.get(Tag.BitsPerSample, [16])[0] - 1
        stated = tags.get(Tag.MaxSampleValue, [white])[0]
        if stated in _CAMERA_WHITES and pixels.max() <= stated:
            white = stated
    if "transparency" in image.info:
        pixels = np.where(pixels == image.info["transparency"], white, pixels)
    if tags.get(Tag.PhotometricInterpretation) == _WHITE_IS_ZERO:
        pixels = white - pixels
    return pixels if white in (1, 65535) else np.divide(pixels, white, dtype=np.float32)
