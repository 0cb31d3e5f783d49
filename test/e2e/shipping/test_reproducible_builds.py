"""The same inputs give the same library and header."""

import os
import shutil
import subprocess

import pytest

from conftest import BIN
from machines import ARM, needs_qemu
from on_gpu import require_cuda
from onnx_graph import parse
from shipped import cpus, layer, whole_numbers

IMAGES = parse(
    """(float[n,8,12,12] x) => (float[n,10] y) {
      a = Conv<pads=[1,1,1,1]>(x, filter) b = Relu(a) c = Conv<pads=[1,1,1,1]>(b, filter)
      d = Add(c, x) e = GlobalAveragePool(d) f = Flatten(e) y = MatMul(f, w) }""",
    filter=whole_numbers(8, 8, 3, 3),
    w=whole_numbers(8, 10),
)
RECURRENCE = parse(
    "(float[t,n,4] x) => (float[t,1,n,8] y) { y = LSTM<hidden_size=8>(x, w, r) }",
    w=whole_numbers(1, 32, 4),
    r=whole_numbers(1, 32, 8),
)
# Its operations have places in a file, and no nodes.
HANDWRITTEN = """
func.func @run(%x: tensor<?xf32, #net.sizes<"n">>) -> tensor<?xf32, #net.sizes<"n">> {
  %y = net.cos %x : tensor<?xf32, #net.sizes<"n">>
  return %y : tensor<?xf32, #net.sizes<"n">>
}"""
TRAIN = ["--loss", "y", "--optimizer", "adam"]


def without_aslr():
    """A container may forbid it."""
    prefix = [shutil.which("setarch"), "-R"]
    return prefix if prefix[0] and subprocess.call([*prefix, "true"]) == 0 else []


@pytest.mark.parametrize(
    ("model", "flags"),
    [
        pytest.param(IMAGES, [], id="inference"),
        pytest.param(IMAGES, TRAIN, id="training"),
        pytest.param(RECURRENCE, TRAIN, id="loops"),
        pytest.param(RECURRENCE, [*TRAIN, "--target", "cuda"], id="cuda"),
        pytest.param(IMAGES, ["--emit", "static", *cpus("x86-64", "x86-64-v4")], id="static-cpus"),
        pytest.param(layer()[0], ARM, id="aarch64", marks=needs_qemu),
        pytest.param(HANDWRITTEN, [], id="mlir"),
    ],
)
def test_neither_paths_nor_addresses_reach_the_files(doppio, model, flags):
    if "cuda" in flags:
        require_cuda()
    source = doppio.path_of(model)
    doppio.call("doppio", "compile", source, "-o", doppio.folder / "net.lib", *flags)

    elsewhere = doppio.folder / "100% else where"
    elsewhere.mkdir()
    copy = shutil.copy(source, elsewhere / f"renamed{source.suffix}")
    os.utime(copy, (0, 0))
    command = [BIN.resolve() / "doppio", "compile", copy.name, "-o", f"../{elsewhere.name}/net.lib"]
    # The heap then holds other bytes, and hands out its addresses in another order.
    heap = {"MALLOC_PERTURB_": "90", "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}
    subprocess.run([*without_aslr(), *command, *flags], cwd=elsewhere, env=heap, check=True)
    for file in ["net.lib", "net.h"]:
        assert (elsewhere / file).read_bytes() == (doppio.folder / file).read_bytes()
