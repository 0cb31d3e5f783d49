"""Models, and an application that is linked with their libraries."""

import json
import platform
import shutil
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest

from conftest import LLVM_BIN, execute
from machines import MACHINES
from onnx_graph import parse

ARM_CC = (LLVM_BIN / "clang", *MACHINES["armv8"].c_flags)
ARM_QEMU = MACHINES["armv8"].launcher[:-1]
LEVELS = ["x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4"]

needs_x86_qemu = pytest.mark.skipif(
    platform.machine() != "x86_64" or not shutil.which("qemu-x86_64"), reason="needs qemu-user"
)


def cpus(*names):
    return [word for name in names for word in ("--cpu", name)]


def whole_numbers(*shape, seed=0):
    return np.random.default_rng(seed).integers(-8, 8, shape).astype("f4")


def layer(width=64, seed=0):
    """A model that needs threads and libm, and the last of its results for zeros."""
    w, b = whole_numbers(width, width, seed=seed), whole_numbers(width, seed=seed + 1)
    graph = f"""(float[n,{width}] x) => (float[n,{width}] y) {{
      c = Cos(x) p = MatMul(c, w) y = Add(p, b) }}"""
    return parse(graph, w=w, b=b), f"{w[:, -1].sum() + b[-1]:g}"


def compile_to(doppio, file, model, *flags):
    """With no other program in reach."""
    path = doppio.folder / file
    flags = [*flags, *(["--emit", "static"] if path.suffix == ".a" else [])]
    doppio.call("doppio", "compile", doppio.path_of(model), "-o", path, *flags, env={"PATH": ""})
    return path


def link(libraries, *flags, cc=("cc",), width=64):
    """application.c, which must link without a warning."""
    program = libraries[0].with_name("application")
    models = ",".join(f"{library.stem}_model()" for library in libraries)
    headers = [word for library in libraries for word in ("-include", library.with_suffix(".h"))]
    source = [
        *headers,
        f"-DMODELS={models}",
        f"-DWIDTH={width}",
        Path(__file__).with_name("application.c"),
    ]
    execute(*cc, *source, *libraries, "-lm", "-Wl,--fatal-warnings", *flags, "-o", program)
    return program


def message_of_failure(*command):
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert done.returncode == 1, done.stderr
    return done.stderr


def note_in(content):
    """Where the text of a library's description starts and ends."""
    start = content.index(b"JSONdoppio\0\0") + 12
    return start, start + struct.unpack_from("<I", content, start - 16)[0]


def description_of(library):
    content = library.read_bytes()
    return json.loads(content[slice(*note_in(content))])
