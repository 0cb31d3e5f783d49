"""Operators that take indices or give them, and those whose sizes data decides."""

import numpy as np

from random_graphs.builder import Builder, Motif, require
from random_graphs.graph import BOOL, I32, I64, Array, Type, Value
from random_graphs.motifs.elementwise import compare
from random_graphs.motifs.movement import RANKS
from random_graphs.sizes import Shape, Size, in_call, is_fixed, least, replaced, values_of


def indices(net: Builder, shape: Shape, size: Size, dtype: Type = I64) -> Value:
    """Indices into an axis of this size, counted from either end."""
    require(least(size) > 0)

    def draw(limit: int, call: int) -> Array:
        return np.asarray(net.arrays.integers(-limit, limit, in_call(shape, call)), dtype)

    if is_fixed(shape) and net.chance(0.5):
        return net.constant(draw(least(size), 0))
    return net.given(dtype, shape, lambda call: draw(values_of(size)[call], call))


def gather(net: Builder) -> None:
    x = net.pick(ranks=RANKS)
    axis = net.between(-x.rank, x.rank - 1)
    shape = tuple(net.size(64) for _ in range(net.choose(0, 0, 1, 1, 2)))
    chosen = indices(net, shape, x.shape[axis], net.choose(I64, I32))
    net.add("Gather", x, chosen, shape=replaced(x.shape, axis, *shape), axis=axis)


def gather_elements(net: Builder) -> None:
    x = net.pick(ranks=RANKS)
    axis = net.between(-x.rank, x.rank - 1)
    shape = replaced(x.shape, axis, net.size(16))
    net.add("GatherElements", x, indices(net, shape, x.shape[axis]), shape=shape, axis=axis)


def _tuples(net: Builder, leading: Shape, sizes: Shape) -> Value:
    return indices(net, (*leading, len(sizes)), min(map(least, sizes)))


def gather_nd(net: Builder) -> None:
    x = net.pick(ranks=RANKS)
    batches = net.between(0, min(x.rank - 1, 1))
    end = net.between(batches + 1, x.rank)
    leading = (*x.shape[:batches], net.size(16))
    chosen = _tuples(net, leading, x.shape[batches:end])
    net.add("GatherND", x, chosen, shape=(*leading, *x.shape[end:]), batch_dims=batches)


def scatter(net: Builder) -> None:
    """Indices repeat, which the standard allows only with a reduction."""
    x = net.pick("fi", RANKS)
    reduction = net.choose("add", "add", "add", "mul", "max", "min")
    for _ in range(net.choose(1, 1, 2)):
        if net.chance(0.5):
            axis = net.between(-x.rank, x.rank - 1)
            shape = replaced(x.shape, axis, net.size(16))
            operands = indices(net, shape, x.shape[axis]), net.shaped(x.dtype, shape)
            x = net.add(
                "ScatterElements", x, *operands, shape=x.shape, axis=axis, reduction=reduction
            )
        else:
            count, depth = net.size(16), net.between(1, x.rank)
            updates = net.shaped(x.dtype, (count, *x.shape[depth:]))
            chosen = _tuples(net, (count,), x.shape[:depth])
            x = net.add("ScatterND", x, chosen, updates, shape=x.shape, reduction=reduction)


def overwrite(net: Builder) -> None:
    x = net.pick(ranks=RANKS)
    count = net.between(0, least(x.shape[0]))
    rows = net.arrays.permutation(least(x.shape[0]))[:count].reshape(count, 1)
    updates = net.shaped(x.dtype, replaced(x.shape, 0, count))
    net.add("ScatterND", x, rows, updates, shape=x.shape)


def one_hot(net: Builder) -> None:
    x, depth = net.pick("i", (1, 2, 3)), net.fixed_size(16)
    axis, dtype = net.between(0, x.rank), net.dtype("f")
    shape = (*x.shape[:axis], depth, *x.shape[axis:])
    operands = net.cast(x, I64), net.scalar(depth), np.array([-1, 2], dtype)
    net.add("OneHot", *operands, shape=shape, dtype=dtype, axis=axis)


def arg_extreme(net: Builder) -> None:
    x = net.pick("fiu", RANKS)
    axis, keeps = net.between(-x.rank, x.rank - 1), net.between(0, 1)
    require(least(x.shape[axis]) > 0)
    net.add(
        net.choose("ArgMax", "ArgMin"),
        x,
        shape=replaced(x.shape, axis, *[1] * keeps),
        dtype=I64,
        axis=axis,
        keepdims=keeps,
        select_last_index=net.between(0, 1),
    )


def top(net: Builder) -> None:
    x = net.pick("fi", RANKS)
    axis = net.between(-x.rank, x.rank - 1)
    count = net.choose(net.between(1, least(x.shape[axis])), x.shape[axis])
    results = [net.value(dtype, replaced(x.shape, axis, count)) for dtype in (x.dtype, I64)]
    net.node("TopK", [x, net.sizes([count])], results, axis=axis, largest=net.between(0, 1))


def select_by_data(net: Builder) -> None:
    """Data decides how many elements there are, and some work follows on those."""
    x = net.pick("fi", RANKS)
    axis = net.between(0, x.rank - 1)
    operator = net.choose("Compress", "Compress", "NonZero")
    if operator == "NonZero":
        y, axis = net.value(I64, (x.rank, 1), has_shape=False), 1
        net.node(operator, [compare(net, net.add("Identity", x))], [y])
        rest: Shape | None = None
    else:
        y, rest = net.value(x.dtype, x.shape, has_shape=False), replaced(x.shape, axis, 1)
        net.node(operator, [x, net.shaped(BOOL, (x.shape[axis],))], [y], axis=axis)
    squares = net.value(y.dtype, y.shape, has_shape=False)
    net.node("Mul", [y, y], [squares])
    if rest and x.dtype.itemsize >= 4:
        net.add("ReduceSum", squares, [axis], shape=rest)


MOTIFS: dict[Motif, int] = {
    gather: 5,
    gather_elements: 1,
    gather_nd: 1,
    scatter: 3,
    overwrite: 1,
    one_hot: 1,
    arg_extreme: 2,
    top: 1,
    select_by_data: 1,
}
