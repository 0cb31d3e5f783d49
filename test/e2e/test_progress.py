"""What a long compile shows. The model comes through a pipe, so the test sets the pace."""

import contextlib
import os
import pty
import select
import subprocess
import termios

import pytest
from onnx.parser import parse_model

# The opset is newer than any, for a warning.
MODEL = parse_model(
    """<ir_version: 10, opset_import: ["": 999]>
    net (float[n,2] x) => (float[n,2] y) <float[2] w = {1, 2}> { y = Mul (x, w) }"""
).SerializeToString()
WARNING = "net.onnx: warning: the model uses version 999"
ERASE = "\x1b[K"


class Compile:
    """`doppio compile` on a terminal of its own."""

    def __init__(self, doppio, *flags, columns=80, term="xterm"):
        self.folder, self.output = doppio.folder, b""
        program = doppio.call("doppio", "--version").args[0]
        self.terminal, own = pty.openpty()
        termios.tcsetwinsize(own, (24, columns))
        os.mkfifo(self.folder / "net.onnx")
        self.process = subprocess.Popen(
            [program, "compile", "net.onnx", *flags],
            stdout=own,
            stderr=own,
            cwd=self.folder,
            env=os.environ | {"TERM": term},
        )
        os.close(own)

    def wait_for(self, text):
        while text.encode() not in self.output:
            assert select.select([self.terminal], [], [], 120)[0], self.output
            self.output += os.read(self.terminal, 4096)

    def finish(self, status=0):
        (self.folder / "net.onnx").write_bytes(MODEL)
        # Reading a terminal that nothing holds open is an error.
        with contextlib.suppress(OSError):
            while data := os.read(self.terminal, 4096):
                self.output += data
        assert self.process.wait() == status
        return self.output.decode()

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self.terminal)


@pytest.fixture
def start(doppio):
    with contextlib.ExitStack() as stack:
        yield lambda *flags, **terminal: stack.enter_context(
            contextlib.closing(Compile(doppio, *flags, **terminal))
        )


def screen(output):
    """The lines that a terminal is left with."""
    lines = []
    for line in output.split("\r\n"):
        shown = ""
        for part in line.split("\r"):
            text, erases, rest = part.partition(ERASE)
            shown = text + rest if erases else text + shown[len(text) :]
        lines.append(shown)
    return lines


def test_a_long_step_is_shown_and_erased(start):
    compile = start("-o", "net.so", "--loss", "y", "--optimizer", "sgd")
    compile.wait_for("s  import")
    compile.output = b""
    compile.wait_for("s  import")
    warning, note, last = screen(compile.finish())
    assert warning.startswith(WARNING) and note.startswith("net.onnx: note: training 1 ")
    assert last == ""


def test_an_error_has_a_line_of_its_own(start):
    compile = start("-o", "net.so", "--output", "a\x1b[2Jb")
    compile.wait_for("import")
    _, error, last = screen(compile.finish(status=1))
    assert error == r"net.onnx: error: the model has no value named 'a\x1b[2Jb' to return"
    assert last == ""


def test_printed_text_follows_the_line(start):
    compile = start("-o", "-", "--emit", "mlir", columns=10)
    compile.wait_for(ERASE)
    assert compile.output.decode().startswith("\r[........" + ERASE)
    output = compile.finish()
    assert "func.func" in output.rpartition(ERASE)[2]
    assert not any(line.startswith("[") for line in screen(output))


@pytest.mark.parametrize(
    ("flags", "term"), [([], "dumb"), (["--mlir-print-ir-after-all"], "xterm")]
)
def test_where_nothing_is_drawn(start, flags, term):
    compile = start("-o", "-", "--emit", "mlir", *flags, term=term)
    assert not select.select([compile.terminal], [], [], 1.5)[0]
    assert ERASE not in compile.finish()


def test_a_pipe_gets_no_progress(doppio, tmp_path):
    os.mkfifo(tmp_path / "net.onnx")
    call = [doppio.call("doppio", "--version").args[0], "compile", "net.onnx", "-o", "net.so"]
    with subprocess.Popen(call, stderr=subprocess.PIPE, cwd=tmp_path) as process:
        select.select([process.stderr], [], [], 1.5)
        (tmp_path / "net.onnx").write_bytes(MODEL)
        [line] = process.communicate()[1].decode().splitlines()
    assert line.startswith(WARNING)
