"""Where the programs are, and the fixture `doppio`, which compiles and runs models with them."""

import itertools
import json
import os
import subprocess
import zipfile
from pathlib import Path

import numpy as np
import pytest

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("DOPPIO_BUILD", ROOT / "build")).resolve()
BIN = BUILD / "bin"
LLVM_BIN = Path(os.environ.get("DOPPIO_LLVM_ROOT", "/usr/lib/llvm-22")) / "bin"


def pytest_configure(config):
    """Child processes find the package and the helpers too, and the cache is not the user's."""
    folders = [*map(str, config.getini("pythonpath")), os.environ.get("PYTHONPATH")]
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, folders))
    os.environ.setdefault("DOPPIO_CACHE", str(BUILD / "test/cache"))
    os.environ.setdefault("DOPPIO_CACHE_MB", "512")


def execute(*command, **options):
    """The output of a command that must succeed."""
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
    assert done.returncode == 0, f"exit status {done.returncode}: {done.stdout}{done.stderr}"
    return done.stdout


def call(program, *arguments, status=0, **options):
    done = subprocess.run(
        [BIN / program, *map(str, arguments)],
        capture_output=True,
        text=True,
        errors="replace",
        timeout=300,
        **options,
    )
    assert done.returncode == status, done.stderr
    assert "internal error" not in done.stderr
    return done


def save_arrays(path, arrays):
    """Like numpy.savez, which cannot take an array named 'file'."""
    with zipfile.ZipFile(path, "w") as archive:
        for name, array in arrays.items():
            with archive.open(name + ".npy", "w") as member:
                np.lib.format.write_array(member, np.asarray(array))


class Library:
    def __init__(self, path):
        self.path = path

    def _call(self, inputs, flags, status):
        given, results = self.path.with_suffix(".in.npz"), self.path.with_suffix(".out.npz")
        save_arrays(given, inputs)
        arguments = [self.path, "--inputs", given, "--outputs", results, *flags]
        return call("doppio-run", *arguments, status=status), results

    def run(self, inputs, repeat=1, threads=None, flags=()):
        flags = [*(["--threads", threads] if threads else []), *flags]
        flags += ["--repeat", repeat] if repeat else []
        with np.load(self._call(inputs, flags, 0)[1]) as results:
            return dict(results)

    def working_bytes(self, inputs):
        """The memory that one thread holds after a call, beside inputs, results and state."""
        return json.loads(self._call(inputs, ["--json", "--threads", 1], 0)[0].stdout)[
            "arena_bytes"
        ]

    def fails(self, inputs):
        """The message of a call that must fail."""
        return self._call(inputs, [], 1)[0].stderr


class Compiler:
    """A model is a path, a file's bytes, MLIR text or an onnx.ModelProto."""

    call = staticmethod(call)

    def __init__(self, folder):
        self.folder = folder
        self.numbers = itertools.count()

    def path_of(self, model):
        if isinstance(model, str) and "func.func" in model:
            content, suffix = model.encode(), ".mlir"
        elif isinstance(model, str | Path):
            return Path(model)
        elif isinstance(model, bytes):
            content, suffix = model, ".pb"
        else:
            content, suffix = model.SerializeToString(), ".onnx"
        path = self.folder / f"model{next(self.numbers)}{suffix}"
        path.write_bytes(content)
        return path

    def _compile(self, model, output, flags, status=0):
        arguments = ["compile", self.path_of(model), "--verify-each", "-o", output, *flags]
        return call("doppio", *arguments, status=status)

    def compile(self, model, *flags):
        output = self.folder / f"library{next(self.numbers)}.so"
        self._compile(model, output, flags)
        return Library(output)

    def refuses(self, model, *flags):
        """The message of a compilation that must fail, and leave no file."""
        message = self._compile(model, self.folder / "refused.so", flags, status=1).stderr
        assert not list(self.folder.glob("refused.*"))
        return message

    def ir(self, model, stage, *flags):
        return self._compile(model, "-", ["--emit", "mlir", "--stop-after", stage, *flags]).stdout


@pytest.fixture
def doppio(tmp_path):
    return Compiler(tmp_path)


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """An installed doppio, moved afterwards, so that nothing in it can rely on its path."""
    folder = tmp_path_factory.mktemp("install")
    install = ["cmake", "--install", BUILD, "--prefix", folder / "first"]
    subprocess.run(install, check=True, stdout=subprocess.DEVNULL)
    return (folder / "first").rename(folder / "a prefix")
