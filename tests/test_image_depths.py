"""Which value is white: the file's format says so, or images on different scales are refused."""

import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from margrave import Recognizer, im2bw, rgb2gray
from pictures import patterns, write
from programs import ours, refusal

pytestmark = pytest.mark.usefixtures("in_scratch")
(TRAIN, LABELS), (TEST, TRUTH) = patterns(1), patterns(2, 2)
GREY = TEST[0]
RECOGNIZER = Recognizer().fit(TRAIN, LABELS)
OTHER_SCALE = "not on the scale of the training images"
PHOTOMETRIC, MAX_SAMPLE, SAMPLE_FORMAT = 262, 281, 339


def in_bits(images, bits):
    """The images with white at 2**bits - 1, stored in 16 bits."""
    return np.rint(images / 255 * (2**bits - 1)).astype(np.uint16)


def tiff(pixels, bits=None, tags=None):
    """Writes an uncompressed grey TIFF by hand, since Pillow can write few of its depths."""
    order, data = ">" if pixels.dtype.byteorder == ">" else "<", pixels.tobytes()
    if bits:
        digits = np.unpackbits(pixels.astype(">u2").reshape(-1, 1).view(np.uint8), axis=1)
        data = np.packbits(digits[:, -bits:].reshape(len(pixels), -1), axis=1).tobytes()
    height, width = pixels.shape
    fields = {256: width, 257: height, 258: bits or 8 * pixels.itemsize, 273: 8, 279: len(data)}
    fields |= {PHOTOMETRIC: 1, SAMPLE_FORMAT: 1 + "uif".index(pixels.dtype.kind), **(tags or {})}
    head = (b"MM" if order == ">" else b"II") + struct.pack(f"{order}HI", 42, 8 + len(data))
    entries = [struct.pack(f"{order}HHIH2x", tag, 3, 1, fields[tag]) for tag in sorted(fields)]
    count = struct.pack(f"{order}H", len(entries))
    Path("image.tif").write_bytes(b"".join([head, data, count, *entries, bytes(4)]))
    return "image.tif"


def netpbm(pixels, white):
    head = f"P{3 + pixels.ndim} {pixels.shape[1]} {len(pixels)} {white}\n".encode()
    Path("image.pnm").write_bytes(head + pixels.astype(">u2" if white > 255 else "u1").tobytes())
    return "image.pnm"


def colour_png(pixels):
    """Writes 16 bits a sample, which Pillow reads as 8 and cannot write."""

    def chunk(content):
        size, check = struct.pack(">I", len(content) - 4), struct.pack(">I", zlib.crc32(content))
        return size + content + check

    head = b"IHDR" + struct.pack(">IIBB3x", pixels.shape[1], len(pixels), 16, 2)
    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in np.dstack([pixels] * 3))
    chunks = map(chunk, [head, b"IDAT" + zlib.compress(rows), b"IEND"])
    Path("colour.png").write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(chunks))
    return "colour.png"


def saved(pixels, name):
    Image.fromarray(pixels).save(name)
    return name


@pytest.mark.parametrize(
    "store",
    [
        lambda: tiff(in_bits(GREY, 12), 12),
        lambda: tiff(in_bits(GREY, 12), tags={MAX_SAMPLE: 4095}),
        lambda: tiff(in_bits(GREY, 16), tags={MAX_SAMPLE: 255}),
        lambda: tiff(in_bits(GREY, 16), tags={MAX_SAMPLE: int(in_bits(GREY, 16).max())}),
        lambda: tiff(in_bits(GREY, 16).astype(">u2")),
        lambda: tiff(255 - GREY, tags={PHOTOMETRIC: 0}),
        lambda: tiff(in_bits(255 - GREY, 16), tags={PHOTOMETRIC: 0}),
        lambda: tiff(1 - GREY / np.float32(255), tags={PHOTOMETRIC: 0}),
        lambda: netpbm(in_bits(GREY, 10), 1023),
        lambda: netpbm(in_bits(GREY, 12), 4095),
        lambda: netpbm(in_bits(GREY, 16), 65535),
        lambda: netpbm(np.rint(GREY / 255 * 200), 200),
        lambda: netpbm(np.dstack([in_bits(GREY, 12)] * 3), 4095),
        lambda: colour_png(in_bits(GREY, 16)),
    ],
)
def test_the_format_says_which_value_is_white(store):
    path = store()
    with Image.open(path) as image:
        assert_allclose(RECOGNIZER.prepare([path, image]), [GREY / 255] * 2, atol=1.01 / 255)
        assert_array_equal(im2bw(image, 0.45), im2bw(GREY, 0.45))


