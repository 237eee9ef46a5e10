"""Images, beside the same steps with Pillow and scikit-learn."""

from functools import partial
from pathlib import Path
from typing import Any

import joblib
import numpy as np
from PIL import Image

from benches.case import Array
from benches.sweep import by_hand
from benches.sweep.entry import FOLDED, Entry, fixture, fresh
from benches.sweep.inputs import Parts, sized
from margrave import Recognizer, im2bw, rgb2gray

_CLASSES = 4


def _pictures(count: int, side: int, channels: int) -> Parts:
    """Each class is a coarse pattern, and each image that pattern under as much noise."""
    random, mode = np.random.default_rng(5), "JPEG" if channels == 3 else "PNG"
    patterns = random.uniform(0, 128, (_CLASSES, 8, 8, channels))
    for number in range(count):
        coarse = patterns[number % _CLASSES] + random.uniform(0, 128, patterns.shape[1:])
        image = Image.fromarray(coarse.astype(np.uint8).squeeze()).resize((side, side))
        (folder := Path("images", str(number % _CLASSES))).mkdir(parents=True, exist_ok=True)
        image.save(f"{folder}/{number:05}.{mode.lower()}")
    return {"folder": "images", "size": (32, 32) if side > 64 else None}


def _photograph(side: int) -> Parts:
    return {"rgb": np.random.default_rng(6).integers(0, 256, (side, side, 3), np.uint8)}


ICONS = sized("icons", _pictures, (40, 16, 1), (2000, 24, 1), "PNG files x side x channels")
PHOTOS = sized("photos", _pictures, (20, 128, 3), (200, 512, 3), "JPEG files, resized to 32 x 32")
_RGB = sized("RGB", _photograph, (32,), (3000,), "the side of an array of bytes")


@fixture
def recognizer(is_ours: bool, folder: str, size: Any) -> Any:
    if is_ours:
        return Recognizer(size=size, svm="-t 0").fit(folder)
    return by_hand.linear().fit(*by_hand.read(folder, size))


@fixture
def nearest(is_ours: bool, folder: str, size: Any) -> Any:
    if is_ours:
        return Recognizer(size=size, classifier="nearest").fit(folder)
    return by_hand.nearest().fit(*by_hand.read(folder, size))


@fixture
def recognizer_file(is_ours: bool, recognizer: Any) -> str:
    recognizer.save("fitted") if is_ours else joblib.dump(recognizer, "fitted")
    return "fitted"


def _labels(result: Any, folder: str, size: Any) -> Array:
    images = folder if isinstance(result, Recognizer) else by_hand.read(folder, size)[0]
    return result.predict(images).astype(int)


_entry = partial(Entry, peer="Pillow, scikit-learn")
ENTRIES = [
    Entry(
        "`rgb2gray`",
        [_RGB],
        lambda rgb: rgb2gray(rgb),
        lambda rgb: np.asarray(Image.fromarray(rgb).convert("L")),
        peer="Pillow",
    ),
    Entry(
        "`im2bw`",
        [_RGB],
        lambda rgb: im2bw(rgb),
        lambda rgb: np.asarray(Image.fromarray(rgb).convert("L")) > 127,
        peer="Pillow",
    ),
    Entry(
        "`Recognizer.prepare`",
        [ICONS, PHOTOS],
        lambda recognizer, folder: recognizer.prepare(folder),
        lambda folder, size: by_hand.read(folder, size)[0],
        peer="Pillow",
    ),
    _entry(
        "`Recognizer.fit`",
        [ICONS],
        lambda folder: Recognizer().fit(folder),
        lambda folder: by_hand.searched(*by_hand.read(folder)),
        answer=_labels,
        tolerance=FOLDED,
    ),
    _entry(
        "`Recognizer.fit`, linear",
        [ICONS],
        lambda folder: Recognizer(svm="-t 0").fit(folder),
        lambda folder: by_hand.linear().fit(*by_hand.read(folder)),
        answer=_labels,
    ),
    _entry(
        "`Recognizer.predict`, nearest",
        [ICONS],
        lambda nearest, folder: nearest.predict(folder).astype(int),
        lambda nearest, folder: nearest.predict(by_hand.read(folder)[0]).astype(int),
    ),
    _entry(
        "`Recognizer.evaluate`",
        [ICONS],
        lambda recognizer, folder: recognizer.evaluate(folder).accuracy,
        lambda recognizer, folder: 100 * recognizer.score(*by_hand.read(folder)),
    ),
    Entry(
        "`Recognizer.save`",
        [ICONS],
        lambda recognizer: recognizer.save(fresh("saved")),
        lambda recognizer: joblib.dump(recognizer, fresh("saved")),
        answer=lambda: Path("saved").exists(),
        peer="joblib",
    ),
    Entry(
        "`Recognizer.load`",
        [ICONS],
        lambda recognizer_file: Recognizer.load(recognizer_file),
        lambda recognizer_file: joblib.load(recognizer_file),
        answer=_labels,
        peer="joblib",
    ),
]
