import numpy as np
from onnx import TensorProto

from onnx_graph import Graph, assert_results, floats, ints


def test_math(doppio):
    g = Graph()
    x, unit = g.input("n", 5), g.input("n", 5, low=0.05, high=0.95)
    for kind in [
        "Abs",
        "Asinh",
        "Atan",
        "Ceil",
        "Cos",
        "Cosh",
        "Erf",
        "Exp",
        "Floor",
        "Neg",
        "Round",
        "Sign",
        "Sin",
        "Sinh",
    ]:
        g.op(kind, x)
    for kind in ["Acos", "Asin", "Atanh", "Log", "Reciprocal", "Sqrt", "Tan"]:
        g.op(kind, unit)
    g.op("Acosh", g.op("Reciprocal", unit))
    g.op("Cast", x, to=TensorProto.INT32)
    g.op("CastLike", x, np.float64(0))
    g.check(doppio, {"n": 7})


def test_activations(doppio):
    g = Graph()
    x = g.input(3, 4, 5, low=-6, high=6)
    for kind in [
        "Relu",
        "Sigmoid",
        "Tanh",
        "Softplus",
        "Softsign",
        "Mish",
        "HardSwish",
        "HardSigmoid",
        "LeakyRelu",
        "Elu",
        "Celu",
        "Selu",
        "Gelu",
        "ThresholdedRelu",
        "Shrink",
        "Dropout",
    ]:
        g.op(kind, x)
    for kind in ["LeakyRelu", "Elu", "Celu", "Selu", "HardSigmoid", "ThresholdedRelu"]:
        g.op(kind, x, alpha=1.5)
    for kind in ["Softmax", "LogSoftmax", "Hardmax"]:
        g.op(kind, x, axis=1)
    g.op("Gelu", x, approximate="tanh")
    g.op("PRelu", x, g.weight(4, 1))
    g.op("Clip", x, None, np.float32(1))
    g.op("Clip", x, np.float32(2), np.float32(1))
    g.check(doppio)


def test_arithmetic_and_logic(doppio):
    g = Graph()
    x, y = g.input("n", 1, 4), g.input(3, 4, low=0.5)
    for kind in [
        "Add",
        "Sub",
        "Mul",
        "Div",
        "Sum",
        "Mean",
        "Max",
        "Min",
        "Less",
        "LessOrEqual",
        "Greater",
        "GreaterOrEqual",
    ]:
        g.op(kind, x, y)
    g.op("Pow", y, x)
    g.op("Pow", x, np.int64(3))
    g.op("Mod", x, y, fmod=1)
    less, positive = g.op("Less", x, y), g.op("Greater", x, np.float32(0))
    for kind in ["And", "Or", "Xor", "Equal"]:
        g.op(kind, less, g.op("Not", positive))
    g.op("Where", positive, x, y)
    special = g.op("Div", x, floats(0, 1, np.nan, -0.0))
    g.op("IsNaN", special)
    g.op("IsInf", special, detect_positive=0)
    g.check(doppio, {"n": 2}, {"n": 0})


def test_integers(doppio):
    g = Graph()
    a, divisors = g.input(9, 4, dtype=np.int64, low=-20, high=20), ints(3, -3, 7, -1)
    for kind in ["Div", "Mod", "BitwiseAnd", "BitwiseOr", "BitwiseXor"]:
        g.op(kind, a, divisors)
    g.op("Pow", a, ints(0, 1, 2, 11))
    g.op("Sign", a)
    g.op("BitwiseNot", a)
    for direction in ["LEFT", "RIGHT"]:
        g.op(
            "BitShift",
            g.input(4, dtype=np.uint8, low=0, high=256),
            np.uint8(3),
            direction=direction,
        )
    g.check(doppio)


def test_integer_powers_are_exact(doppio):
    g = Graph()
    base, exponent = g.input(6, dtype=np.int64), g.input(6, dtype=np.int64)
    power = g.op("Pow", base, exponent)
    feeds = {base: ints(3, -1, -1, 1, 2, 0), exponent: ints(39, 1001, -3, -5, -1, 128)}
    assert_results(doppio.compile(g.model()).run(feeds), {power: ints(3**39, -1, -1, 1, 0, 0)})


def test_division_by_zero_fails_the_call(doppio):
    g = Graph()
    a, b = g.input(2, dtype=np.int64), g.input(2, dtype=np.int64)
    g.op("Div", a, b)
    assert "divided by zero" in doppio.compile(g.model()).fails({a: ints(1, 2), b: ints(1, 0)})
