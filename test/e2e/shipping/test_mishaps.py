"""A full disk, an unwritable folder or a kill loses nothing that was there, at whatever step."""

import ctypes
import itertools
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from conftest import BIN, LLVM_BIN, call, execute

NET = 'op {{ type: "{}" input: "{}" output: "y" }}'
SAVE = "import doppio; doppio.load('../new/net.so').save('net.so')"
COMPILE = [BIN / "doppio", "compile", "../new.pbtxt", "--input=b:f32[2]", "--name=net"]
COMMANDS = {
    "shared": [*COMPILE, "-o=net.so", "--depfile=net.d"],
    "static": [*COMPILE, "-o=net.so", "--emit=static"],
    "text": [*COMPILE, "-o=net.so", "--emit=mlir", "--stop-after=entries", "--dump-stages=."],
    "results": [BIN / "doppio-run", "../new/net.so", "--inputs=../in.npz", "--outputs=net.so"],
    "Python": [sys.executable, "-Bc", SAVE],
}


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


class Site:
    """Runs commands in fresh copies of a folder that holds the outputs for another model."""

    def __init__(self, root):
        self.root, self.folder = root, root / "work"
        source = Path(__file__).with_name("mishaps.c")
        execute(
            LLVM_BIN / "clang",
            "-D_GNU_SOURCE",
            "-shared",
            "-fPIC",
            source,
            "-o",
            root / "mishaps.so",
        )
        np.savez(root / "in.npz", b=np.float32([1, -2]))
        for age, kind, name in [("old", "Abs", "a"), ("new", "Sqr", "b")]:
            (root / age).mkdir()
            (root / f"{age}.pbtxt").write_text(NET.format(kind, name))
            flags = [f"--input={name}:f32[2]", "-o=net.so", "--depfile=net.d"]
            call("doppio", "compile", f"../{age}.pbtxt", *flags, cwd=root / age)
        self.old = files_in(root / "old")

    def run(self, command, preexec_fn=None, **settings):
        """The process, and the files that it has left."""
        shutil.rmtree(self.folder, ignore_errors=True)
        shutil.copytree(self.root / "old", self.folder)
        preload = {
            "LD_PRELOAD": str(self.root / "mishaps.so"),
            "ASAN_OPTIONS": "verify_asan_link_order=0",
        }
        done = subprocess.run(
            COMMANDS[command],
            cwd=self.folder,
            env=os.environ | preload | settings,
            preexec_fn=preexec_fn,
            capture_output=True,
            text=True,
            timeout=300,
        )
        self.folder.chmod(0o755)
        return done, files_in(self.folder)

    def at_each_step(self, command, mishap, **settings):
        """Runs with the mishap at one step after another, until the command succeeds."""
        for step in itertools.count(1):
            done, files = self.run(command, MISHAP=mishap, MISHAP_STEP=str(step), **settings)
            if done.returncode == 0:
                assert step > 1
                assert files == self.run(command)[1]
                return
            yield done, files


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return Site(tmp_path_factory.mktemp("mishaps"))


@pytest.mark.parametrize(
    ("command", "settings"),
    [*((name, {}) for name in COMMANDS), ("results", {"NO_NAMELESS_FILES": "1"})],
)
def test_a_full_disk_changes_nothing(site, command, settings):
    new = site.run(command)[1]
    for done, files in site.at_each_step(command, "full", **settings):
        assert done.returncode == 1
        assert "No space left on device" in done.stderr
        dumps = {name: new[name] for name in files if name.endswith(".mlir")}
        assert files == site.old | dumps


@pytest.mark.parametrize("command", ["shared", "results", "Python"])
def test_a_kill_leaves_whole_files_that_belong_together(site, command):
    new = site.run(command)[1]
    for done, files in site.at_each_step(command, "kill"):
        assert done.returncode == -signal.SIGKILL
        # Temporary files have names only once they are whole.
        assert set(files.values()) <= {*site.old.values(), *new.values()}
        shown = {name: content for name, content in files.items() if not name.startswith(".")}
        if files["net.so"] == site.old["net.so"]:
            assert shown.items() <= site.old.items()
            assert set(site.old.values()) <= set(files.values())
        else:
            assert shown.items() <= new.items()


def test_a_library_that_cannot_be_replaced_keeps_its_header(site):
    for done, files in site.at_each_step("Python", "refusal"):
        assert "PermissionError" in done.stderr
        if done.stderr.endswith("'net.so'\n"):
            assert files == site.old
        assert (files["net.so"] == site.old["net.so"]) == (files.get("net.h") == site.old["net.h"])


def test_a_file_system_without_nameless_files(site):
    done, files = site.run("shared", NO_NAMELESS_FILES="1")
    assert (done.returncode, files) == (0, site.run("shared")[1])
    assert files["net.so"] == (site.root / "new/net.so").read_bytes()


def lose_the_right_to_write():
    """Root loses the capability that overrides permissions, too."""
    drop_from_bounding_set, override = 24, 1
    Path().chmod(0o555)
    if os.geteuid() == 0 and ctypes.CDLL(None).prctl(drop_from_bounding_set, override, 0, 0, 0):
        raise PermissionError("root cannot give up its rights")


@pytest.mark.parametrize("command", COMMANDS)
def test_an_unwritable_folder_changes_nothing(site, command):
    done, files = site.run(command, lose_the_right_to_write)
    assert "Permission denied" in done.stderr
    assert (done.returncode, files) == (1, site.old)
