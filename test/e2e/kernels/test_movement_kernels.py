"""Movements alone and in combination, where their index maps compose inside one kernel."""

import itertools

import numpy as np
import pytest

from guard_pages import fenced_compiler  # noqa: F401
from primitives import Net, size

SIZES = [{"n": n} for n in [0, 1, 5, 8, 19]]


def transposed(net, x):
    return net.transpose(x, [1, 0])


def refolded(net, x):
    return net.reshape(x, x.shape[::-1])


def reversed_by_twos(net, x):
    rows, columns = x.shape
    return net.slice(
        x, [0, size("{} - 1", columns)], [1, -2], [rows, size("({} + 1) // 2", columns)]
    )


def padded(net, x):
    return net.pad(x, [1, 2], [1, 1], [size("{} + 3", s) for s in x.shape], fill=7)


def spread_and_cropped(net, x):
    return net.pad(x, [0, -1], [1, 3], [x.shape[0], size("2 * {}", x.shape[1])])


def doubled(net, x):
    return net.concat([x, net.map("neg", x)], 1)


MOVES = [transposed, refolded, reversed_by_twos, padded, spread_and_cropped, doubled]


@pytest.mark.parametrize("columns", [21, "n"])
def test_all_pairs(doppio, columns):
    net = Net()
    for first, second in itertools.product(MOVES, repeat=2):
        second(net, net.map("abs", first(net, net.input(6, columns))))
    net.check(doppio, *(SIZES if columns == "n" else []))


@pytest.mark.parametrize("columns", [21, "n"])
def test_pads_of_views(doppio, columns):
    """Vectors that lie wholly inside a pad are loaded without a mask."""
    net = Net()
    views = [transposed, refolded, reversed_by_twos]
    for view, (start, step) in itertools.product(views, [(9, 1), (-3, 1), (1, 2)]):
        x = view(net, net.input(3, columns))
        shape = [size("{} + 1", x.shape[0]), size("{} * {} + 11", step, x.shape[1])]
        wide = net.pad(x, [1, start], [1, step], shape, fill=7)
        # Read backwards, or by the pad's own step.
        last = size("{} - 1", shape[1])
        net.slice(wide, [0, last], [1, -step], [shape[0], size("{} // {} + 1", last, step)])
    net.check(doppio, *(SIZES if columns == "n" else []))


def test_transposes(doppio):
    net = Net()
    for dtype, order in itertools.product(["float32", "bool"], itertools.permutations(range(3))):
        net.transpose(net.input(9, "n", 17, dtype=dtype), order)
    net.check(doppio, *SIZES)


def test_gather_clamps_its_indices(doppio):
    net = Net()
    for axis, indices in itertools.product([0, 1], [[], [3], [2, "n"]]):
        rows = net.gather(padded(net, net.input(3, 10)), net.input(*indices, dtype="int64"), axis)
        net.map("neg", rows)
    net.gather(net.input(5), net.given(np.array([-(2**63), 2**63 - 1, 2**32])), 0)
    net.check(doppio, *SIZES)


def test_scatter_drops_indices_out_of_range(doppio):
    net = Net()
    indices = net.input("n", dtype="int64")
    for combine in ["sum", "product", "max", "min", "replace"]:
        net.scatter(combine, net.input(5, 11), indices, net.input("n", 11), 0)
        net.scatter(combine, net.input(3, 5), indices, net.input(3, "n"), 1)
    net.check(doppio, *SIZES)


def test_empty_operands(doppio):
    net = Net()
    empty = net.input(2, 0)
    net.concat([empty, net.input(2, "n"), empty], 1)
    padded(net, empty)
    net.gather(net.input("n", 4), net.iota("n"), 0)
    net.check(doppio, *SIZES)


def test_transposes_in_blocks(doppio):
    net = Net()
    for shape, order in [
        ([4, 8], [1, 0]), ([8, 4], [1, 0]), ([67, 45], [1, 0]), ([19, 17, 3, 3], [2, 3, 1, 0]),
        ([3, 3, 17, 19], [3, 2, 0, 1]), (["n", 5, "m"], [2, 1, 0]),
        ([2, "n", 3, "m"], [0, 3, 1, 2]),
    ]:  # fmt: skip
        net.transpose(net.input(*shape), order)
    for dtype in ["bool", "int8", "float16", "float64", "int64"]:
        net.transpose(net.input(33, 9, dtype=dtype), [1, 0])
    for places in (2, 3, 4):
        net.transpose(net.input(2, places, 19), [0, 2, 1])
        net.pad(net.transpose(net.input(places, "m"), [1, 0]), [1, 0], [1, 1], ["m + 3", places])
    flipped = net.slice(net.input(16, 9, 3, 3), [0, 0, 2, 2], [1, 1, -1, -1], [16, 9, 3, 3])
    net.transpose(flipped, [2, 3, 1, 0])
    net.pad(net.transpose(net.input(21, 13), [1, 0]), [2, 1], [1, 1], [16, 24], fill=3)
    sizes = [(0, 9), (1, 1), (7, 4), (8, 3), (8, 4), (70, 65)]
    net.check(doppio, *({"n": n, "m": m} for n, m in sizes), threads=(3,))