@pytest.mark.parametrize("dtype", ["<i4", ">i4", "<u4", "<i2", ">i2", "i1"])
def test_signed_and_32_bit_pixels_have_no_white(dtype):
    pixels = (GREY // 2).astype(dtype)
    with Image.open(tiff(pixels)) as opened:
        for image in ("image.tif", opened, pixels, Image.fromarray(GREY).convert("I")):
            for call in (RECOGNIZER.predict, *[im2bw] * (not isinstance(image, str))):
                with pytest.raises(ValueError, match="not say which value is white"):
                    call(image)


def test_floats_beyond_one_have_no_white():
    for image in (tiff(GREY.astype(np.float32)), Image.fromarray(GREY).convert("F")):
        with pytest.raises(ValueError, match="must be from 0 to 1"):
            RECOGNIZER.predict(image)


@pytest.mark.parametrize("bits", [8, 10, 12, 14])
@pytest.mark.parametrize(
    "store",
    [
        lambda pixels: pixels,
        lambda pixels: pixels.astype(">u2"),
        lambda pixels: np.dstack([pixels] * 3),
        lambda pixels: np.dstack([pixels] * 3 + [np.full_like(pixels, pixels.max())]),
        Image.fromarray,
        tiff,
        colour_png,
        lambda pixels: saved(pixels, "image.png"),
        lambda pixels: netpbm(pixels, 65535),
        lambda pixels: netpbm(np.dstack([pixels] * 3), 65535),
    ],
)
def test_fewer_bits_stored_in_16_are_refused_among_other_images(store, bits):
    image = store(in_bits(GREY, bits))
    with pytest.raises(ValueError, match=f"{OTHER_SCALE}.* it seems to use fewer bits"):
        RECOGNIZER.predict([image])
    with pytest.raises(ValueError, match=OTHER_SCALE):
        Recognizer().fit([image, *TRAIN], [TRUTH[0], *LABELS])


@pytest.mark.parametrize("bits", [8, 12, 14])
def test_images_that_share_a_scale_are_recognised_and_others_refused(bits):
    Recognizer().fit(in_bits(TRAIN, bits), LABELS).save("a.mgv")
    recognizer = Recognizer.load("a.mgv")
    for images in (in_bits(TEST, bits), recognizer.prepare(in_bits(TEST, bits))):
        assert recognizer.predict(images).tolist() == TRUTH
    for images in (TEST, TEST / 255, in_bits(TEST, 16), in_bits(TEST, bits - 3)):
        with pytest.raises(ValueError, match=OTHER_SCALE):
            recognizer.evaluate(images, TRUTH)


def test_zeros_and_ones_in_8_bits_are_refused_among_other_images():
    masks = (TRAIN > 127).astype(np.uint8)
    for train, test in ((masks, 255 * masks), (255 * masks, masks), (masks > 0, masks)):
        recognizer = Recognizer().fit(train, LABELS)
        assert recognizer.predict(train).tolist() == LABELS
        with pytest.raises(ValueError, match=OTHER_SCALE):
            recognizer.predict(test)


def test_full_depths_mix_and_dark_images_stay_dark():
    mixed = [*TRAIN[::2], *in_bits(TRAIN[1::2], 16)]
    recognizer = Recognizer().fit(mixed, LABELS[::2] + LABELS[1::2])
    assert recognizer.predict([*TEST, *in_bits(TEST, 16), *TEST / 255]).tolist() == 3 * TRUTH
    dark = [GREY // 20, np.zeros((5, 6), np.uint16), in_bits(GREY // 2, 16)]
    assert_allclose(recognizer.prepare(dark) * 255, [GREY // 20, 0 * GREY, GREY // 2], 1e-6)


def test_a_dark_image_that_was_widened_from_8_bits_is_on_their_scale():
    dark = GREY // 20
    for train in (TRAIN, in_bits(TRAIN, 16)):
        recognizer = Recognizer().fit([in_bits(dark, 16), *train], [TRUTH[0], *LABELS])
        assert_allclose(recognizer.prepare(in_bits(dark, 16))[0] * 255, dark, 1e-6)
    dim = Recognizer().fit(in_bits(TRAIN // 5, 16), LABELS)
    assert_allclose(dim.prepare(in_bits(GREY, 16))[0] * 255, GREY, 1e-6)


def test_a_dark_training_image_does_not_hide_another_scale():
    recognizer = Recognizer().fit([GREY // 50, *TRAIN], [TRUTH[0], *LABELS])
    with pytest.raises(ValueError, match=OTHER_SCALE):
        recognizer.predict(in_bits(GREY, 12))


def test_the_programs_name_the_image():
    write("train", TRAIN, LABELS)
    ours("margrave fit train -o a.mgv --binarize 0.5")
    write("deep", in_bits(TEST, 8), TRUTH)
    assert f"1.png: {OTHER_SCALE}" in refusal("margrave evaluate a.mgv deep")
    message = refusal(f"margrave recognize a.mgv {tiff(GREY.astype(np.int32))}")
    assert "image.tif: signed and 32-bit" in message


@pytest.mark.parametrize("mode", ["P", "CMYK", "YCbCr", "HSV"])
def test_the_conversions_take_the_colours_of_a_pillow_image(mode):
    image = Image.fromarray(np.dstack(TEST[::2])).convert(mode)
    colours = np.asarray(image.convert("RGB"))
    assert_array_equal(rgb2gray(image), rgb2gray(colours))
    assert_array_equal(im2bw(image), im2bw(colours))
