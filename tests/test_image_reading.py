"""From files and arrays to grey levels."""

import os
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from margrave import Recognizer, im2bw, rgb2gray
from pictures import NAMES, patterns, write
from programs import posix

pytestmark = pytest.mark.usefixtures("in_scratch")
GREY = patterns(1)[0][0]
RGB = np.random.RandomState(0).randint(0, 256, (5, 6, 3)).astype(np.uint8)


def fitted(**options):
    return Recognizer(classifier="nearest", **options).fit(*patterns(1))


def seen(image, **options):
    [levels] = fitted(**options).prepare(image)
    return levels


def test_rgb2gray_follows_matlab():
    assert rgb2gray(np.array([[[120, 119, 112]]], np.uint8)).tolist() == [[119]]
    assert rgb2gray(np.full((1, 1, 3), 65535, np.uint16)).tolist() == [[65535]]
    weights = [0.298936021293775, 0.587043074451121, 0.114020904255103]
    assert_array_equal(rgb2gray(np.eye(3)), weights)
    assert_array_equal(rgb2gray(np.tile(RGB, (50, 50, 1))), np.tile(rgb2gray(RGB), (50, 50)))
    assert rgb2gray(RGB.astype(np.float32)).dtype == np.float32
    with pytest.raises(ValueError, match="last axis of 3"):
        rgb2gray(GREY)


@pytest.mark.parametrize("dtype", ["u1", "<u2", ">u2", "?", "f2", "f4", "f8"])
def test_rgb2gray_rounds_the_weighted_sum(dtype):
    rng, whole = np.random.default_rng(0), "f" not in dtype
    rgb = rng.integers(0, 2**16, (3, 301, 301)) if "u" in dtype else rng.random((3, 301, 301))
    rgb = (rgb > 0.5 if dtype == "?" else rgb).astype(dtype).T
    red, green, blue = np.moveaxis(rgb.astype(np.float64), -1, 0)
    exact = red * 0.298936021293775 + green * 0.587043074451121 + blue * 0.114020904255103
    expected = (np.floor(exact + 0.5) if whole else exact).astype(dtype)
    assert_array_equal(rgb2gray(rgb), expected, strict=True)


def test_im2bw_is_strict_and_relative_to_white():
    ramp = np.arange(256, dtype=np.uint8)[None]
    for level in range(256):
        assert_array_equal(im2bw(ramp, level / 255), ramp > level)
    assert_array_equal(im2bw(ramp), ramp >= 128)
    assert im2bw(np.array([[32767, 32768]], np.uint16)).tolist() == [[False, True]]
    assert im2bw([[0.5, 0.51, 7.0]]).tolist() == [[False, True, True]]
    assert im2bw([[False, True]], 1).tolist() == [[False, True]]
    assert_array_equal(im2bw(RGB), rgb2gray(RGB) >= 128)
    with pytest.raises(ValueError, match="from 0 to 1"):
        im2bw(ramp, 5)


@pytest.mark.parametrize(
    ("suffix", "stored", "grey"),
    [
        *((suffix, GREY, GREY) for suffix in ("bmp", "png", "pgm", "tif", "gif")),
        *((suffix, RGB, rgb2gray(RGB)) for suffix in ("bmp", "png", "ppm", "tif", "gif")),
        *((suffix, GREY > 127, 255 * (GREY > 127)) for suffix in ("bmp", "png", "pbm", "tif")),
        *((suffix, GREY * np.uint16(257), GREY) for suffix in ("png", "tif")),
        ("tif", (GREY * np.uint16(257)).astype(">u2"), GREY),
        ("tif", GREY / np.float32(255), GREY),
    ],
)
def test_every_depth_and_format_gives_the_same_levels(suffix, stored, grey):
    Image.fromarray(stored).save(f"image.{suffix}")
    expected = grey.astype(np.float32) / 255
    assert_array_equal(seen(f"image.{suffix}"), expected)
    assert_array_equal(seen(stored), expected)
    assert_array_equal(seen(Image.fromarray(stored)), expected)


@pytest.mark.parametrize("mode", ["L", "RGB", "CMYK"])
def test_jpeg(mode):
    Image.fromarray(GREY).convert(mode).save("image.jpg", quality=100)
    assert_allclose(seen("image.jpg"), GREY / 255, atol=0.02)


