"""Saving works wherever a plain write would, and has the same effect."""

import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from margrave import libsvmwrite, load_model, svmtrain
from problems import toy
from programs import ENVIRONMENT, command, ours, run

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc, mounts and owners")
NOBODY = 65534


@pytest.fixture
def expected(in_scratch):
    """The text of the model of the file `data`."""
    libsvmwrite("data", *toy(60))
    ours("svm-train -q data model")
    Path("out").mkdir()
    return Path("model").read_text()


def succeeds(*words):
    try:
        return subprocess.run(words, capture_output=True).returncode == 0
    except FileNotFoundError:
        return False


def unprivileged(line, status=0):
    """Runs a program for which permissions count, even if the tests run as root."""
    prefix = ["setpriv", "--bounding-set=-all"] if os.geteuid() == 0 else []
    if not succeeds(*prefix, "true"):
        pytest.skip("root cannot give up its privileges here")
    return run([*prefix, *command(line)], status)


def with_mounts(script, line):
    """Runs a shell script with mounts of its own, in which "$@" is the program."""
    if not succeeds("unshare", "-rm", "mount", "-t", "tmpfs", "none", "out"):
        pytest.skip("a private mount cannot be made here")
    return run(["unshare", "-rm", "sh", "-ec", script, "sh", *command(line)])


@pytest.mark.parametrize("make", [tempfile.TemporaryFile, tempfile.NamedTemporaryFile])
@pytest.mark.parametrize("folder", ["/dev/fd", "/proc/self/fd"])
def test_an_open_descriptor_is_written(expected, make, folder):
    with make("w+", dir="out") as file:
        file.write("old" * 10_000)
        file.flush()
        before = list(Path("out").iterdir())
        ours(f"svm-train -q data {folder}/{file.fileno()}", pass_fds=[file.fileno()])
        file.seek(0)
        assert (file.read(), list(Path("out").iterdir())) == (expected, before)


def test_a_second_hard_link_sees_the_new_content(expected):
    Path("out/first").write_text("old")
    os.link("out/first", "second")
    load_model("model").save("out/first")
    assert Path("second").read_text() == expected
    assert Path("second").samefile("out/first")


def test_an_ordinary_file_is_replaced_in_one_step(expected):
    Path("out/model").write_text("old")
    with Path("out/model").open() as reader:
        load_model("model").save("out/model")
        assert (reader.read(), Path("out/model").read_text()) == ("old", expected)


@pytest.mark.parametrize("launch", [ours, unprivileged])
def test_owner_group_and_mode_stay(expected, launch):
    if os.geteuid() != 0:
        pytest.skip("only root can give a file away")
    (path := Path("out/model")).write_text("old")
    os.chown(path, NOBODY, NOBODY)
    path.chmod(0o646)
    launch("svm-train -q data out/model")
    found = path.stat()
    assert (found.st_uid, found.st_gid, found.st_mode & 0o777) == (NOBODY, NOBODY, 0o646)
    assert [file.read_text() for file in Path("out").iterdir()] == [expected]


def test_extended_attributes_stay(expected):
    (path := Path("out/model")).write_text("old")
    try:
        os.setxattr(path, "user.origin", b"lab")
    except OSError:
        pytest.skip("this file system has no extended attributes")
    load_model("model").save(path)
    assert (os.getxattr(path, "user.origin"), path.read_text()) == (b"lab", expected)


def test_a_writable_file_in_a_read_only_folder(expected):
    Path("out/model").write_text("old")
    Path("out").chmod(0o555)
    unprivileged("svm-train -q data out/model")
    assert Path("out/model").read_text() == expected


def test_a_bind_mounted_file(expected):
    Path("out/model").touch()
    Path("outside").write_text("old")
    with_mounts('mount --bind outside out/model; "$@"', "svm-train -q data out/model")
    assert Path("outside").read_text() == expected
    assert [file.name for file in Path("out").iterdir()] == ["model"]


def test_a_disk_with_room_for_one_copy_only(expected):
    libsvmwrite("long", *toy(9000))
    pages = Path("long").stat().st_size * 3 // 2 // 1024
    script = f'mount -t tmpfs -o size={pages}k none out; tac long > out/all; "$@"; cat out/all'
    result = with_mounts(script, "margrave subset long 9000 out/all")
    assert result.stdout == Path("long").read_text()


def test_a_disk_without_room_keeps_the_old_file(expected):
    libsvmwrite("long", *toy(9000))
    script = 'mount -t tmpfs -o size=64k none out; echo old > out/all; "$@" || cat out/all'
    result = with_mounts(script, "margrave subset long 9000 out/all")
    assert (result.stdout, "No space left" in result.stderr) == ("old\n", True)


def test_a_failure_leaves_a_linked_file_whole(expected):
    Path("out/first").write_text("old")
    os.link("out/first", "second")
    with pytest.raises(ValueError, match="row 1"):
        libsvmwrite("out/first", [1, 2], [[1], [float("nan")]])
    assert Path("second").read_text() == "old"


@pytest.mark.parametrize("output", ["out/new.png", "locked.png"])
@pytest.mark.parametrize(
    "line",
    [
        "svm-train absent {}",
        "svm-predict absent model {}",
        "svm-scale -s {} absent",
        "margrave subset absent 5 {}",
        "margrave grid -out {} absent",
        "margrave grid -png {} absent",
        "margrave toy absent {}",
        "margrave fit absent -o {}",
    ],
)
def test_an_output_that_cannot_be_written_is_refused_first(in_scratch, line, output):
    """The input is absent, so a program that began its work would complain of that."""
    svmtrain(*toy(20), "-q").save("model")
    Path("out").mkdir(0o555)
    Path("locked.png").touch(0o444)
    assert f"{output}: Permission denied" in unprivileged(line.format(output), 1).stderr


def test_easy_checks_its_last_output_first(expected):
    Path("data.predict").touch(0o444)
    result = unprivileged("margrave easy data data", 1)
    assert (result.stdout, "data.predict: Permission" in result.stderr) == ("", True)


def test_a_named_pipe_is_opened_once(expected):
    os.mkfifo("pipe")
    with subprocess.Popen(command("svm-train -q data pipe"), env=ENVIRONMENT) as process:
        assert Path("pipe").read_text() == expected
    assert process.returncode == 0


@pytest.mark.parametrize("encoding", ["cp1252", "ascii", "utf-16"])
def test_names_are_printed_in_utf_8(in_scratch, encoding):
    Path("数").write_text("1 1:1\n数 1:1\n")
    for line in ["margrave check 数", "svm-train 数"]:
        environment = {**ENVIRONMENT, "PYTHONIOENCODING": encoding}
        result = subprocess.run(command(line), capture_output=True, env=environment)
        assert "数".encode() in (result.stdout if "check" in line else result.stderr)


def test_ctrl_c_ends_a_shell_loop(expected):
    os.mkfifo("pipe")
    line = ["bash", "-c", 'for i in 1; do "$@"; echo went on; done', "bash"]
    with subprocess.Popen(
        [*line, *command("svm-train pipe")],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env=ENVIRONMENT,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as shell:
        # Opening the pipe returns once the program has opened it too.
        with Path("pipe").open("w"):
            os.killpg(shell.pid, signal.SIGINT)
        assert shell.communicate(timeout=60)[0] == b""
    assert shell.returncode == -signal.SIGINT
