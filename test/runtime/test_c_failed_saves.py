"""A save that is killed, or that cannot write, loses nothing."""

import os
import random
import subprocess
import time
from pathlib import Path

import pytest

from c_interface import Model
from conftest import Compiler, execute
from stand_ins import build_application

COUNTER = """
!v = tensor<100000xi32>
net.state @a "a" = dense<0> : !v
net.state @b "b" = dense<0> : !v
func.func @run() {
  %old = net.read @a : !v
  %one = net.constant dense<1> : !v
  %new = net.add %old, %one : !v
  net.write @a, %new : !v
  net.write @b, %new : !v
  return
}"""


@pytest.fixture(scope="module")
def saver(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("saver")
    library = Compiler(folder).compile(COUNTER).path.rename(folder / "saver.so")
    return build_application(folder / "saver", "saver.c", library, "-rdynamic")


@pytest.fixture(params=["nameless files", "named files"])
def state(
    request: pytest.FixtureRequest, saver: Path, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> Path:
    """A checkpoint after one call, on a file system of either kind."""
    if request.param == "named files":
        monkeypatch.setenv("NO_TMPFILE", "1")
    execute(saver, tmp_path / "state", "1")
    return tmp_path / "state"


def calls_in(checkpoint: Path, saver: Path) -> int:
    """It must load, and all of it must be from one call."""
    instance = Model(saver.with_suffix(".so")).instance()
    instance.load(checkpoint)
    a, b = instance.state().values()
    assert (a == a[0]).all() and (b == a[0]).all()
    return int(a[0])


def has_nameless_files(folder: Path) -> bool:
    try:
        os.close(os.open(folder, os.O_TMPFILE | os.O_WRONLY))
    except OSError:
        return False
    return "NO_TMPFILE" not in os.environ


def test_a_kill_at_any_moment_leaves_a_checkpoint(saver: Path, state: Path) -> None:
    moments, calls = random.Random(0), 1
    for _ in range(100):
        with subprocess.Popen([saver, state, "1000000"], stdout=subprocess.PIPE) as process:
            assert process.stdout and process.stdout.readline()
            start = time.perf_counter()
            assert process.stdout.readline()
            time.sleep(moments.uniform(0, time.perf_counter() - start))
            process.kill()
        calls, before = calls_in(state, saver), calls
        assert calls > before
        for litter in set(state.parent.iterdir()) - {state}:
            # A nameless file is whole before it gets its temporary name.
            assert not has_nameless_files(state.parent) or calls_in(litter, saver) == calls + 1
            litter.unlink()


def assert_save_fails(saver: Path, state: Path, cause: str, **variables: str) -> None:
    done = subprocess.run(
        [saver, state, "1"], env=os.environ | variables, capture_output=True, text=True, timeout=300
    )
    assert (done.returncode, done.stderr) == (1, f"cannot write the file: {cause}")
    assert list(state.parent.iterdir()) == [state]
    assert calls_in(state, saver) == 1


@pytest.mark.parametrize("function", ["open", "write", "fsync", "rename"])
def test_a_full_disk(saver: Path, state: Path, function: str) -> None:
    assert_save_fails(saver, state, "No space left on device", FULL_AT=function)


def test_a_folder_that_cannot_be_written(saver: Path, state: Path) -> None:
    state.parent.chmod(0o500)
    try:
        assert_save_fails(saver, state, "Permission denied")
    finally:
        state.parent.chmod(0o700)
