"""Each derivative rule against finite differences, in float64."""

import numpy as np
import pytest

from gradients import Program
from guard_pages import fenced_compiler  # noqa: F401
from primitives import COMBINE

UNARY = """neg abs relu floor ceil round exp expm1 log1p sigmoid erf sin cos tan asin acos atan sinh
    cosh tanh asinh atanh gelu"""


def test_elementwise(doppio):
    net = Program()
    for name in UNARY.split():
        net.case(name, net.map(name, net.real(8, low=-0.9, high=0.9)))
    for name in ["sqrt", "log", "acosh"]:
        net.case(name, net.map(name, net.real(8, low=1.1, high=3)))
    for name in ["add", "sub", "mul", "div", "rem", "max", "min"]:
        net.case(name, net.map(name, net.real(16), net.real(16)))
    net.case("pow", net.map("pow", net.real(8, low=0.1, high=2), net.real(8)))
    for exponent in [0, 2, 5, -2, 0.5, -0.75]:
        net.case(f"pow {exponent}", net.map("pow", net.real(8, low=0.5, high=2), exponent))
    net.case("clamp", net.map("clamp", net.real(64), net.real(64), net.real(64)))
    a, b = net.real(8), net.real(8)
    net.case("select", net.select(net.compare("lt", a, b), net.map("mul", a, a), b))
    net.case("through integers", net.map("mul", a, net.convert(net.convert(a, "int32"), "float64")))
    net.check_gradients(doppio)


def test_movement(doppio):
    net = Program()
    net.case("reshape", net.reshape(net.real("n", 6), [2, "n", 3]))
    net.case("transpose", net.transpose(net.real(2, "n", 3), [2, 0, 1]))
    net.case("broadcast", net.broadcast(net.real(1, 3), [2, "n", 3]))
    net.case("broadcast scalar", net.broadcast(net.real(), ["n"]))
    net.case("broadcast at run time", net.broadcast(net.real("m", 2), ["broadcast(m, n)", 2]))
    net.case("slice", net.slice(net.real(7, "n"), [1, 0], [2, 1], [3, "n"]))
    net.case("slice backwards", net.slice(net.real(8, "n"), [6, "n - 1"], [-2, -1], [3, "n"]))
    net.case("pad", net.pad(net.real("n", 3), [1, 2], [1, 2], ["n + 3", 9], net.real()))
    net.case("pad that crops", net.pad(net.real(5, 6), [-1, -3], [1, 2], [3, 5], net.real()))
    x = net.real(2, "n")
    net.case("concat", net.concat([x, net.real(2, 3), x], 1))
    indices = net.given(np.array([[4, 0, 4], [9, -1, 2]]))
    net.case("gather", net.gather(net.real("n", 5, 2), indices, 1))
    for combine in [*COMBINE, "replace"]:
        y = net.scatter(combine, net.real(2, 5, "n"), indices, net.real(2, 2, 3, "n"), 1)
        net.case(f"scatter {combine}", y)
    sizes = [{"n": 4, "m": 4}, {"n": 4, "m": 1}, {"n": 1, "m": 1}, {"n": 0, "m": 1}]
    net.check_gradients(doppio, *sizes)


def test_reductions(doppio):
    net = Program()
    for combine in COMBINE:
        net.case(f"reduce {combine}", net.reduce(combine, net.real(3, "n", 2), [0, 2]))
        for axis in [0, 1]:
            net.case(f"cumulate {combine} {axis}", net.cumulate(combine, net.real(4, "n"), axis))
        for window, strides, dilations in [(2, 2, 1), (3, 2, 1), (2, 3, 2), (1, 2, 1)]:
            geometry = [[1, each, each] for each in (window, strides, dilations)]
            y = net.pool(combine, net.real("n", 7, 8), *geometry)
            net.case(f"pool {combine} {geometry}", y)
    for axis in [0, 1]:
        net.case(f"softmax {axis}", net.softmax(net.real(3, "n"), axis))
        net.case(f"log softmax {axis}", net.softmax(net.real(3, "n"), axis, log=True))
    for axes in [[2], [0, 1]]:
        net.case(f"normalize {axes}", net.normalize(net.real("n", 3, 5), axes))
        net.case(f"rms {axes}", net.rms_normalize(net.real("n", 3, 5), axes))
    net.check_gradients(doppio, {"n": 5}, {"n": 1}, {"n": 0})


