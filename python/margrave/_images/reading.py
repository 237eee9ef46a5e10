"""From files, folders and arrays to one stack of grey images of one size."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError

from margrave import _core
from margrave._images.decoding import decode, is_16_bit_colour
from margrave._images.folders import images_in, labelled_images
from margrave._images.pixels import Levels, as_grey, as_levels, im2bw, white_of
from margrave._images.scales import Peak
from margrave._images.settings import Settings
from margrave._progress import Reporting
from margrave._text import printable

ImageLike: TypeAlias = str | os.PathLike[str] | NDArray[Any] | Image.Image
ImagesLike: TypeAlias = ImageLike | Iterable[ImageLike]
Label: TypeAlias = str | int

# 16 GB of grey levels.
_MOST_PIXELS = 2**32
# Smaller images are mostly Python's work, for which threads would only fight over the GIL.
_PIXELS_WORTH_THREADS = 256 * 256
# Enough to outweigh handing a task to a thread.
_PIXELS_PER_TASK = 2**18


class Source(NamedTuple):
    """An image that is yet to be read. One that has no path is named by its place."""

    name: str
    content: str | NDArray[Any] | Image.Image


def sources_of(images: ImagesLike, width: int | None = None) -> list[Source]:
    """The images given, with folders opened. `width` tells a narrow stack from a colour image."""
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
        """The stack of images and their peaks. All must come to `shape`, by default the first's."""
        if not sources:
            return np.empty((0, *(shape or ())), np.float32), []
        first, first_peak = _read_grey(sources[0])
        peaks = [first_peak] * len(sources)
        standard = "the training images are" if shape else f"{printable(sources[0].name)} is"
        shape = shape or self._prepare(first).shape
        if len(sources) * shape[0] * shape[1] > _MOST_PIXELS:
            raise ValueError(
                f"{len(sources)} images of {_size(shape)} are over {_MOST_PIXELS:,} pixels; "
                "give a smaller size, or fewer images at a time"
            )
        stack = np.empty((len(sources), *shape), np.float32)

        def fill(places: range) -> int:
            for place in places:
                grey, peaks[place] = _read_grey(sources[place]) if place else (first, first_peak)
                if (image := self._prepare(grey)).shape != shape:
                    raise ValueError(
                        f"{printable(sources[place].name)}: {_size(image.shape)} pixels, but "
                        f"{standard} {_size(shape)}; to resize images, fit with a size (--size WxH)"
                    )
                stack[place] = image
            return places.stop

        places, step = range(len(sources)), max(_PIXELS_PER_TASK // first.size, 1)
        tasks = [places[start : start + step] for start in places[::step]]
        threads = 1
        if first.size >= _PIXELS_WORTH_THREADS:
            threads = self.threads or _core.default_threads()
        pool = ThreadPoolExecutor(threads)
        try:
            with self.reporting("Reading images") as report:
                for done in _spread(pool, fill, tasks) if threads > 1 else map(fill, tasks):
                    if report:
                        report(done / len(sources))
        finally:
            # After an error or Ctrl-C, the images that are being decoded are not waited for.
            pool.shutdown(wait=False, cancel_futures=True)
        return stack, peaks

    def reporting(self, title: str, *, measured: bool = True) -> Reporting:
        return Reporting(title, None, quiet=not self.show_progress, measured=measured)

    def _prepare(self, grey: NDArray[Any]) -> NDArray[Any]:
        size, level = self.settings.size, self.settings.binarize
        if size is not None and size != grey.shape[::-1]:
            resized = Image.fromarray(as_levels(grey)).resize(size, Image.Resampling.BICUBIC)
            grey = np.asarray(resized).clip(0, 1)
        return as_levels(grey) if level is None else im2bw(grey, level)


def _spread(pool: Executor, work: Callable[[range], int], tasks: list[range]) -> Iterator[int]:
    try:
        return pool.map(work, tasks)
    except RuntimeError:  # Under a cap on memory, there may be no room for a thread.
        return map(work, tasks)


def _read_grey(source: Source) -> tuple[NDArray[Any], Peak]:
    name, content = source
    try:
        if isinstance(content, np.ndarray):
            return _with_peak(content, narrowed=False)
        if isinstance(content, Image.Image):
            return _from_pillow(content)
        # Given a name, Pillow would open the file again to map it, which is slower.
        with open(content, "rb") as file, Image.open(file) as image:
            return _from_pillow(image)
    except UnidentifiedImageError:
        raise ValueError(f"{printable(name)}: not an image that Pillow can open") from None
    except Exception as error:  # Pillow's decoders raise many kinds of exception.
        if isinstance(error, MemoryError) or getattr(error, "filename", None):
            raise
        raise ValueError(printable(f"{name}: {error}")) from None


def _from_pillow(image: Image.Image) -> tuple[NDArray[Any], Peak]:
    narrowed = is_16_bit_colour(image)
    return _with_peak(decode(image, upright=True), narrowed)


def _with_peak(pixels: NDArray[Any], narrowed: bool) -> tuple[NDArray[Any], Peak]:
    """The grey image and its peak. If `narrowed`, the pixels are the high 8 bits of 16."""
    grey, white = as_grey(pixels), white_of(pixels)
    # On a small image, argmax is several times faster than max.
    top = float(grey.item(grey.argmax()))
    if white == 65535 and pixels.ndim == 3:
        # An opacity of 255 in 65535 would otherwise pass for a white image.
        top = min(top, float(pixels.max()))
    if narrowed:
        # What looks black may have held 0 to 255.
        top = top or 1
    return grey, Peak(top / white, narrowed or white == 65535 or (white == 255 and top == 1))


def _as_label(label: object) -> Label:
    value = label.item() if isinstance(label, np.generic | np.ndarray) else label
    if isinstance(value, str | int):
        return value
    if isinstance(value, float) and value.is_integer():
        return int(value)
    raise ValueError(f"a label must be a name or a whole number, not {value!r}")


def _size(shape: tuple[int, ...]) -> str:
    return f"{shape[1]}x{shape[0]}"
