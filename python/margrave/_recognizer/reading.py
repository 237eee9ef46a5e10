"""From files, folders and arrays to one stack of grey images of one size."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError

from margrave import _core
from margrave._progress import Reporting
from margrave._recognizer.decoding import decode, is_16_bit_colour
from margrave._recognizer.folders import images_in, labelled_images
from margrave._recognizer.pixels import Levels, as_grey, im2bw, white_of
from margrave._recognizer.scales import Peak, peak_of
from margrave._recognizer.settings import Settings
from margrave._text import printable

ImageLike: TypeAlias = str | os.PathLike[str] | NDArray[Any] | Image.Image
ImagesLike: TypeAlias = ImageLike | Iterable[ImageLike]
Label: TypeAlias = str | int

# 16 GB of grey levels.
_MOST_PIXELS = 2**32
# Reading a smaller image is mostly Python code, so threads would only compete for the GIL.
_PIXELS_WORTH_THREADS = 256 * 256
# A task of this size outweighs the cost of handing it to a thread.
_PIXELS_PER_TASK = 2**18


class Source(NamedTuple):
    """An image that is yet to be read. Its name is its path, or else its position."""

    name: str
    content: str | NDArray[Any] | Image.Image


def sources_of(images: ImagesLike, width: int | None = None) -> list[Source]:
    """The images given, with each folder replaced by its files.

    An array of shape (a, b, 3) or (a, b, 4) is one colour image, unless its last axis is `width`,
    the width of the training images. Without `width`, it is a stack.
    """
    if isinstance(images, np.ndarray) and images.dtype.kind not in "OU":
        coloured = width is not None and images.ndim == 3 and images.shape[2] in {3, 4} - {width}
        images = [images] if images.ndim < 3 or coloured else images
    elif isinstance(images, str | os.PathLike | Image.Image):
        images = [images]
    sources: list[Source] = []
    for image in images:
        if not isinstance(image, str | os.PathLike):
            content = image if isinstance(image, Image.Image) else np.asarray(image)
            sources.append(Source(f"image {len(sources)}", content))
        elif not os.path.isdir(path := os.fspath(image)):
            sources.append(Source(path, path))
        elif found := [Source(file, file) for file in images_in(path)]:
            sources += found
        else:
            raise ValueError(f"{printable(path)}: the folder holds no images")
    return sources


def labelled_sources(
    images: ImagesLike, labels: Iterable[Label] | None, width: int | None = None
) -> tuple[list[Source], list[Label]]:
    """The images and their classes, which are the names of the subfolders unless given."""
    if labels is None:
        if not isinstance(images, str | os.PathLike):
            raise TypeError("labels are needed, unless images is a folder with one for each class")
        paths, names = labelled_images(os.fspath(images))
        return [Source(path, path) for path in paths], list(names)
    sources, given = sources_of(images, width), [_as_label(label) for label in labels]
    if len(given) != len(sources):
        flat = isinstance(images, np.ndarray) and images.ndim == 2
        hint = "; reshape rows of pixels to (images, height, width)" if flat else ""
        raise ValueError(f"there are {len(given)} labels for {len(sources)} images{hint}")
    if not sources:
        raise ValueError("there are no images")
    return sources, given


@dataclass(frozen=True)
class Reader:
    """Turns images grey, then resizes and thresholds them."""

    settings: Settings
    threads: int | None
    show_progress: bool

    def read(
        self, sources: Sequence[Source], shape: tuple[int, ...] | None = None
    ) -> tuple[Levels, list[Peak]]:
        """The stack of images, and their peaks. `shape` defaults to that of the first image."""
        if not sources:
            return np.empty((0, *(shape or ())), np.float32), []
        first, first_peak = _read_grey(sources[0])
        peaks = [first_peak] * len(sources)
        expected = "the training images are" if shape else f"{printable(sources[0].name)} is"
        shape = shape or self._prepare(first).shape
        if len(sources) * shape[0] * shape[1] > _MOST_PIXELS:
            raise ValueError(
                f"{len(sources)} images of {_size(shape)} are over {_MOST_PIXELS:,} pixels; "
                "give a smaller size, or fewer images at a time"
            )
        stack, whites = np.empty((len(sources), *shape), np.float32), np.empty(len(sources), "f4")

        def fill(indices: range) -> int:
            for index in indices:
                grey, peaks[index] = _read_grey(sources[index]) if index else (first, first_peak)
                if (image := self._prepare(grey)).shape != shape:
                    raise ValueError(
                        f"{printable(sources[index].name)}: {_size(image.shape)} pixels, but "
                        f"{expected} {_size(shape)}; to resize images, fit with a size (--size WxH)"
                    )
                stack[index], whites[index] = image, white_of(image)
            # One division for many small images is much faster than one each.
            stack[indices.start : indices.stop] /= whites[indices, None, None]
            return indices.stop

        step = max(_PIXELS_PER_TASK // first.size, 1)
        tasks = [range(len(sources))[i : i + step] for i in range(0, len(sources), step)]
        results: Iterator[int] = map(fill, tasks)
        threaded = first.size >= _PIXELS_WORTH_THREADS and self.threads != 1
        pool = ThreadPoolExecutor((self.threads or _core.default_threads()) if threaded else 1)
        try:
            if threaded:
                with suppress(RuntimeError):  # Under a memory limit, a thread may fail to start.
                    results = pool.map(fill, tasks)
            with self.reporting("Reading images") as report:
                for done in results:
                    if report:
                        report(done / len(sources))
        finally:
            # After an error or Ctrl-C, return without waiting for the images being decoded.
            pool.shutdown(wait=False, cancel_futures=True)
        return stack, peaks

    def reporting(self, title: str, *, measured: bool = True) -> Reporting:
        return Reporting(title, None, quiet=not self.show_progress, measured=measured)

    def _prepare(self, grey: NDArray[Any]) -> NDArray[Any]:
        size, level = self.settings.size, self.settings.binarize
        if size is not None and size != grey.shape[::-1]:
            levels = Image.fromarray(np.divide(grey, white_of(grey), dtype=np.float32))
            grey = np.asarray(levels.resize(size, Image.Resampling.BICUBIC)).clip(0, 1)
        return grey if level is None else im2bw(grey, level)


def _read_grey(source: Source) -> tuple[NDArray[Any], Peak]:
    name, image = source
    try:
        if not isinstance(image, str):
            return _grey(image)
        # Given a name, Pillow would open the file again to map it, which is slower.
        with open(image, "rb") as file, Image.open(file) as opened:
            return _grey(opened)
    except UnidentifiedImageError:
        raise ValueError(f"{printable(name)}: not an image that Pillow can open") from None
    except Exception as error:  # Pillow's decoders raise many kinds of exception.
        if isinstance(error, MemoryError) or getattr(error, "filename", None):
            raise
        raise ValueError(printable(f"{name}: {error}")) from None


def _grey(image: NDArray[Any] | Image.Image) -> tuple[NDArray[Any], Peak]:
    pixels, narrowed = image, False
    if isinstance(pixels, Image.Image):
        narrowed, pixels = is_16_bit_colour(pixels), decode(pixels, upright=True)
    grey = as_grey(pixels)
    return grey, peak_of(pixels, grey, narrowed)


def _as_label(label: object) -> Label:
    value = label.item() if isinstance(label, np.generic | np.ndarray) else label
    if isinstance(value, str | int):
        return value
    if isinstance(value, float) and value.is_integer():
        return int(value)
    raise ValueError(f"a label must be a name or a whole number, not {value!r}")


def _size(shape: tuple[int, ...]) -> str:
    return f"{shape[1]}x{shape[0]}"