def test_transparent_pixels_lie_on_white():
    Image.fromarray(np.dstack([0 * RGB, 255 - GREY])).save("ink.png")
    Image.fromarray(np.dstack([0 * GREY, 255 - GREY])).save("grey ink.png")
    for name in ("ink.png", "grey ink.png"):
        assert_array_equal(seen(name), seen(GREY))
    key = int(GREY[0, 0])
    Image.fromarray(GREY).save("key.png", transparency=key)
    Image.fromarray(GREY).convert("P").save("palette.png", transparency=key)
    Image.fromarray(GREY * np.uint16(257)).save("deep.png", transparency=257 * key)
    for name in ("key.png", "palette.png", "deep.png"):
        assert_array_equal(seen(name), np.where(key == GREY, 1, seen(GREY)))


@pytest.mark.parametrize("suffix", ["png", "tif", "jpg"])
def test_exif_rotation_is_applied(suffix):
    exif = Image.Exif()
    exif[0x0112] = 6
    options = {"quality": 100} if suffix == "jpg" else {}
    Image.fromarray(np.rot90(GREY)).save(f"turned.{suffix}", exif=exif, **options)
    assert_allclose(seen(f"turned.{suffix}"), GREY / 255, atol=0.02)


def test_resizing_precedes_the_threshold():
    assert_allclose(seen(np.full((40, 9), 51, np.uint8), size=(3, 2)), np.full((2, 3), 0.2), 1e-6)
    halves = np.repeat([[0.0, 1.0]], 20, axis=1)
    assert seen(halves, size=(4, 1), binarize=0.5).tolist() == [[0, 0, 1, 1]]


def test_folders_are_read_in_natural_order_without_their_clutter():
    write("train", *patterns(1, 11, ["s10", "s2"]))
    for clutter in ("Thumbs.db", "._1.png", "notes.TXT", ".git/1.png", "__MACOSX/1.png", "README"):
        for path in (Path("train", clutter), Path("train/s2", clutter)):
            path.parent.mkdir(exist_ok=True)
            path.write_text("no image")
    recognizer = Recognizer(classifier="nearest").fit("train")
    assert recognizer.classes == ("s2", "s10")
    expected = [Path(f"train/{name}/{n}.png") for name in ("s2", "s10") for n in range(1, 12)]
    assert [Path(answer.name) for answer in recognizer.recognize("train")] == expected


def test_an_image_without_a_class_is_not_dropped_unseen():
    write("train", *patterns(1))
    Image.fromarray(GREY).save("train/loose.png")
    with pytest.warns(UserWarning, match=r"skipped train.loose\.png"):
        assert Recognizer().fit("train").classes == NAMES


def test_threads_keep_the_order_and_name_the_first_bad_file():
    images = np.random.RandomState(0).randint(0, 256, (40, 256, 256)).astype(np.uint8)
    write("train", images, ["a"] * 40, "bmp")
    recognizer = Recognizer(classifier="nearest", threads=3).fit("train")
    assert_array_equal(recognizer.prepare("train"), images / np.float32(255))
    for number in (16, 17):
        Path(f"train/a/{number}.bmp").write_bytes(b"")
    with pytest.raises(ValueError, match=r"16\.bmp"):
        recognizer.predict("train")


def giant(png):
    """The file with a header that claims 40 billion pixels."""
    header = b"IHDR" + struct.pack(">II", 200_000, 200_000) + png[24:29]
    return png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda png: b"", "not an image"),
        (lambda png: png[:50], "truncated"),
        (giant, "exceeds limit"),
        (lambda png: b"P5 2 3 255 abcdef", "2x3 pixels, but .*1.png is 6x5; to resize"),
    ],
)
def test_a_bad_image_is_named(damage, cause):
    path = Path(write("train", *patterns(1)), "数字", "3.png")
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(ValueError, match=rf"数字.3\.png: .*{cause}"):
        Recognizer().fit("train")


@posix
def test_links_and_pipes_do_not_hang():
    odd = Path(write("train", *patterns(1)), "数字", "odd")
    odd.symlink_to("..")
    with pytest.raises(ValueError, match="odd: a link leads back"):
        Recognizer().fit("train")
    odd.unlink()
    os.mkfifo(odd)
    with pytest.raises(ValueError, match="odd: neither a file nor a folder"):
        Recognizer().fit("train")


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (GREY.astype(np.float64), "from 0 to 1, not"),
        (np.full((5, 6), np.nan), "from 0 to 1, not nan"),
        (GREY.astype(np.int64), "not int64"),
        (GREY.ravel(), "height x width"),
        (GREY.T, "5x6 pixels, but the training images are 6x5"),
    ],
)
def test_a_bad_array_is_named(image, cause):
    with pytest.raises(ValueError, match=f"image 1: .*{cause}"):
        fitted().predict([GREY, image])


def test_too_many_pixels_are_refused_at_once():
    with pytest.raises(ValueError, match="give a smaller size"):
        Recognizer().fit([np.zeros((3000, 4000), np.uint8)] * 400, [0, 1] * 200)
