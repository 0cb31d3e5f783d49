"""Each elementwise primitive, on each element type, at the edges of its range."""

import itertools

import numpy as np
import pytest

from guard_pages import fenced_compiler  # noqa: F401
from primitives import COMPARE, Net

INTEGERS = ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
FLOATS = ["float16", "float32", "float64"]
POLYNOMIALS = ["exp", "expm1", "log", "log1p", "tanh", "erf", "sigmoid"]
LIBM = ["sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "asinh", "acosh", "atanh"]


def edges(dtype):
    if dtype == "bool":
        return np.array([False, True])
    if dtype in FLOATS:
        finite = [0, 0.5, 1, 1.5, 2.5, 300, np.finfo(dtype).max]
        return np.array([*finite, *(-x for x in finite), np.inf, -np.inf, np.nan], dtype)
    limits = np.iinfo(dtype)
    numbers = [0, 1, 2, 7, limits.bits - 1, limits.bits, limits.max, limits.min, -1, -7]
    return np.array([x for x in numbers if x >= limits.min], dtype)


def operations(dtype):
    """The unary ones, and the binary ones."""
    if dtype == "bool":
        return "not", "and or xor max min"
    if dtype in FLOATS:
        return "neg abs relu floor ceil round sqrt", "add sub mul div rem pow max min"
    return "neg abs relu not", "add sub mul div rem max min and or xor shl shr"


@pytest.mark.parametrize("folded", [False, True], ids=["kernels", "evaluator"])
@pytest.mark.parametrize("dtypes", [["bool", *INTEGERS], FLOATS], ids=["integers", "floats"])
def test_all_pairs_of_edges(doppio, dtypes, folded):
    net = Net()
    for dtype in dtypes:
        pairs = np.array(list(itertools.product(edges(dtype), repeat=2)))
        a, b = map(net.constant if folded else net.given, pairs.T)
        unary, binary = operations(dtype)
        for name in unary.split():
            net.map(name, a)
        for name in binary.split():
            net.map(name, a, b)
        for predicate in COMPARE:
            net.select(net.keep(net.compare(predicate, a, b)), a, b)
    net.check(doppio)


@pytest.mark.parametrize(
    ("folded", "flags"), [(True, []), (False, []), (False, ["--cpu", "x86-64"])], ids=str
)
def test_conversions(doppio, folded, flags):
    net = Net()
    for source in ["bool", "int8", "uint8", "int64", "uint64", *FLOATS]:
        x = (net.constant if folded else net.given)(edges(source))
        for target in ["bool", "int8", "uint16", "int32", "int64", "uint64", *FLOATS]:
            net.convert(x, target)
    net.check(doppio, flags=flags)


def test_clamp_keeps_nan_and_ignores_it_as_a_bound(doppio):
    net = Net()
    triples = itertools.product([-np.inf, -1, 2, np.nan], repeat=3)
    net.map("clamp", *map(net.given, np.array(list(triples), np.float32).T))
    net.check(doppio)


def test_steps_see_halves_rounded(doppio):
    net = Net()
    x = net.given(np.float16([0.1, 0.3, 0.7, 0.9]))
    net.convert(net.map("mul", x, 10), "int32")
    net.map("floor", net.map("mul", x, 20))
    net.map("ceil", net.map("mul", x, 30))
    net.compare("eq", net.map("mul", x, 40), net.given(np.float16([4, 12, 28, 36])))
    net.check(doppio)


def test_bfloat16_rounds_to_even(doppio):
    library = doppio.compile("""
        func.func @run(%x: tensor<5xf32>) -> tensor<5xf32> {
          %narrow = net.convert %x : (tensor<5xf32>) -> tensor<5xbf16>
          %wide = net.convert %narrow : (tensor<5xbf16>) -> tensor<5xf32>
          return %wide : tensor<5xf32>
        }""")
    results = library.run({"input0": np.float32([257, 259, 257.5, 3.4e38, np.nan])})
    np.testing.assert_array_equal(results["result0"], [256, 260, 258, np.inf, np.nan])


def test_math_is_within_a_few_ulp_over_the_whole_range(doppio):
    net = Net()
    patterns = np.arange(0, 2**32, 65521).astype(np.uint32).view(np.float32)
    limits = np.finfo(np.float32)
    patterns = patterns[~(np.abs(patterns) < limits.tiny)]  # Kernels take denormals for zero.
    usual = net.random.uniform(-1, 1, (2, 20000)) * [[4], [100]]
    x = net.given(np.concatenate([patterns, edges("float32"), *usual.astype(np.float32)]))
    for name in POLYNOMIALS + LIBM:
        net.map(name, x)
    for exponent in [2, 3, 4, -1, -2, 0.5, -0.5, 0.75, -0.75, 1.7]:
        net.map("pow", x, exponent)
    arrays = net.evaluate({})
    results = doppio.compile(net.text()).run({x.name: arrays[x]})
    for y in net.results():
        np.testing.assert_allclose(
            results[y.name], arrays[y], 6 * limits.eps, limits.tiny, err_msg=y.text
        )


def test_gelu_is_within_a_few_ulp_of_its_argument(doppio):
    net = Net()
    values = np.concatenate([np.linspace(-8, 8, 20001), np.geomspace(1e-30, 1e30, 200)])
    x = net.given(np.concatenate([values, -values, [np.inf, np.nan]]).astype(np.float32))
    y = net.map("gelu", x)
    arrays = net.evaluate({})
    got = doppio.compile(net.text()).run({x.name: arrays[x]})[y.name]
    assert np.all(np.abs(got[:-2] - arrays[y][:-2]) <= 3e-7 * np.abs(arrays[x][:-2]))
    np.testing.assert_array_equal(got[-2:], [np.inf, np.nan])


def test_math_on_doubles(doppio):
    net = Net()
    x = net.given(edges("float64"))
    for name in POLYNOMIALS + LIBM:
        net.map(name, x)
    net.check(doppio)


def test_vector_tails(doppio):
    net = Net()
    for dtype, length in itertools.product(["float32", "int8"], [0, 1, 7, 8, 33, "n"]):
        net.map("add", net.input(3, length, dtype=dtype), net.input(3, 1, dtype=dtype))
    net.map("neg", net.input("n", 1001))
    net.check(doppio, *({"n": n} for n in [0, 1, 7, 8, 9, 65, 300]), threads=(1, 3))


def test_broadcasting_decided_at_run_time(doppio):
    net = Net()
    a, b = net.input("n", "m"), net.input("m", "n")
    net.map("sub", net.broadcast(a, ["broadcast(n, m)"] * 2), b)
    net.check(doppio, *({"n": n, "m": m} for n, m in [(1, 1), (1, 9), (9, 1), (9, 9), (0, 1)]))


def test_a_chain_too_long_for_one_kernel(doppio):
    net = Net()
    x = y = net.input(19, dtype="int32")
    for turn in range(150):
        y = net.map("xor" if turn % 2 else "add", net.map("mul", y, 3), x)
    net.check(doppio)


def test_a_flag_keeps_denormals_on_all_threads(doppio):
    net = Net()
    x = net.given(np.full(100_000, 1e-40, np.float32))
    y = net.map("add", x, x)
    inputs = {x.name: net.evaluate({})[x]}
    got = doppio.compile(net.text(), "--keep-denormals").run(inputs, threads=3)
    np.testing.assert_array_equal(got[y.name], 2 * inputs[x.name])
