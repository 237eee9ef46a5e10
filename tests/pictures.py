"""Small sets of images, as arrays and as folders."""

import os
from pathlib import Path

import numpy as np
from PIL import Image

# In natural order. Windows allows no angle brackets in a path.
NAMES = ("$x_1$", "<b>" if os.name == "posix" else "&lt;", "数字")


def patterns(seed, count=8, names=NAMES):
    """Noisy copies, 6 wide and 5 high, of one pattern for each name."""
    originals = np.random.RandomState(0).randint(40, 216, (len(names), 5, 6))
    noise = np.random.RandomState(seed).randint(-40, 40, (len(names) * count, 5, 6))
    images = originals.repeat(count, axis=0) + noise
    return images.astype(np.uint8), [name for name in names for _ in range(count)]


def write(folder, images, labels, suffix="png"):
    """Writes a subfolder for each class, whose files count from 1."""
    counts = {}
    for image, label in zip(images, labels, strict=True):
        counts[label] = counts.get(label, 0) + 1
        (home := Path(folder, str(label))).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(home / f"{counts[label]}.{suffix}")
    return folder
