"""Ways to compile and run code for CPUs other than this machine's."""

import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest

import conftest

BIN = conftest.BIN
ARM_RUNNER = BIN.parent / "aarch64/doppio-run"
ARM = ("--triple", "aarch64-linux-gnu")

needs_qemu = pytest.mark.skipif(
    not (shutil.which("qemu-aarch64") and ARM_RUNNER.exists()),
    reason="needs qemu-user and a build with aarch64/doppio-run; scripts/setup installs both",
)


@dataclass
class Machine:
    flags: tuple = ()
    launcher: tuple = ()
    runner: Path = BIN / "doppio-run"
    c_flags: tuple = ()

    def take_over(self, doppio, monkeypatch):
        """Makes the fixture `doppio` compile for this machine and run on it."""
        folder = doppio.folder / "bin"
        folder.mkdir()
        commands = {
            "doppio": f'{shlex.quote(str(BIN / "doppio"))} "$@" {shlex.join(self.flags)}',
            "doppio-run": f'{shlex.join([*self.launcher, str(self.runner)])} "$@"',
        }
        for name, command in commands.items():
            (folder / name).write_text(f"#!/bin/sh\nexec {command}\n")
            (folder / name).chmod(0o755)
        monkeypatch.setattr(conftest, "BIN", folder)


def arm(cpu, emulated):
    launcher = ("qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", "-cpu", emulated)
    c_flags = ("--target=aarch64-linux-gnu", "-fuse-ld=lld")
    return Machine((*ARM, "--cpu", cpu), launcher, ARM_RUNNER, c_flags)


MACHINES = {
    "native": Machine(),
    "x86-64": Machine(("--cpu", "x86-64")),
    "wide": Machine(("--wide-vectors",)),
    "armv8": arm("generic", "cortex-a53"),
    "neoverse-v1": arm("neoverse-v1", "max"),
}


def on(*names):
    """Runs a test on each of these machines."""
    cases = [
        pytest.param(MACHINES[name], id=name, marks=[needs_qemu] if MACHINES[name].launcher else [])
        for name in names
    ]
    return pytest.mark.parametrize("machine", cases)
