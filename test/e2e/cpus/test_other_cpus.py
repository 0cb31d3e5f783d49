"""NEON under qemu-user, and the tiles of AVX-512 in this machine's instructions."""

import re

import ml_dtypes
import numpy as np
import pytest
import safetensors.numpy

from machines import ARM, MACHINES, arm, needs_qemu, on

# isort: split
import test_derivatives as derivatives
import test_elementwise_kernels as elementwise
import test_movement_kernels as movement
import test_onnx_element_types as element_types
import test_product_kernels as products
import test_reduction_kernels as reductions
import test_winograd as winograd
from conftest import LLVM_BIN, execute
from onnx_graph import Graph
from primitives import Net


def matmul_at_fixed_sizes(doppio):
    net = Net()
    products.layers(net)
    net.check(doppio, threads=(1, 3))


TILED = {
    "matmul": matmul_at_fixed_sizes,
    "matmul of any size": products.test_matmul_at_run_time_sizes,
    "matmul of each type": products.test_matmul_element_types,
    "conv": lambda doppio: products.test_convolutions(doppio, False),
    "conv gradients": lambda doppio: products.test_convolutions(doppio, True),
    "layers": products.test_channels_first_layers_with_batch_norm,
    "reductions": lambda doppio: reductions.test_all_axes(doppio, *reductions.SHAPES["static"]),
    "nan": reductions.test_nan_and_infinity_propagate_from_every_position,
    "rows": reductions.test_rows_shared_among_threads,
    "windows": reductions.test_windows,
    "tails": elementwise.test_vector_tails,
    "transposes": movement.test_transposes,
    "transposes in blocks": movement.test_transposes_in_blocks,
    "slabs": products.test_long_sums_in_slabs,
    "depthwise": products.test_depthwise_tiles,
    "winograd": winograd.test_run_time_sizes,
}
ARITHMETIC = {
    "floats": lambda doppio: elementwise.test_all_pairs_of_edges(doppio, elementwise.FLOATS, False),
    "conversions": lambda doppio: elementwise.test_conversions(doppio, False, []),
    "math": elementwise.test_math_is_within_a_few_ulp_over_the_whole_range,
    "doubles": elementwise.test_math_on_doubles,
    "ties": derivatives.test_ties_and_kinks_are_as_in_pytorch,
}
NARROW = {
    "f16": lambda doppio: element_types.test_floats(doppio, np.float16, 2e-3),
    "bf16": lambda doppio: element_types.test_floats(doppio, ml_dtypes.bfloat16, 2e-2),
    "bf16 rounding": elementwise.test_bfloat16_rounds_to_even,
}


@on("wide", "armv8")
@pytest.mark.parametrize("name", TILED)
def test_kernels(doppio, monkeypatch, machine, name):
    machine.take_over(doppio, monkeypatch)
    TILED[name](doppio)


@on("armv8")
@pytest.mark.parametrize("name", ARITHMETIC)
def test_arithmetic(doppio, monkeypatch, machine, name):
    machine.take_over(doppio, monkeypatch)
    ARITHMETIC[name](doppio)


@on("armv8", "neoverse-v1")
@pytest.mark.parametrize("name", NARROW)
def test_narrow_floats(doppio, monkeypatch, machine, name):
    machine.take_over(doppio, monkeypatch)
    NARROW[name](doppio)


def small_convnet():
    g = Graph()

    def weight(*shape):
        return g.random.normal(0, 0.2, shape).astype("f4")

    x = g.op(
        "Conv",
        g.given("x", "n", 3, 8, 8, dtype=np.float32),
        weight(20, 3, 3, 3),
        weight(20),
        pads=[1] * 4,
    )
    x = g.op("Conv", g.op("Tanh", x), weight(24, 20, 3, 3), weight(24), strides=[2, 2])
    g.op("Gemm", g.op("Flatten", g.op("Tanh", x)), weight(24 * 9, 5), weight(5))
    return g.model()


@on("wide", "armv8")
def test_training_goes_on_from_this_machines_checkpoint(doppio, monkeypatch, machine):
    monkeypatch.chdir(doppio.folder)
    random = np.random.default_rng(0)
    np.savez("data", x=random.normal(size=(64, 3, 8, 8)).astype("f4"), labels=np.arange(64) % 5)

    def train(saved, *flags):
        library = doppio.compile(
            small_convnet(), "--loss-fn", "cross-entropy", "--optimizer", "momentum", "--lr", "0.02"
        )
        flags = ["--inputs=data.npz", "--batch-size=32", "--threads=3", *flags]
        doppio.call("doppio-run", library.path, "--save", saved, *flags)
        return safetensors.numpy.load_file(saved)

    start = train("start", "--steps=2")
    want = train("here", "--load=start", "--steps=4")
    machine.take_over(doppio, monkeypatch)
    got = train("there", "--load=start", "--steps=4")
    assert got.keys() == want.keys()
    assert max(np.abs(want[name] - start[name]).max() for name in want if want[name].ndim) > 0.01
    for name, array in want.items():
        np.testing.assert_allclose(got[name], array, atol=2e-5, err_msg=name)


