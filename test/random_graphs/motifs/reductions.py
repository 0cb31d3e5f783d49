"""Reductions, and the operators that hold one."""

from collections.abc import Sequence

from random_graphs.builder import Builder, Motif, require
from random_graphs.graph import Value
from random_graphs.motifs.elementwise import positive
from random_graphs.motifs.movement import RANKS
from random_graphs.sizes import least, product

OF_ANY_COUNT = ["Sum", "Sum", "Sum", "SumSquare", "L1", "Prod"]
OF_SOME = ["Max", "Max", "Min", "Mean", "Mean", "L2", "LogSum", "LogSumExp"]


def reduce(net: Builder, how: str, x: Value, axes: Sequence[int], keeps: bool = True) -> Value:
    shape = [1 if axis in axes else size for axis, size in enumerate(x.shape)]
    if not keeps:
        shape = [size for axis, size in enumerate(x.shape) if axis not in axes]
    is_all = len(axes) == x.rank and net.chance(0.5)
    spelled = None if is_all or not axes else [net.spell(axis, x.rank) for axis in axes]
    return net.add(f"Reduce{how}", x, spelled, shape=shape, keepdims=int(keeps))


def reduction(net: Builder) -> None:
    how = net.choose(*OF_ANY_COUNT, *OF_SOME)
    kinds = {"Sum": "fi", "Max": "fiu", "Min": "fiu"}.get(how, "f")
    x = net.pick(kinds, RANKS, f"Reduce{how}")
    axes = net.some(range(x.rank))[: net.choose(1, 1, 2, 5)]
    require(how in OF_ANY_COUNT or least(product(x.shape[axis] for axis in axes)) > 0)
    if how == "Prod":
        x = net.add("Add", net.add("Mul", net.add("Sin", x), 0.125), 1)
    elif how in ("LogSum", "L2"):
        x = positive(net, x)
    y = reduce(net, how, x, axes, keeps=net.chance(0.6))
    if y.rank == x.rank and net.chance(0.4):
        net.add(net.choose("Sub", "Mul"), x, y)


def cumulate(net: Builder) -> None:
    x = net.pick("fi", RANKS, "CumSum")
    axis = net.scalar(net.between(-x.rank, x.rank - 1))
    net.add("CumSum", x, axis, exclusive=net.between(0, 1), reverse=net.between(0, 1))


def softmax(net: Builder) -> None:
    x = net.pick("f", RANKS)
    operator = net.choose("Softmax", "Softmax", "Softmax", "LogSoftmax", "LogSoftmax", "Hardmax")
    net.add(operator, x, axis=net.choose(-1, net.between(0, x.rank - 1)))


def normalize_rows(net: Builder) -> None:
    x = net.pick("f", RANKS)
    axis = net.choose(-1, net.between(-x.rank, -1))
    require(least(product(x.shape[axis:])) > 0)
    operator = net.choose("LayerNormalization", "RMSNormalization")
    count = 1 if operator == "RMSNormalization" else net.between(1, 2)
    weights = [net.weight(x.dtype, x.shape[axis:]) for _ in range(count)]
    net.add(operator, x, *weights, axis=axis, epsilon=net.choose(0.01, 0.5))


def normalize_channels(net: Builder) -> None:
    x = net.pick("f", (3, 4, 4, 5))
    channels = x.shape[1]
    require(isinstance(channels, int) and least(product(x.shape[1:])) > 0)
    scale, bias, mean = (net.weight(x.dtype, (channels,)) for _ in range(3))
    operator = net.choose("Batch", "Batch", "Instance", "Group", "LRN")
    if operator == "Batch":
        variance = positive(net, net.weight(x.dtype, (channels,)))
        net.add("BatchNormalization", x, scale, bias, mean, variance, shape=x.shape)
    elif operator == "LRN":
        require(x.rank == 4)
        net.add("LRN", x, size=net.choose(1, 3, 5), alpha=0.5, beta=net.choose(0.75, 0.5, 0.6))
    else:
        divisors = (count for count in range(1, 9) if least(channels) % count == 0)
        groups = net.choose(*divisors) if operator == "Group" else None
        settings = {"epsilon": 0.01, "num_groups": groups}
        net.add(f"{operator}Normalization", x, scale, bias, shape=x.shape, dtype=None, **settings)


MOTIFS: dict[Motif, int] = {
    reduction: 14,
    cumulate: 2,
    softmax: 4,
    normalize_rows: 2,
    normalize_channels: 3,
}
