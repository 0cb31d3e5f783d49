"""The CPU's tests of kernels on the GPU, and sizes that reach each form of the GPU's own."""

import numpy as np
import pytest

import test_elementwise_kernels
import test_entries
import test_movement_kernels
import test_product_kernels
import test_reduction_kernels
from conftest import Compiler
from on_gpu import gpu_compiler  # noqa: F401
from onnx_graph import assert_results, compare, normal, parse
from primitives import Net

SUITES = [
    test_elementwise_kernels,
    test_entries,
    test_movement_kernels,
    test_product_kernels,
    test_reduction_kernels,
]
CPU_ONLY = ["test_compiles_for_other_cpus"]
for suite in SUITES:
    globals().update(
        (name, test)
        for name, test in vars(suite).items()
        if name.startswith("test_") and name not in CPU_ONLY
    )


def test_teams_of_each_size(doppio):
    net = Net()
    for rows, columns in [(37, 16), (9, 100), (5, 700), (3, 5000), (1100, 300)]:
        net.normalize(net.input(rows, columns), [1])
    for rows, columns in [(17, 5), (300, 70), (20000, 3)]:
        net.reduce("sum", net.input(rows, columns), [0])
    for dtype in ["bool", "int8", "int64", "float16", "float64"]:
        net.reduce("max", net.input(2, 700, dtype=dtype), [1])
        net.reduce("min", net.input(90, 33, dtype=dtype), [0])
    net.softmax(net.input(2, "n"), 1)
    net.check(doppio, {"n": 1}, {"n": 1000})


def test_a_long_sum_of_run_time_length_keeps_its_digits(doppio):
    library = doppio.compile(
        parse("(float[m,n] x) => (y) <int64[1] one = {1}> { y = ReduceSum (x, one) }")
    )
    y = library.run({"x": np.full((1, 2_000_000), 0.1, np.float32)})["y"]
    np.testing.assert_allclose(y, [[200_000]], rtol=1e-5)


def test_tiled_transposes_and_vector_loads(doppio):
    net = Net()
    net.transpose(net.map("neg", net.input(2, 45, "n")), [0, 2, 1])
    net.transpose(net.input(33, 3, 70, dtype="float16"), [2, 1, 0])
    net.map("add", net.input(130, 132), net.input(132))
    net.concat([net.input(130, 131), net.input(130, 132), net.input(130, "n")], 1)
    net.check(doppio, {"n": 1}, {"n": 65})
    ptx = doppio.call(
        "doppio", "compile", doppio.path_of(net.text()), "--target=cuda", "--emit=ptx", "-o", "-"
    ).stdout
    assert "ld.global.v4" in ptx
    assert "st.shared" in ptx


def test_convolution_tiles_of_each_height_and_width(doppio):
    net = Net()
    for length, channels, filters in [
        (9, 3, 5),
        (66, 1, 3),
        (30, 7, 14),
        (70, 20, 70),
        (26000, 2, 4),
    ]:
        y = net.conv(net.input(1, length, channels), net.weight(3, channels, filters))
        net.map("relu", net.map("add", y, net.weight(filters)))
    net.check(doppio)


def test_scans_and_sorts_of_any_length(doppio):
    model = parse("""(float[2,n] x) => (total, values, places, least, lowest) {
        one = Constant <value_ints = [1]> ()
        axis = Constant <value_int = 1> ()
        total = CumSum (x, axis)
        shape = Shape (x)
        n = Gather (shape, one)
        ties = Round (x)
        values, places = TopK (ties, n)
        least, lowest = TopK <largest = 0> (ties, n)
    }""")
    compare(doppio, model, *({"x": normal(2, n)} for n in [1, 2, 3, 32, 33, 100, 1030]))


def test_a_running_sum_rounds_in_order(doppio):
    model = parse("(float[n] x) => (y) <int64 axis = {0}> { y = CumSum (x, axis) }")
    x = np.maximum(normal(4000), 0)
    assert np.array_equal(doppio.compile(model).run({"x": x})["y"], np.cumsum(x))


def test_a_long_reduction_has_many_blocks_and_leaves_its_reader_alone(doppio):
    model = parse("(float[m,n] x) => (y) { top = ReduceMax (x)  y = Sub (x, top) }")
    assert doppio.ir(model, "fuse").count("net.kernel") == 3
    compare(doppio, model, *({"x": normal(m, n) - 9} for m, n in [(1, 1), (3, 50), (129, 131)]))