def test_products_with_factors_of_zero(doppio):
    net = Program()
    rows = [[2, 3, 4, 5], [2, 0, 4, 5], [0, 3, 0, 5], [0, 0, 0, 5], [0, 3, 4, 0]]
    net.case("reduce", net.reduce("product", net.floats(rows), [1]))
    net.case("cumulate", net.cumulate("product", net.floats(rows), 1))
    net.case("pool", net.pool("product", net.floats(rows), [1, 3], [1, 1], [1, 1]))
    start, indices = net.floats([[1], [3], [2], [0], [0]]), net.given(np.zeros(4, int))
    net.case("scatter", net.scatter("product", start, indices, net.floats(rows), 1))
    net.check_gradients(doppio)


def matmuls(net):
    for a, b in [
        (["n", 7], [7, 19]),
        ([2, "n", 5], [5, 3]),
        ([2, 3, "n"], [2, "n", 4]),
        ([401, 13], [13, 17]),
        (["n", 9], [9, 300]),
    ]:
        net.case(f"{a} by {b}", net.matmul(net.real(*a), net.real(*b)))
    return [{"n": 0}, {"n": 1}, {"n": 500}]


def convolutions(net):
    for x, w, options in [
        (["n", 9, 3], [3, 3, 5], {"strides": [2]}),
        (["n", 7, 8, 4], [3, 2, 2, 6], {"strides": [2, 3], "groups": 2}),
        (["n", 9, 9, 3], [2, 3, 3, 4], {"strides": [2, 1], "dilations": [3, 2]}),
        (["n", 8, 7, 6], [3, 3, 1, 6], {"strides": [2, 2], "groups": 6}),
        (["n", 6, 6, 3], [3, 3, 1, 6], {"groups": 3}),
        (["n", 6, 6, 9], [1, 1, 9, 17], {"strides": [2, 2]}),
        ([1, 3, 4, "side", 2], [2, 2, 2, 2, 3], {"strides": [1, 1, 2]}),
        # Enough positions that the filter's gradient is summed in slabs.
        ([3, 15, 19, 20], [3, 3, 20, 18], {}),
    ]:
        net.case(f"{x} by {w}, {options}", net.conv(net.real(*x), net.real(*w), **options))
    return [{"n": 0, "side": 2}, {"n": 1, "side": 5}, {"n": 47, "side": 150}]


def transposed_convolutions(net):
    for x, w, options in [
        (["n", 4, 3, 6], [3, 2, 2, 6], {"strides": [2, 3], "groups": 2}),
        (["n", 5, 4], [3, 3, 4], {"strides": [2], "dilations": [2]}),
        (["n", 5, 4], [3, 1, 4], {"groups": 4}),
    ]:
        y = net.conv(net.real(*x), net.real(*w), transposed=True, **options)
        net.case(f"{x} by {w}, {options}", y)
    return [{"n": 0}, {"n": 90}]


@pytest.mark.parametrize("build", [matmuls, convolutions, transposed_convolutions])
def test_contractions(doppio, build):
    net = Program()
    net.check_gradients(doppio, *build(net))


@pytest.mark.parametrize("build", [matmuls, convolutions])
def test_floats_have_the_gradients_of_doubles(doppio, build):
    """Their tiles have other shapes."""
    results = []
    for net in [Program("float32"), Program("float64")]:
        inputs = net.draw_inputs(build(net)[-1])
        results.append(doppio.compile(net.text()).run(inputs, threads=2))
    for name, want in results[1].items():
        np.testing.assert_allclose(results[0][name], want, atol=1e-4 * abs(want).max())


