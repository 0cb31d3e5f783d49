"""Layers spelled out as exporters do. Each may miss by a detail the pattern that is recognised."""

import math

import numpy as np

from random_graphs.builder import Builder, Motif, require
from random_graphs.graph import BOOL, F32, Value
from random_graphs.motifs.movement import END, RANKS, cut, join
from random_graphs.motifs.products import afford, multiply, swap_last
from random_graphs.motifs.reductions import reduce
from random_graphs.sizes import Shape, least, product, replaced

MISS = 0.08


def _either_order(net: Builder, operator: str, x: Value, y: Value | float) -> Value:
    other = y if isinstance(y, Value) else net.constant(np.array(y, x.dtype))
    return net.add(operator, *net.some([x, other], 2))


def _or_other(net: Builder, x: Value) -> Value:
    return net.input(x.dtype, x.shape) if net.chance(MISS) else x


def gelu(net: Builder) -> None:
    x = net.pick("f")
    root, one, half = (c * 1.01 if net.chance(MISS) else c for c in (math.sqrt(2), 1.0, 0.5))
    if net.chance(0.5):
        scaled = net.add("Div", _or_other(net, x), root)
    else:
        scaled = _either_order(net, "Mul", x, 1 / root)
    gate = _either_order(net, "Add", net.add("Erf", scaled), one)
    first, second, third = net.some([x, gate, net.constant(np.array(half, x.dtype))], 3)
    net.add("Mul", net.add("Mul", first, second), third)


def norm(net: Builder) -> None:
    x = net.pick("f", RANKS)
    axes = [x.rank - 1] if net.chance(0.6) else net.some(range(x.rank))
    require(least(product(x.shape)) > 0 or least(product(x.shape[axis] for axis in axes)) > 0)

    def mean(y: Value) -> Value:
        if net.chance(MISS):
            return reduce(net, net.choose("Sum", "Mean"), y, axes[:1])
        return reduce(net, "Mean", y, axes)

    if net.chance(0.6):
        x = net.add("Sub", x, mean(_or_other(net, x)))
    squares = net.add("Mul", x, x) if net.chance(0.5) else net.add("Pow", x, 2)
    deviation = net.add("Sqrt", _either_order(net, "Add", mean(squares), net.choose(0.01, 1.0)))
    if net.chance(0.5):
        net.add("Div", _or_other(net, x), deviation)
    else:
        _either_order(net, "Mul", x, net.add("Reciprocal", deviation))


def rotary(net: Builder) -> None:
    x = net.pick("f", (2, 3, 4))
    middle = x.shape[-1] // 2 if net.chance(0.8) else net.between(0, least(x.shape[-1]))
    low, high = cut(net, x, (-1, 0, middle, 1)), cut(net, x, (-1, middle, END, 1))
    if net.chance(MISS):
        low, high = high, cut(net, x, (-1, middle - 1, -END, -1)) if least(middle) else low
    rotated = join(net, [net.add("Neg", high), low], -1)
    require(rotated.shape == x.shape)
    cosine, sine = (net.partner(x, may_grow=net.chance(MISS)) for _ in range(2))
    straight = _either_order(net, "Mul", x, cosine)
    crossed = _either_order(net, "Mul", rotated, net.choose(sine, cosine))
    require(straight.shape == crossed.shape)
    _either_order(net, "Add", straight, crossed)


def _mask(net: Builder, scores: Value) -> Value:
    hidden = net.constant(np.array(-10000, scores.dtype))
    if net.chance(0.5):
        visible = net.partner(scores, BOOL, may_grow=False)
    else:
        shape = scores.shape[-2:]
        ones = net.add(
            "ConstantOfShape", net.sizes(shape), shape=shape, dtype=BOOL, value=np.array([True])
        )
        visible = net.add("Trilu", ones, upper=0)
    return net.add("Where", visible, scores, hidden, dtype=scores.dtype)


def attention(net: Builder) -> None:
    dtype, depth = net.dtype("f"), net.fixed_size(32)
    heads: Shape = tuple(net.choose(1, 2, 3, net.size(8)) for _ in range(net.between(0, 2)))
    queries = net.size(200) + net.choose(0, 0, 16)
    keys = net.choose(queries, net.size(200) + net.choose(1, 16))
    require(least(keys) > 0)
    shared = tuple(1 if net.chance(0.15) else size for size in heads)

    def operand(shape: Shape) -> Value:
        if len(shape) == 4 and net.chance(0.5):
            stored = net.shaped(dtype, (shape[0], shape[2], shape[1], shape[3]))
            return net.transpose(stored, [0, 2, 1, 3])
        return net.shaped(dtype, shape)

    q, k = operand((*heads, queries, depth)), operand((*shared, keys, depth))
    v = operand((*shared, keys, net.choose(depth, net.fixed_size(32))))
    with net.scratch():
        scores = net.add("Mul", multiply(net, q, swap_last(net, k)), depth**-0.5)
        if net.chance(0.15):
            scores = net.add("Tanh", scores)
        if net.chance(0.3):
            scores = net.add("Add", scores, net.partner(scores, may_grow=False))
        if net.chance(0.4):
            scores = _mask(net, scores)
        weights = net.add("Softmax", scores, axis=-2 if net.chance(MISS) else -1)
        if net.chance(0.15):
            weights = net.add("Mul", weights, net.partner(weights, may_grow=False))
    if net.chance(MISS):
        net.pool.append(weights)
    if net.chance(MISS):
        multiply(net, swap_last(net, weights), q)
    multiply(net, weights, v)


def fused_attention(net: Builder) -> None:
    q = net.pick("f", (4,))
    batch, heads, queries, depth = q.shape
    require(isinstance(heads, int) and isinstance(depth, int) and least(product(q.shape)) > 0)
    groups = net.choose(*(n for n in (1, 2, least(heads)) if least(heads) % n == 0))
    keys = net.choose(queries, net.size(200) + 1)
    afford(net, *q.shape, keys)
    k, v = (net.shaped(q.dtype, (batch, groups, keys, n)) for n in (depth, net.fixed_size(32)))
    bias = net.weight(q.dtype, (queries, keys)) if net.chance(0.4) else None
    is_causal = int(keys == queries and net.chance(0.5))
    shape = replaced(q.shape, 3, v.shape[3])
    net.add("Attention", q, k, v, bias, shape=shape, is_causal=is_causal)


def quantize(net: Builder) -> None:
    x = net.cast(net.pick("f", RANKS), F32)
    code = net.choose(np.dtype("i1"), np.dtype("u1"))
    axis = net.between(0, x.rank - 1)
    shape = [least(x.shape[axis])] if isinstance(x.shape[axis], int) and net.chance(0.5) else []
    require(F32 in net.floats and 0 not in shape)
    scale = np.asarray(2.0 ** -net.arrays.integers(0, 6, shape), F32)
    zero = net.data(code, shape)
    codes = net.add("QuantizeLinear", x, scale, zero, dtype=code, axis=axis)
    net.add("DequantizeLinear", codes, scale, zero, dtype=F32, axis=axis)


MOTIFS: dict[Motif, int] = {
    gelu: 2,
    norm: 3,
    rotary: 2,
    attention: 5,
    fused_attention: 2,
    quantize: 1,
}