def product():
    net = Net()
    net.matmul(net.input(240, 256), net.weight(256, 192))
    return net


def busiest_loop(assembly, multiply_add):
    """The instructions of the loop of one block that has the most of `multiply_add`."""
    loops = re.findall(r"^(\.LBB\w+):.*\n((?:\s.*\n)+?)\s+\S+\s.*\1\n", assembly, re.MULTILINE)
    return max((body for _, body in loops), key=lambda body: len(re.findall(multiply_add, body)))


@pytest.mark.parametrize(
    ("flags", "multiply_add", "stack"),
    [
        (
            ["--cpu", "x86-64-v4"],
            r"vfmadd\d+ps.*(%zmm\d+)\s",
            r"\(%rsp\)",
        ),
        ([*ARM, "--cpu", "neoverse-n1"], r"fmla\s+(v\d+)\.4s", r"\[sp"),
    ],
    ids=["avx512", "neon"],
)
def test_a_tile_uses_its_32_registers_without_spills(doppio, flags, multiply_add, stack):
    model = doppio.path_of(product().text())
    assembly = doppio.call("doppio", "compile", model, *flags, "--emit", "asm", "-o", "-").stdout
    loop = busiest_loop(assembly, multiply_add)
    assert len(set(re.findall(multiply_add, loop))) >= 16, loop
    assert not re.search(stack, loop), loop


def test_wide_vectors_change_the_tiles_but_not_the_instructions(doppio):
    text = doppio.ir(product().text(), "kernels", "--cpu", "x86-64-v3", "--wide-vectors")
    assert "vector<16xf32>" in text
    assert "avx512" not in text


@needs_qemu
def test_an_arm_library_needs_no_tools_and_has_its_weights_last(doppio):
    model, library = doppio.path_of(product().text()), doppio.folder / "net.so"
    doppio.call("doppio", "compile", model, *ARM, "-o", library, env={"PATH": ""})
    text = execute(LLVM_BIN / "llvm-readelf", "--file-header", "--sections", "--segments", library)
    assert "AArch64" in text
    assert "RWE" not in text
    assert text.index(".text") < text.index(".bss") < text.index(".lrodata")
    assert re.search(r"\d\s+\.lrodata\s*\n", text), "they have a segment of their own"


@needs_qemu
def test_arm_glibc_has_every_symbol_of_the_stubs():
    def symbols(path):
        return set(execute(LLVM_BIN / "llvm-nm", "--dynamic", "--defined-only", "-j", path).split())

    for name in ["libc.so.6", "libm.so.6"]:
        real = {each.replace("@@", "@") for each in symbols(f"/usr/aarch64-linux-gnu/lib/{name}")}
        stub = symbols(MACHINES["armv8"].runner.parents[1] / "runtime/aarch64" / name)
        assert len(stub) > 40
        assert {each.replace("@@", "@") for each in stub} <= real


@needs_qemu
@pytest.mark.parametrize(
    ("emulated", "lacks"), [("cortex-a53", "fullfp16, dotprod, bf16"), ("neoverse-n1", "bf16")]
)
def test_an_older_arm_cpu_is_refused(doppio, monkeypatch, emulated, lacks):
    arm("neoverse-v1", emulated).take_over(doppio, monkeypatch)
    message = doppio.compile(product().text()).fails({"x0": np.zeros((240, 256), "f4")})
    assert f"the CPU 'neoverse-v1', but this machine lacks {lacks};" in message


@pytest.mark.parametrize(
    ("flags", "problem"),
    [
        ("--triple aarch64-linux-gnu --cpu haswell", "'haswell' is not a known AArch64 CPU"),
        ("--triple x86_64-linux-gnu --cpu neoverse-n1", "add --triple aarch64-linux-gnu"),
        ("--triple aarch64-linux-musl", "x86_64-linux-gnu and aarch64-linux-gnu are"),
        ("--triple aarch64_be-linux-gnu", "is not supported"),
        ("--triple arm64-apple-darwin", "is not supported"),
    ],
)
def test_targets_that_are_refused(doppio, flags, problem):
    assert problem in doppio.refuses(product().text(), *flags.split())