def test_second_derivatives(doppio):
    """These also reach the primitives that only gradients have: unfold, fold and conv_filter."""
    net = Program()

    def twice(label, y):
        net.case(label, *net.gradient([y], [net.real(*y.shape)], net.sources([y])))

    twice("tanh", net.map("tanh", net.matmul(net.real(3, 4), net.real(4, 2))))
    twice("conv", net.conv(net.real(2, 8, 4), net.real(3, 2, 6), [2], groups=2))
    twice("pool", net.pool("product", net.real(8), [3], [2], [1]))
    twice("softmax", net.softmax(net.normalize(net.real(2, 5), [1]), 1))
    twice("zeros", net.reduce("product", net.floats([[0, 2, 3], [0, 0, 3], [0, 0, 0]]), [1]))
    w = net.real(1, 3)
    last, _ = net.loop(
        "n", [net.real(1, 3)], lambda _, h: [net.map("sin", net.map("mul", h, w)), h]
    )
    twice("loop", net.map("mul", net.real("n", 3), last))
    net.check_gradients(doppio, {"n": 4})


def test_ties_and_kinks_are_as_in_pytorch(doppio):
    net, expected = Program(), []

    def expect(y, *gradients):
        ones = net.broadcast(net.constant(1.0), y.shape)
        for dx, want in zip(net.gradient([y], [ones], net.sources([y])), gradients, strict=True):
            expected.append((net.keep(dx).name, y.text, want))

    of = net.floats
    expect(net.map("relu", of([-1, 0, 1])), [0, 0, 1])
    expect(net.map("abs", of([-1, 0, 1])), [-1, 0, 1])
    expect(net.map("sqrt", of([0])), [np.inf])
    expect(net.map("stop_gradient", of([1])), [0])
    expect(net.map("max", of([1, 2]), of([1, 1])), [0.5, 1], [0.5, 0])
    expect(net.map("min", of([1, 2]), of([1, 1])), [0.5, 0], [0.5, 1])
    expect(net.map("clamp", of([0, 1]), of([0, 0]), of([1, 1])), [1, 1], [0, 0], [0, 0])
    expect(net.map("pow", of([0, 0, 0]), of([0, 1, 2])), [0, 1, 0], [0, 0, 0])
    expect(net.reduce("max", of([2, 1, 2]), [0]), [0.5, 0, 0.5])
    expect(net.pool("max", of([2, 2, 1, 1]), [2], [1], [1]), [1, 1, 1, 0])
    expect(net.cumulate("max", of([2, 2, 1]), 0), [1, 2, 0])
    both = net.given(np.array([0, 0]))
    expect(net.scatter("max", of([2]), both, of([2, 1]), 0), [0.5], [0.5, 0])
    results = doppio.compile(net.text()).run(net.draw_inputs({}))
    for name, text, want in expected:
        assert results[name].tolist() == want, text


@pytest.mark.parametrize(("element", "error"), [("f16", 5e-3), ("bf16", 4e-2)])
def test_narrow_floats(doppio, element, error):
    """The layer is in the narrow type, between conversions from and to float32."""
    results = []
    for inner in ["float16", "float32"]:
        net = Program("float32")
        x, w = net.convert(net.real(5, 7), inner), net.convert(net.real(7, 9), inner)
        y = net.softmax(net.normalize(net.map("tanh", net.matmul(x, w)), [1]), 1)
        net.case("layer", net.convert(y, "float32"))
        results.append(doppio.compile(net.text().replace("f16", element)).run(net.draw_inputs({})))
    narrow, wide = (list(each.values()) for each in results)
    for got, want in zip(narrow, wide, strict=True):
        np.testing.assert_allclose(got, want, atol=error * abs(want).max())


def test_a_path_with_no_derivative_names_its_node(doppio):
    model = """
        !x = tensor<4xf32>
        func.func @run(%x: !x, %other: !x) -> !x {
          %y = net.no_derivative %other of %x : !x, !x loc("quantize"("QuantizeLinear"))
          %dx = net.grad of(%y : !x) seeds(%other : !x) wrt(%x : !x) -> !x
          return %dx : !x
        }"""
    message = doppio.refuses(model)
    assert "quantize" in message and "no derivative" in message
