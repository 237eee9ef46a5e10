"""Files that are oversized, endless, too large for the memory at hand, or interrupted."""

import bz2
import io
import sys
from pathlib import Path

import pytest

from margrave import libsvmread
from margrave.svmutil import svm_read_problem
from programs import posix
from test_memory import PRELUDE

pytestmark = pytest.mark.usefixtures("in_scratch")
linux = pytest.mark.skipif(sys.platform != "linux", reason="reads memory use in /proc")


class Trickle(io.BytesIO):
    """Gives its bytes one at a time."""

    def read(self, size):
        return super().read(1)


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_chunks_may_end_anywhere(end):
    text = f"\ufeff1 2:0.25{end}{end}-1 # é{end}3 0:1 7:2".encode()
    assert svm_read_problem(Trickle(text)) == ([1, -1, 3], [{2: 0.25}, {}, {0: 1, 7: 2}])
    with pytest.raises(ValueError, match=r'line 5: expected .* "x"'):
        svm_read_problem(Trickle(text + f"{end}x".encode()))


class Endless:
    def __init__(self, unit):
        self.unit = unit

    def read(self, size):
        return self.unit * (size // len(self.unit))


@pytest.mark.parametrize(
    ("unit", "cause"), [(b"1 ", "line is over the limit of 256 MB"), (b"a,b\n", "CSV")]
)
def test_endless_input_is_refused(unit, cause):
    with pytest.raises(ValueError, match=f"line 1: .*{cause}"):
        svm_read_problem(Endless(unit))


@posix
def test_an_endless_device_is_refused_by_every_reader(run_python):
    code = """
import os
from margrave import Recognizer, Scaling, libsvmread, load_model

os.symlink("/dev/zero", "zero.mat")
for read in [libsvmread, load_model, Scaling.load, Recognizer.load,
             lambda _: load_model("zero.mat"), lambda path: Recognizer().fit([path] * 2, [0, 1])]:
    try:
        read("/dev/zero")
    except ValueError as error:
        print(error)
"""
    assert run_python(code).stdout.count("zero") == 6


def test_a_decompression_bomb_is_refused():
    # A hundred gigabytes, in streams that follow each other.
    Path("bomb.bz2").write_bytes(bz2.compress((b" " * 999 + b"\n") * 1000) * 100_000)
    with pytest.raises(ValueError, match=r"bomb\.bz2: it expands over 500 times"):
        libsvmread("bomb.bz2")


@linux
def test_what_cannot_fit_raises_and_the_next_call_works(run_python):
    code = f"""{PRELUDE}
from margrave import Recognizer, Scaling
from margrave._cli import scale, subset
from PIL import Image

n = 1_000_000
Path("tall").write_text("1\\n" * 4 * n)
Path("row").write_text("1 " + " ".join(f"{{i}}:1" for i in range(n, 0, -1)) + "\\n2\\n")
Path("range").write_text("x\\n-1 1\\n" + "".join(f"{{i}} 0 1\\n" for i in range(1, n // 2)))
Path("model").write_text(
    f"svm_type c_svc\\nkernel_type linear\\nnr_class 2000\\ntotal_sv 2000\\n"
    f"rho{{' 0' * 1999000}}\\n"
    f"label {{' '.join(map(str, range(2000)))}}\\nnr_sv{{' 1' * 2000}}\\nSV\\n"
    + ("1 " * 1999 + "1:1\\n") * 2000
)
Image.new("RGB", (2500, 2500)).save("photo.bmp")
wide = np.full((1, 2 * n), 1 / 3)
for call in [
    "libsvmread('tall')",
    "libsvmread('row')",
    "load_model('model')",
    "libsvmwrite(os.devnull, [1], wide)",
    "Scaling.load('range').save(os.devnull)",
    "Scaling.fit(wide).transform(wide)",
    "scale.scale('row', os.devnull)",
    "subset.run(['tall', '9', os.devnull])",
    "Recognizer().fit(['photo.bmp'] * 20, [0, 1] * 10)",
]:
    refusals = 0
    for room in [8, 40, 60, 90, 130]:
        if (child := os.fork()) == 0:
            cap(room)
            try:
                eval(call)
                os._exit(0)
            except MemoryError:
                pass
            libsvmwrite("small", *toy(9))
            os._exit(7 * (len(libsvmread("small")[0]) == 9))
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status in (0, 7), (call, room, status)
        refusals += status == 7
    assert refusals, call
"""
    run_python(code)


@posix
def test_ctrl_c_stops_reading_writing_and_scaling(run_python):
    """Each call would take minutes or never end."""
    code = """
import mmap, os, signal, threading
from types import SimpleNamespace
import numpy as np
from PIL import Image
from margrave import Recognizer, Scaling, libsvmread, libsvmwrite
from margrave._cli.scale import scale
from margrave.svmutil import svm_read_problem

signal.signal(signal.SIGINT, signal.default_int_handler)
signal.alarm(60)
# Pages that are only read take no memory.
blank = mmap.mmap(-1, 1 << 38, mmap.MAP_PRIVATE, mmap.PROT_READ)
X, y = np.frombuffer(blank, np.uint8).reshape(1 << 20, -1), np.zeros(1 << 20)
with open("diagonal", "w") as file:
    file.writelines(f"1 {i}:1\\n" for i in range(1, 100_000))
Image.new("RGB", (1000, 1000)).save("photo.png")
for call in [
    lambda: svm_read_problem(SimpleNamespace(read=lambda size: b"#\\n" * size)),
    lambda: libsvmwrite("out", y, X),
    lambda: Scaling.fit(X),
    lambda: scale("diagonal", os.devnull),
    lambda: Recognizer(size=(2, 2)).fit(["photo.png"] * 20_000, [0, 1] * 10_000),
]:
    threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
    try:
        call()
    except KeyboardInterrupt:
        print(len(libsvmread("diagonal")[0]), os.path.exists("out"))
"""
    assert run_python(code).stdout == "99999 False\n" * 5
