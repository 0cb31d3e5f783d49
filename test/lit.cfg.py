"""Configures lit, which test_lit.py calls. By hand: /usr/lib/llvm-22/bin/lit -v test/passes."""

import os
from pathlib import Path

import lit.formats

TESTS = Path(__file__).resolve().parent
BUILD = Path(os.environ.get("DOPPIO_BUILD", TESTS.parent / "build")).resolve()
LLVM_ROOT = Path(os.environ.get("DOPPIO_LLVM_ROOT", "/usr/lib/llvm-22"))

config.name = "doppio"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir", ".test"]
config.excludes = ["Inputs"]
config.test_source_root = str(TESTS)
config.test_exec_root = str(BUILD / "test")
config.environment["PATH"] = os.pathsep.join(
    [str(BUILD / "bin"), str(LLVM_ROOT / "bin"), config.environment["PATH"]]
)
