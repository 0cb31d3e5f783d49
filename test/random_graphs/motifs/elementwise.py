"""Operands are first brought into each function's domain, where the standard says what happens."""

import numpy as np

from random_graphs.builder import Builder, Motif, require
from random_graphs.graph import BOOL, Value

ANYWHERE = [
    "Abs", "Neg", "Relu", "Relu", "Sigmoid", "Tanh", "Tanh", "Erf", "Sin", "Cos", "Atan", "Asinh",
    "Softplus", "Softsign", "HardSwish", "Mish", "Floor", "Ceil", "Round", "Sign", "Identity",
]  # fmt: skip
WITH_ALPHA = ["Elu", "Selu", "Celu", "LeakyRelu", "HardSigmoid", "ThresholdedRelu"]
BOUNDED = {"Exp": 4, "Sinh": 4, "Cosh": 4, "Tan": 1.25, "Asin": 0.875, "Acos": 0.875, "Atanh": 0.75}
POSITIVE = ["Log", "Sqrt", "Reciprocal", "Acosh"]


def positive(net: Builder, x: Value) -> Value:
    return net.add("Add", net.add("Abs", x), 1.25)


def function(net: Builder) -> None:
    operator = net.choose(*ANYWHERE, *WITH_ALPHA, *BOUNDED, *POSITIVE, "Gelu", "Shrink")
    x = net.pick("f", operator=operator)
    if operator in BOUNDED:
        net.add(operator, net.add("Clip", x, -BOUNDED[operator], BOUNDED[operator]))
    elif operator in POSITIVE:
        net.add(operator, positive(net, x))
    elif operator in WITH_ALPHA:
        net.add(operator, x, alpha=net.choose(None, 0.25, 1.5))
    elif operator == "Gelu":
        net.add(operator, x, approximate=net.choose("none", "tanh"))
    elif operator == "Shrink":
        net.add(operator, x, bias=net.choose(0.0, 0.25), lambd=0.75)
    else:
        net.add(operator, x)


def integer_function(net: Builder) -> None:
    operator = net.choose("Abs", "Neg", "Sign", "Relu", "BitwiseNot")
    net.add(operator, net.pick("iu", operator=operator))


def arithmetic(net: Builder) -> None:
    operator = net.choose("Add", "Add", "Add", "Sub", "Mul", "Mul", "Max", "Min")
    x = net.pick("fiu", operator=operator)
    net.add(operator, *net.some([x, net.partner(x)], 2))


def with_number(net: Builder) -> None:
    """Identities and powers of two, which have rules, and their neighbours."""
    operator = net.choose("Add", "Sub", "Mul", "Div")
    x = net.pick("fiu", operator=operator)
    numbers = [1, 1, 2, 3, 8, *[0] * (operator != "Div"), *[-2] * (x.kind != "u")]
    number = net.choose(*numbers, *[0.5, -1, 0.3] * (x.kind == "f"))
    shape = net.choose((), (), (1,), (1,) * x.rank)
    operands = [x, net.constant(np.full(shape, number, x.dtype))]
    net.add(operator, *(operands if operator == "Div" else net.some(operands, 2)))


def variadic(net: Builder) -> None:
    x = net.pick("f")
    others = [net.partner(x, may_grow=False) for _ in range(net.between(0, 3))]
    net.add(net.choose("Sum", "Mean", "Max", "Min"), x, *others)


def division(net: Builder) -> None:
    x = net.pick("fiu")
    y = net.partner(x)
    if x.kind == "f":
        y = positive(net, y)
    else:
        # The least integer over -1 overflows.
        y = net.add("Min", y, -2) if x.kind == "i" and net.chance(0.4) else net.add("Max", y, 1)
    if net.chance(0.7 if x.kind == "f" else 0.4):
        net.add("Div", x, y)
    else:
        net.add("Mod", x, y, fmod=int(x.kind == "f" or (x.dtype.itemsize < 8 and net.chance(0.5))))


def power(net: Builder) -> None:
    x = net.add("Clip", net.pick("f"), -3, 3)
    if net.chance(0.4):
        net.add("Pow", x, net.choose(1, 2, 2, 3, 4, 5))
    elif net.chance(0.7):
        net.add("Pow", positive(net, x), net.choose(0, -1, -2, -3, 0.5, -0.5, 0.75, -0.75, 1.5))
    else:
        net.add("Pow", positive(net, x), net.add("Tanh", net.partner(x)))


def slope(net: Builder) -> None:
    x = net.pick("f")
    net.add("PRelu", x, net.partner(x, may_grow=False))


def clip(net: Builder) -> None:
    x = net.pick("fiu")
    net.add("Clip", x, net.choose(None, 0, 1, 3), net.choose(None, 2, 6))


def compare(net: Builder, x: Value) -> Value:
    if x.dtype == BOOL:
        return x
    operator = net.choose("Less", "Greater", "LessOrEqual", "GreaterOrEqual", "Equal")
    return net.add(operator, x, net.partner(x) if net.chance(0.6) else 0, dtype=BOOL)


def logic(net: Builder) -> None:
    x = compare(net, net.pick())
    operator = net.choose("And", "Or", "Xor", "Equal", "Not")
    net.add(operator, x, *([] if operator == "Not" else [net.partner(x)]))


def where(net: Builder) -> None:
    x = net.pick()
    condition = compare(net, net.choose(x, net.partner(x, BOOL)))
    y = net.partner(x, may_grow=False)
    net.add("Where", condition, *net.some([x, y], 2), dtype=x.dtype)


def bits(net: Builder) -> None:
    x = net.pick("iu")
    y = net.partner(x)
    if x.kind == "u" and net.chance(0.5):
        direction = net.choose("LEFT", "RIGHT")
        net.add("BitShift", x, net.add("BitwiseAnd", y, 7), direction=direction)
    else:
        net.add(net.choose("BitwiseAnd", "BitwiseOr", "BitwiseXor"), x, y)


def widest_unsigned(net: Builder) -> None:
    """No type holds u64's values for an oracle that lacks a kernel, so they stay in this motif."""
    x, dtype = net.pick("iu"), np.dtype("u8")
    with net.scratch():
        a, b = net.cast(x, dtype), net.cast(net.partner(x), dtype)
        operator = net.choose("Add", "Sub", "Mul", "Max", "Min", "Less")
        y = net.add(operator, a, b, dtype=BOOL if operator == "Less" else dtype)
    net.cast(y, net.dtype("fi"))


def cast(net: Builder) -> None:
    x, dtype = net.pick(), net.dtype(net.choose("f", "fiub", "iub"))
    require(x.dtype != dtype)
    net.cast(x, dtype)


MOTIFS: dict[Motif, int] = {
    function: 14,
    integer_function: 1,
    arithmetic: 14,
    with_number: 4,
    variadic: 2,
    division: 3,
    power: 2,
    slope: 1,
    clip: 1,
    logic: 2,
    where: 4,
    bits: 1,
    widest_unsigned: 1,
    cast: 4,
}