def test_the_last_of_many_equal_indices_wins(doppio):
    net = Net()
    indices = net.given(net.random.integers(-1, 9, 700))
    net.scatter("replace", net.input(8, 3), indices, net.input(700, 3), 0)
    for combine in ["sum", "max", "min"]:
        net.scatter(combine, net.input(8, dtype="int32"), indices, net.input(700, dtype="int32"), 0)
    net.check(doppio)


def test_deterministic_sums_apply_updates_in_order(doppio):
    net = Net()
    indices, updates = net.random.integers(0, 2, 3000), normal(3000) * 1000
    given = [net.given(array) for array in (np.zeros(2, np.float32), indices, updates)]
    y = net.scatter("sum", *given, 0)
    inputs = {x.name: array for x, array in net.evaluate({}).items() if x in given}
    wanted = np.zeros(2, np.float32)
    np.add.at(wanted, indices, updates)
    library = doppio.compile(net.text(), "--deterministic")
    assert np.array_equal(library.run(inputs)[y.name], wanted)


@pytest.mark.parametrize(("precision", "bits"), [("f32", 20), ("tf32", 10), ("bf16", 7)])
def test_precision(doppio, precision, bits):
    model = parse("""(float[1,32,9,9] x, float[16,32,3,3] w) => (y) { y = Conv (x, w) }""")
    x, w = normal(1, 32, 9, 9), normal(16, 32, 3, 3)[::-1].copy()
    windows = np.lib.stride_tricks.sliding_window_view(x.astype(float), (3, 3), (2, 3))
    wanted = np.einsum("nchwij,fcij->nfhw", windows, w)
    y = doppio.compile(model, "--precision", precision).run({"x": x, "w": w})["y"]
    error = np.abs(y - wanted).max() / np.abs(wanted).max()
    assert error < 2.0**-bits
    assert precision == "f32" or error > 2.0**-18


def test_one_launch_updates_all_weights(doppio):
    layers = "".join(f"a{i} = MatMul (h{i}, w{i})  h{i + 1} = Tanh (a{i})\n" for i in range(6))
    values = ", ".join(f"{value:.3f}" for value in normal(9))
    weights = ", ".join(f"float[3,3] w{i} = {{{values}}}" for i in range(6))
    model = parse(f"(float[4,3] h0) => (h6) <{weights}> {{ {layers} }}")
    flags = ["--loss=h6", "--optimizer=adam", "--lr=0.01"]
    library, inputs = doppio.compile(model, *flags), {"h0": normal(4, 3)}
    on_cpu = Compiler(doppio.folder / "cpu")
    on_cpu.folder.mkdir()
    assert_results(library.run(inputs, 5), on_cpu.compile(model, *flags).run(inputs, 5))
    library.run(inputs)
    launched = [line for line in library.log.read_text().splitlines() if line.startswith("kernel")]
    assert sum("sqrt" in line or "updates" in line for line in launched) <= 2


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        (["--target=cuda", "--gpu=sm_12"], 1, "'sm_12' is not a known GPU"),
        (["--gpu=sm_90"], 2, "need --target cuda"),
        (["--precision=tf32"], 2, "need --target cuda"),
        (["--emit=ptx"], 1, "compile with --target cuda"),
    ],
)
def test_wrong_flags(doppio, flags, status, message):
    model = doppio.path_of(parse("(float[2] x) => (y) { y = Neg (x) }"))
    done = doppio.call("doppio", "compile", model, *flags, "-o", doppio.folder / "y", status=status)
    assert message in done.stderr


@pytest.mark.parametrize("stage", ["layout", "buffers", "kernels", "llvm"])
def test_printed_stages_compile_on(doppio, stage):
    model = parse("(float[n,40] x, float[40,3] w) => (y) { p = Softmax (x)  y = MatMul (p, w) }")
    inputs = {"x": normal(5, 40), "w": normal(40, 3)}
    printed = doppio.folder / "stage.mlir"
    printed.write_text(doppio.ir(model, stage, "--keep-weights"))
    assert_results(doppio.compile(printed).run(inputs), doppio.compile(model).run(inputs))


def test_a_sum_that_is_added_to_a_carried_value_in_place(doppio):
    model = parse("""(float[3, 128] x, float[128] g0, float[1] h0) => (float[1] total) {
        last, total = Scan (g0, h0, x) <num_scan_inputs = 1,
            body = step (float[128] g, float[1] h, float[128] row) => (next_g, next_h) {
            next_g = Max (g, row)
            sum = ReduceSum (g)
            next_h = Add (h, sum)
        }>
    }""")
    x = normal(4, 128)
    results = doppio.compile(model, "--unroll=none").run({"x": x[1:], "g0": x[0], "h0": x[0, :1]})
    assert_results(results, {"total": x[0, :1] + np.maximum.accumulate(x[:3]).sum()})
