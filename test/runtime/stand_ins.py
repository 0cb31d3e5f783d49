"""Builds the C files in programs/: libraries as the compiler links them, and their applications."""

import os
from pathlib import Path

from conftest import BUILD, LLVM_BIN, ROOT, execute

PROGRAMS = Path(__file__).parent / "programs"
LINK_INPUTS = BUILD / "runtime/x86_64"
LINK_FLAGS = ["-shared", "-zdefs", "-znow", "-znoexecstack", "-Bsymbolic", "--gc-sections"]
LINK_FLAGS += ["--as-needed", "--eh-frame-hdr"]


def clang(*arguments: str | Path) -> str:
    return execute(LLVM_BIN / "clang", "-D_GNU_SOURCE", "-I", ROOT, *arguments)


def c_string(text: str) -> str:
    return '"' + "".join(f"\\{byte:03o}" for byte in os.fsencode(text)) + '"'


def build_library(
    output: Path, program: str, runtime: str = "runtime.o", **macros: str | int
) -> Path:
    code = output.with_suffix(".o")
    defines = [f"-D{name}={value}" for name, value in macros.items()]
    clang("-fPIC", *defines, "-c", PROGRAMS / program, "-o", code)
    inputs = [LINK_INPUTS / name for name in [runtime, "libc.so.6", "libm.so.6"]]
    execute(LLVM_BIN / "ld.lld", *LINK_FLAGS, code, *inputs, "-o", output)
    return output


def build_application(output: Path, program: str, *more: str | Path) -> Path:
    clang("-Wall", "-Werror", PROGRAMS / program, *more, "-o", output)
    return output
