"""Damaged metadata, formats that run programs, and names with control characters."""

import json
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageOps

from margrave import Recognizer, im2bw
from pictures import patterns, write
from programs import command, ours, posix, refusal, run

pytestmark = pytest.mark.usefixtures("in_scratch")
GREY = patterns(1)[0][0]
RECOGNIZER = Recognizer(classifier="nearest").fit(*patterns(1))
NAMES = ("a\tb", "c\nd", "e\x1b[2Jf", "g\u2028\x85h")
ESCAPED = (r"a\tb", r"c\nd", r"e\x1b[2Jf", r"g\u2028\x85h")


def exif(*entries):
    """EXIF data of the given tags, each with its type, its count and four bytes."""
    table = b"".join(struct.pack("<HHI4s", *entry) for entry in entries)
    return b"Exif\0\0II*\0" + struct.pack("<IH", 8, len(entries)) + table + bytes(4)


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp"])
@pytest.mark.parametrize(
    "damage", [(282, 2, 3, b"72"), (296, 2, 4, b"dpi"), (305, 3, 1, b"\7"), (34665, 2, 2, b"x")]
)
def test_a_damaged_tag_does_not_stop_the_rotation(damage, suffix):
    data = exif((274, 3, 1, b"\6"), damage)
    Image.fromarray(np.rot90(GREY)).save(f"a.{suffix}", exif=data, quality=100, lossless=True)
    with Image.open(f"a.{suffix}") as image:
        assert_allclose(RECOGNIZER.prepare([f"a.{suffix}", image]), [GREY / 255] * 2, atol=0.02)


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp"])
@pytest.mark.parametrize(
    "data", [b"Exif\0\0no TIFF here", b"Exif\0\0II*\0", exif((274, 2, 2, b"x"))]
)
def test_unreadable_metadata_is_ignored(data, suffix):
    Image.fromarray(GREY).save(f"a.{suffix}", exif=data, quality=100, lossless=True)
    assert_allclose(RECOGNIZER.prepare(f"a.{suffix}")[0], GREY / 255, atol=0.02)


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_is_turned_as_pillow_turns_it(orientation, suffix):
    stored = Image.fromarray(GREY.T if orientation > 4 else GREY)
    stored.getexif()[274] = orientation
    stored.save(f"a.{suffix}", exif=stored.getexif())
    expected = np.asarray(ImageOps.exif_transpose(stored)) / np.float32(255)
    assert_array_equal(RECOGNIZER.prepare([f"a.{suffix}", stored]), [expected] * 2)


def in_iptc(content):
    fields = [
        (3, 60, b"\1\0"),
        (3, 20, b"\0\6"),
        (3, 30, b"\0\5"),
        (3, 120, b"\5"),
        (8, 10, content),
    ]
    return b"".join(struct.pack(">3BH", 28, a, b, len(data)) + data for a, b, data in fields)


@pytest.mark.parametrize("wrap", [bytes, in_iptc])
def test_no_image_starts_another_program(wrap, monkeypatch):
    started = []
    monkeypatch.setattr(subprocess, "Popen", lambda words, **_: started.append(words))
    eps = b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 6 5\n%%EndComments\nshowpage\n%%EOF\n"
    Path("a.png").write_bytes(wrap(eps))
    with Image.open("a.png") as image:
        for call, given in (
            (RECOGNIZER.predict, "a.png"),
            (RECOGNIZER.predict, image),
            (im2bw, image),
        ):
            with pytest.raises(ValueError, match="could start another program"):
                call(given)
    assert not started


@posix
def test_the_programs_escape_names():
    write("train", *patterns(1, 2, NAMES))
    ours("margrave fit train -o a.mgv --classifier nearest")
    lines = ours("margrave recognize a.mgv train").stdout.splitlines()
    assert [line.split("\t") for line in lines[::2]] == [
        [f"train/{name}/1.png", name, "0", f"train/{name}/1.png"] for name in ESCAPED
    ]
    answers = json.loads(ours("margrave recognize --json a.mgv train").stdout)
    assert tuple(answer["class"] for answer in answers[::2]) == NAMES
    lines = ours("margrave evaluate a.mgv train").stdout.splitlines()
    assert tuple(lines[-5].split()) == ESCAPED
    assert len({len(line) for line in lines[-5:]}) == 1


@posix
def test_errors_and_warnings_escape_names():
    write("train", *patterns(1, 2, NAMES))
    Path("train/empty\nfolder").mkdir()
    Path("train", NAMES[2], "bad\r.png").touch()
    warning, error = run(command("margrave fit train -o a.mgv"), 1).stderr.splitlines()
    assert r"train/empty\nfolder" in warning
    assert rf"train/{ESCAPED[2]}/bad\r.png: not an image" in error


@posix
@pytest.mark.parametrize("line", ["svm-train", "margrave check", "margrave recognize a.mgv"])
def test_every_program_escapes_the_name_of_a_missing_file(line):
    RECOGNIZER.save("a.mgv")
    assert ESCAPED[2] in refusal(f"{line} {NAMES[2]}")


def test_tables_and_the_report_escape_names():
    images, labels = patterns(1, 2, [*NAMES, "not Unicode \udcff"])
    recognizer = Recognizer(components=2, svm="-c\t9").fit(images, labels)
    evaluation = recognizer.evaluate(images, labels[::-1])
    recognizer.report("page.html", evaluation)
    for text in (str(evaluation), Path("page.html").read_text("utf-8"), repr(recognizer)):
        assert text.replace("\n", "").isprintable()
    assert all(name in str(evaluation) for name in ESCAPED)
