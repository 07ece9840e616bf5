"""The commands as a person meets them: on a terminal, and stopped halfway."""

import contextlib
import os
import pty
import select
import shutil
import signal
import subprocess
import sys
import time

import pytest
from support.kernel_text import kernel
from support.snippets import EXAMPLES

from ptogen.cli import batch
from ptogen.common.errors import ToolchainError

PTOGEN = [sys.executable, "-m", "ptogen"]
ENDLESS = "%big = arith.constant 4000000000000000000 : index; tile a; for i big {; load a 0; barrier MTE2; }"


def on_a_terminal(words, **environment):
    ours, theirs = pty.openpty()
    plain = {name: value for name, value in os.environ.items() if name != "NO_COLOR"} | {"TERM": "xterm"}
    with subprocess.Popen([*PTOGEN, *words], stdout=theirs, stderr=theirs, env=plain | environment):
        os.close(theirs)
        shown = b""
        with contextlib.suppress(OSError):  # how a terminal says that it has been closed
            while piece := os.read(ours, 4096):
                shown += piece
    os.close(ours)
    return shown.decode()


def test_colour_and_progress_follow_the_terminal():
    words = ["check", str(EXAMPLES / "softmax.pto"), str(EXAMPLES / "gemm.pto")]
    shown, without_colour = on_a_terminal(words), on_a_terminal(words, NO_COLOR="1")
    assert "\033[1;31merror\033[0m" in shown and "1 of 2 files" in shown
    assert "\033[1" not in without_colour and "1 of 2 files" in without_colour
    piped = subprocess.run([*PTOGEN, *words], capture_output=True, text=True)
    for plain in piped.stdout + piped.stderr, on_a_terminal(words, TERM="dumb"):
        assert "error: race" in plain and "\033" not in plain and "of 2 files" not in plain


@pytest.fixture
def busy_batch(tmp_path, interruptible):
    """A batch that has reported its first file, and whose others never end."""
    shutil.copy(EXAMPLES / "vector_add.pto", tmp_path / "a.pto")
    for number in range(8):
        (tmp_path / f"endless{number}.pto").write_text(kernel(ENDLESS))
    words = [*PTOGEN, "run", tmp_path, "-j", "2", "--time-limit", "0"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(words, **pipes, text=True, start_new_session=True) as command:
        assert select.select([command.stdout], [], [], 300)[0] and "no findings" in command.stdout.readline()
        time.sleep(1)
        yield command
        with contextlib.suppress(ProcessLookupError):
            os.killpg(command.pid, signal.SIGKILL)


@pytest.mark.parametrize(
    ("send", "signal_", "status"),
    [(os.killpg, signal.SIGINT, 130), (os.kill, signal.SIGINT, 130), (os.kill, signal.SIGKILL, -signal.SIGKILL)],
)
def test_a_stopped_batch_leaves_no_worker(busy_batch, send, signal_, status):
    send(busy_batch.pid, signal_)
    _, err = busy_batch.communicate(timeout=60)  # the pipes stay open for as long as a worker lives
    assert busy_batch.returncode == status and "Traceback" not in err


def test_a_worker_that_dies_is_an_error_and_no_hang():
    with pytest.raises(ToolchainError, match="a worker process was killed"):
        list(batch.each(os._exit, [1, 1, 1], jobs=2))


@pytest.mark.parametrize("encoding", ["utf-8", "ascii"])
def test_a_name_in_another_encoding_is_shown_escaped(encoding, tmp_path):
    source = shutil.copy(EXAMPLES / "vector_add.pto", tmp_path / os.fsdecode(b"caf\xe9 \xc3\xa9.pto"))
    environment = os.environ | {"PYTHONIOENCODING": encoding}
    for words in ["golden", tmp_path, "--update"], ["run", tmp_path], ["audit", source, "--html", tmp_path / "a.html"]:
        done = subprocess.run([*PTOGEN, *words], capture_output=True, text=True, env=environment)
        assert done.returncode == 0, done.stderr
        assert "caf\\udce9 " in ((tmp_path / "a.html").read_text() if "audit" in words else done.stdout)


@pytest.mark.parametrize(
    ("script", "status"),
    [('"$@" >&-', 0), ('"$@" 2>&-', 0), ('"$@" <&-', 0), ('"$@" >/dev/full', 1), ('ulimit -v 4000000 && "$@"', 0)],
)
def test_a_closed_or_full_stream_and_a_small_address_space(script, status):
    words = ["sh", "-c", script, "sh", *PTOGEN, "run", EXAMPLES / "vector_add.pto"]
    done = subprocess.run(words, capture_output=True, text=True)
    assert done.returncode == status and "Traceback" not in done.stderr
