"""Gives a hostile model to each command that reads models, under a cap on memory."""

import json
import resource
import subprocess
from collections.abc import Callable
from dataclasses import dataclass

import pytest

from conftest import BIN, BUILD

CAP = 2_000_000_000
# AddressSanitizer reserves terabytes of addresses.
CAN_CAP = "DOPPIO_SANITIZE:BOOL=ON" not in (BUILD / "CMakeCache.txt").read_text()
needs_cap = pytest.mark.skipif(not CAN_CAP, reason="a sanitized build cannot run under a cap")

TOO_MANY_OPERATIONS = "operations, the limit for one that stores"
TOO_MANY_CONSTANTS = "the model's constants take more than"
TOO_MUCH_TO_VERIFY = "too much work to verify"
NO_MEMORY = "there is not enough memory"


def run(*arguments, cap=CAP, stack=None):
    def limit():
        for kind, size in [(resource.RLIMIT_AS, CAN_CAP and cap), (resource.RLIMIT_STACK, stack)]:
            if size:
                resource.setrlimit(kind, (size, size))

    return subprocess.run(
        [BIN / "doppio", *map(str, arguments)],
        capture_output=True,
        text=True,
        errors="replace",
        timeout=120,
        preexec_fn=limit,
    )


@dataclass
class Case:
    """A model that is refused. `model` and `init` make what the fixture `doppio` takes."""

    model: Callable[[], object]
    cause: str
    flags: tuple = ()
    init: Callable[[], bytes] | None = None
    inspect: bool = True
    """False for what `inspect` does not read: IR, and the stages after the import."""

    def commands(self, doppio):
        """The arguments for each command. All files that they may write are in `out`."""
        out = doppio.folder / "out"
        out.mkdir(exist_ok=True)
        model = [doppio.path_of(self.model()), *self.flags]
        if self.init:
            model += ["--init", doppio.path_of(self.init())]
        commands = {
            "compile": ["compile", *model, "-o", out / "net.so"],
            "svg": ["compile", *model, "--emit", "svg", "-o", out / "net.svg"],
            "verify": ["verify", *model],
        }
        return commands | ({"inspect": ["inspect", *model, "--json"]} if self.inspect else {})

    def check(self, doppio):
        for command, arguments in self.commands(doppio).items():
            self.judge(command, run(*arguments), doppio.folder / "out")

    def judge(self, command, done, out):
        # It describes what it can of a model that cannot be compiled.
        if command == "inspect" and done.returncode == 0:
            assert self.cause in (json.loads(done.stdout)["problem"] or "")
        else:
            assert_refused(done, self.cause)
        assert not list(out.iterdir())


@dataclass
class Harmless(Case):
    """A valid model, whose work is left to its calls. `cause` is why `verify` makes none."""

    cause: str | None = None

    def judge(self, command, done, out):
        if command == "verify" and self.cause:
            assert_refused(done, self.cause)
        else:
            assert done.returncode == 0, done.stderr
        assert sum(file.stat().st_size for file in out.iterdir()) < 100_000_000


def assert_refused(done, cause):
    assert done.returncode == 1, done.stderr
    assert cause in done.stderr, done.stderr[:1000]
    assert "internal error" not in done.stderr


def each_of(cases):
    return pytest.mark.parametrize("case", cases.values(), ids=cases)
