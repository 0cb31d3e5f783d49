"""Runs each lit test as a test of its own. Files in a folder named Inputs are data, not tests."""

import subprocess
import sys

import pytest

from conftest import LLVM_BIN, ROOT

TESTS = ROOT / "test"
LIT = LLVM_BIN / "lit"
FOLDERS = ["ir", "frontend", "passes", "codegen", "tools"]
FILES = sorted(
    str(path.relative_to(TESTS))
    for folder in FOLDERS
    for path in (TESTS / folder).rglob("*")
    if path.suffix in (".mlir", ".test") and "Inputs" not in path.relative_to(TESTS).parts
)


@pytest.mark.parametrize("file", FILES)
def test_lit(file):
    command = [sys.executable, LIT, "--verbose", "--workers=1", TESTS / file]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=300)
    if done.returncode != 0:
        pytest.fail(done.stdout + done.stderr, pytrace=False)
    if "UNSUPPORTED: doppio ::" in done.stdout:
        pytest.skip("its REQUIRES or UNSUPPORTED line rules out this machine")
