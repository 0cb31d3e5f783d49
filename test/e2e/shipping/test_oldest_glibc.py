"""The glibc that docs/shipping.md names is the one that libraries need."""

import re

import pytest

from conftest import LLVM_BIN, ROOT, execute
from machines import ARM, needs_qemu
from on_gpu import require_cuda
from shipped import compile_to, layer


def newest_version(text):
    return max(tuple(map(int, found.split("."))) for found in re.findall(r"GLIBC_(\d[\d.]*)", text))


def documented_version():
    found = re.search(r"glibc (\d+)\.(\d+) or later", (ROOT / "docs/shipping.md").read_text())
    return tuple(map(int, found.groups()))


@pytest.mark.parametrize("flags", [[], pytest.param(ARM, marks=needs_qemu), ["--target", "cuda"]])
def test_a_library_needs_that_version(doppio, flags):
    if "cuda" in flags:
        require_cuda()
    library = compile_to(doppio, "net.so", layer()[0], *flags)
    imports = execute(LLVM_BIN / "llvm-nm", "--dynamic", "--undefined-only", "-j", library)
    assert all("@GLIBC_" in symbol for symbol in imports.split())
    assert newest_version(imports) == documented_version()


def test_no_model_can_need_a_later_one():
    assert newest_version((ROOT / "runtime/glibc/symbols.txt").read_text()) == documented_version()
