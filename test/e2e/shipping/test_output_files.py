"""A compile gives a whole library or none, and leaves no other file."""

import contextlib
import functools
import os
import re
import resource
import signal
import subprocess
from pathlib import Path

import pytest

from conftest import BIN
from shipped import compile_to, layer

MODEL, _ = layer(width=256)


@contextlib.contextmanager
def waiting_compiler(folder, **options):
    """It has made its temporary files, and waits for its model on a pipe."""
    pipe = folder / "pipe"
    os.mkfifo(pipe)
    command = [BIN / "doppio", "compile", pipe, "-o", folder / "net.so"]
    with subprocess.Popen(command, **options) as compiler, pipe.open("wb") as model:
        pipe.unlink()
        yield compiler, model


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_signal_leaves_no_file(tmp_path, number):
    with waiting_compiler(tmp_path) as (compiler, _):
        compiler.send_signal(number)
        assert compiler.wait(60) == -number
    assert not list(tmp_path.iterdir())


def test_a_hangup_under_nohup_changes_nothing(doppio):
    nohup = functools.partial(signal.signal, signal.SIGHUP, signal.SIG_IGN)
    with waiting_compiler(doppio.folder, preexec_fn=nohup) as (compiler, model):
        status = Path(f"/proc/{compiler.pid}/status").read_text()
        compiler.send_signal(signal.SIGHUP)
        model.write(MODEL.SerializeToString())
    assert int(status.split("SigIgn:")[1].split()[0], 16) >> (signal.SIGHUP - 1) & 1
    assert compiler.returncode == 0
    assert sorted(path.name for path in doppio.folder.iterdir()) == ["net.h", "net.so"]
    made = (doppio.folder / "net.so").read_bytes()
    assert compile_to(doppio, "net.so", MODEL).read_bytes() == made


@pytest.mark.parametrize("emit", ["so", "static"])
@pytest.mark.parametrize("kilobytes", [100, 270], ids=["weights", "library"])
def test_a_limit_on_the_size_of_files(doppio, emit, kilobytes):
    model = doppio.path_of(MODEL)
    limit = functools.partial(resource.setrlimit, resource.RLIMIT_FSIZE, (kilobytes << 10,) * 2)
    command = ["compile", model, "--emit", emit, "-o", doppio.folder / "net.x"]
    message = doppio.call("doppio", *command, status=1, preexec_fn=limit).stderr
    assert re.search(f"cannot write .*'{doppio.folder}.*': File too large", message)
    assert list(doppio.folder.iterdir()) == [model]


@pytest.mark.parametrize("depfile", ["./net.so", "net.h", "below/../net.h"])
def test_a_depfile_replaces_no_other_output(doppio, depfile):
    (doppio.folder / "below").mkdir()
    command = ["compile", doppio.path_of(MODEL), "-o", "net.so", "--depfile", depfile]
    assert "--depfile" in doppio.call("doppio", *command, status=2, cwd=doppio.folder).stderr


def test_a_link_may_lead_to_a_file_that_is_yet_to_come(doppio):
    link = doppio.folder / "net.so"
    link.symlink_to("real.so")
    compile_to(doppio, "net.so", MODEL)
    assert link.is_symlink()
    assert (doppio.folder / "real.so").read_bytes().startswith(b"\x7fELF")


def test_a_header_of_the_user_is_kept(doppio):
    header = doppio.folder / "net.h"
    header.write_text("int mine(void);")
    done = doppio.call(
        "doppio", "compile", doppio.path_of(MODEL), "-o", header.with_suffix(".so"), status=1
    )
    assert "which doppio has not written" in done.stderr
    assert header.read_text() == "int mine(void);"
