"""Operators that rearrange elements, alone and in the pairs that `simplify` joins."""

import itertools
from collections.abc import Callable

import numpy as np

from random_graphs.builder import Builder, Motif, require
from random_graphs.graph import I64, Value
from random_graphs.sizes import Size, apply, broadcast, least, most, product, replaced

RANKS = (1, 2, 2, 3, 3, 4, 4, 5)
END = np.iinfo(I64).max


def transpose(net: Builder, x: Value) -> Value:
    return net.transpose(x, net.some(range(x.rank), x.rank))


def reshape(net: Builder, x: Value) -> Value:
    """Cuts the sizes into factors, and groups those anew."""
    factors: list[Size] = []
    for size in x.shape:
        divisor = net.choose(1, *(d for d in (2, 3, 4, 8, 16) if size // d * d == size))
        factors += [size] if divisor == 1 else net.some([size // divisor, divisor], 2)
    if net.chance(0.15):
        net.random.shuffle(factors)
    shape: list[Size] = []
    for factor in factors:
        shape.append(shape.pop() * factor if shape and net.chance(0.4) else factor)
    return net.reshape(x, shape)


def flatten(net: Builder, x: Value) -> Value:
    axis = net.between(0, x.rank)
    shape = [product(x.shape[:axis]), product(x.shape[axis:])]
    return net.add("Flatten", x, shape=shape, axis=axis)


def unit_axis(net: Builder, x: Value) -> Value:
    if 1 in x.shape and net.chance(0.7):
        axis = net.choose(*(axis for axis, size in enumerate(x.shape) if size == 1))
        return net.add("Squeeze", x, [net.spell(axis, x.rank)], shape=replaced(x.shape, axis))
    axis = net.between(0, x.rank)
    shape = (*x.shape[:axis], 1, *x.shape[axis:])
    return net.add("Unsqueeze", x, [net.spell(axis, x.rank + 1)], shape=shape)


def cut(net: Builder, x: Value, *ranges: tuple[int, Size, Size, int]) -> Value:
    """A range is an axis, a start, an end and a step."""

    def count(size: int, start: int, end: int, step: int) -> int:
        # Unlike Python, the standard moves a start that is too low to the first element.
        return len(range(size)[max(start, -size) : end : step])

    shape = list(x.shape)
    for axis, *bounds in ranges:
        shape[axis] = apply(count, shape[axis], *bounds)
    return net.add("Slice", x, *(net.sizes(each) for each in _by_input(ranges)), shape=shape)


def _by_input(ranges: tuple[tuple[int, Size, Size, int], ...]) -> list[tuple[Size, ...]]:
    axes, starts, ends, steps = zip(*ranges, strict=True)
    return [starts, ends, axes, steps]


def slice_(net: Builder, x: Value) -> Value:
    def draw(axis: int) -> tuple[int, Size, Size, int]:
        size, step = x.shape[axis], net.choose(1, 1, 1, 1, 2, 3, -1, -1, -2)
        reach = most(size)
        start: Size = net.choose(0, 0, 1, net.between(0, reach // 2), -net.between(1, reach + 2))
        end: Size = net.choose(END, END, -1, size, net.between(reach // 2, reach + 2))
        if step < 0:
            start, end = net.choose(-1, END, reach // 2, -2), net.choose(-END, -END, 0, 1)
        elif net.symbols and net.chance(0.1):
            start = net.choose(*net.symbols) // net.choose(1, 2)
        return net.spell(axis, x.rank), start, end, step

    return cut(net, x, *map(draw, net.some(range(x.rank))[: net.choose(1, 1, 2, 5)]))


def pad(net: Builder, x: Value) -> Value:
    mode = net.choose("constant", "constant", "constant", "edge", "reflect", "wrap")
    require(mode == "constant" or least(product(x.shape)) > 0)
    axes = net.some(range(x.rank))[:3]

    def margin(size: Size) -> int:
        if mode == "constant":
            return -1 if least(size) > 2 and net.chance(0.15) else net.choose(0, 0, 1, 2, 5)
        return net.between(0, 3 if mode == "edge" else min(least(size) - 1, 3))

    before, after = ([margin(x.shape[axis]) for axis in axes] for _ in range(2))
    shape = list(x.shape)
    for axis, low, high in zip(axes, before, after, strict=True):
        shape[axis] += low + high
    fill = net.choose(None, None, 1, net.weight(x.dtype, ())) if mode == "constant" else None
    return net.add("Pad", x, before + after, fill, axes, shape=shape, mode=mode)


def join(net: Builder, parts: list[Value], axis: int) -> Value:
    size = apply(lambda *sizes: sum(sizes), *(part.shape[axis] for part in parts))
    return net.add("Concat", *parts, shape=replaced(parts[0].shape, axis, size), axis=axis)


def concat(net: Builder, x: Value) -> Value:
    axis = net.between(-x.rank, x.rank - 1)
    parts = [x]
    for _ in range(net.choose(0, 1, 1, 1, 2, 4)):
        shape = replaced(x.shape, axis, net.choose(x.shape[axis], net.size(32)))
        parts.append(net.shaped(x.dtype, shape) if net.chance(0.8) else net.weight(x.dtype, shape))
    net.random.shuffle(parts)
    y = join(net, parts, axis)
    if net.chance(0.25):
        start = net.choose(0, 1, parts[0].shape[axis])
        y = cut(net, y, (axis, start, start + net.choose(*parts).shape[axis], 1))
    return y


def split(net: Builder, x: Value) -> Value:
    axis = net.between(-x.rank, x.rank - 1)
    size = x.shape[axis]
    cuts = sorted(net.between(0, least(size)) for _ in range(net.between(1, 3)))
    lengths = [*(b - a for a, b in itertools.pairwise([0, *cuts])), size - cuts[-1]]
    count = net.choose(2, 3)
    step = (size + (count - 1)) // count
    is_even = least(size - step * (count - 1)) > 0 and net.chance(0.5)
    if is_even:
        lengths = [*[step] * (count - 1), size - step * (count - 1)]
    parts = [net.value(x.dtype, replaced(x.shape, axis, length)) for length in lengths]
    inputs = [x, None if is_even else net.sizes(lengths)]
    net.node("Split", inputs, parts, axis=axis, num_outputs=count if is_even else None)
    if net.chance(0.4):
        return join(net, net.some(parts, 2), axis)
    return net.choose(*parts)


def expand(net: Builder, x: Value) -> Value:
    target = [net.size(16) if size == 1 else net.choose(size, 1) for size in x.shape]
    if 1 not in x.shape or net.chance(0.3):
        target.insert(0, net.size(8))
    return net.add("Expand", x, net.sizes(target), shape=broadcast(x.shape, tuple(target)))


def tile(net: Builder, x: Value) -> Value:
    repeats = [net.choose(1, 1, 1, 2, 3, net.size(8)) for _ in x.shape]
    shape = [size * count for size, count in zip(x.shape, repeats, strict=True)]
    return net.add("Tile", x, net.sizes(repeats), shape=shape)


def triangle(net: Builder, x: Value) -> Value:
    require(x.rank >= 2)
    diagonal = net.scalar(net.between(-2, 2))
    return net.add("Trilu", x, diagonal, upper=net.between(0, 1))


def blocks(net: Builder, x: Value) -> Value:
    require(x.rank == 4)
    batch, channels, height, width = x.shape
    if channels // 4 * 4 == channels:
        shape = [batch, channels // 4, height * 2, width * 2]
        return net.add("DepthToSpace", x, shape=shape, blocksize=2, mode=net.choose("DCR", "CRD"))
    require(height // 2 * 2 == height and width // 2 * 2 == width)
    shape = [batch, channels * 4, height // 2, width // 2]
    return net.add("SpaceToDepth", x, shape=shape, blocksize=2)


MOVES: list[Callable[[Builder, Value], Value]] = [
    *[transpose, reshape, slice_] * 4,
    *[unit_axis, pad, concat, expand] * 3,
    *[split, blocks] * 2,
    *[flatten, tile, triangle],
]


def moves(net: Builder) -> None:
    x = net.pick(ranks=RANKS)
    few = net.random.sample(MOVES, 2)
    for _ in range(net.choose(1, 1, 1, 2, 2, 3, 4)):
        require(x.rank)
        x = net.choose(*few)(net, x)


def fill(net: Builder) -> None:
    x = net.pick(ranks=RANKS)
    value = net.data(x.dtype, [1])
    net.add("ConstantOfShape", net.sizes(x.shape), shape=x.shape, dtype=x.dtype, value=value)


def positions(net: Builder) -> None:
    """Adds each element's index along an axis to it."""
    x = net.pick("fiu", RANKS)
    axis, start, step = net.between(0, x.rank - 1), net.between(-2, 2), net.choose(1, 1, 2, -1)
    size = x.shape[axis]
    bounds = map(net.scalar, (start, size * step + start, step))
    indices = net.reshape(
        net.add("Range", *bounds, shape=[size]), [size, *[1] * (x.rank - axis - 1)]
    )
    net.add(net.choose("Add", "Max"), x, net.cast(indices, x.dtype))


def measure(net: Builder) -> None:
    x = net.pick()
    if net.chance(0.5):
        net.add("Size", x, shape=[], dtype=I64)
    else:
        net.add("Shape", x, shape=[x.rank], dtype=I64)


MOTIFS: dict[Motif, int] = {moves: 36, fill: 1, positions: 2, measure: 1}
