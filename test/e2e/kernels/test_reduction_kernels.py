"""Reductions, running totals, windows, softmax and normalization, along all axes."""

import itertools

import numpy as np
import pytest

from guard_pages import fenced_compiler  # noqa: F401
from primitives import COMBINE, Net

ALL_AXES = [axes for count in (1, 2, 3) for axes in itertools.combinations(range(3), count)]
SHAPES = {
    "static": ([3, 10, 37], []),
    "dynamic": (["m", 3, "n"], [{"m": m, "n": n} for m, n in [(0, 3), (2, 0), (1, 1), (9, 43)]]),
}


@pytest.mark.parametrize(("shape", "sizes"), SHAPES.values(), ids=SHAPES)
def test_all_axes(doppio, shape, sizes):
    net = Net()
    for axes in ALL_AXES:
        x = net.input(*shape)
        net.reduce("sum", x, axes)
        net.map("sub", x, net.reduce("max", x, axes))
        net.normalize(net.input(*shape), axes)
        net.rms_normalize(net.input(*shape), axes)
    for axis in range(3):
        net.softmax(net.input(*shape), axis, log=axis == 1)
        net.cumulate("sum", net.input(*shape), axis)
    net.check(doppio, *sizes)


def test_element_types(doppio):
    net = Net()
    for dtype, combine in itertools.product(["int8", "uint64", "float16", "bool"], COMBINE):
        if dtype != "bool" or combine in ("max", "min"):
            x = net.input(2, "n", dtype=dtype)
            net.reduce(combine, x, [1])
            net.cumulate(combine, x, 0)
    net.check(doppio, {"n": 0}, {"n": 3}, {"n": 11})


def test_nan_and_infinity_propagate_from_every_position(doppio):
    net = Net()
    rows = [np.where(np.eye(19), special, 1) for special in (np.nan, np.inf, -np.inf)]
    x = net.given(np.concatenate(rows).astype(np.float32))
    for combine in COMBINE:
        net.reduce(combine, x, [0])
        net.reduce(combine, x, [1])
        net.cumulate(combine, x, 1)
        net.pool(combine, x, [2, 3], [1, 2], [1, 1])
    net.softmax(x, 1)
    net.softmax(x, 1, log=True)
    net.normalize(x, [1])
    net.check(doppio)


def test_large_values(doppio):
    net = Net()
    x = net.map("add", net.input(4, 64), 10000)
    net.softmax(x, 1)
    net.normalize(x, [1])
    # If the product were rounded for the maximum but not for the difference, e^x would overflow.
    for axis in [0, 1]:
        net.softmax(net.map("mul", net.map("add", net.input(4, 64), -3e20), 0.37), axis)
    net.check(doppio)


def test_long_sums_keep_their_digits(doppio):
    net = Net()
    image = net.given(net.random.uniform(100, 101, (512, 512, 8)).astype(np.float32))
    net.reduce("sum", image, [0, 1])
    net.reduce("sum", net.reshape(image, [512 * 512, 8]), [0])
    net.reduce("sum", net.given(np.full(4_000_000, 0.1, np.float32)), [0])
    net.check(doppio)


def test_an_empty_loop_reads_nothing(doppio):
    """What the loop would read lies far outside the empty input, so that reading it faults."""
    net = Net()
    x = net.input("n", 2**40)
    corner = net.slice(x, [0, 2**39], [1, 1], ["min(n, 1)", 1])
    net.reduce("sum", net.broadcast(corner, ["n", 1]), [0])
    net.check(doppio, {"n": 0})


def test_windows(doppio):
    net = Net()
    for combine, window, strides, dilations in [
        ("max", [3, 3, 1], [2, 2, 1], [1, 1, 1]),
        ("sum", [4, 4, 1], [1, 3, 1], [1, 1, 1]),
        ("min", [1, 2, 3], [1, 1, 2], [1, 2, 2]),
        ("sum", [1, 1, 5], [1, 1, 1], [1, 1, 1]),
    ]:
        x = net.pad(net.input(7, "n", 19), [1, 2, 0], [1, 1, 1], [9, "n + 4", 19], fill=-1)
        net.pool(combine, x, window, strides, dilations)
    net.check(doppio, {"n": 0}, {"n": 1}, {"n": 12})


def test_rows_shared_among_threads(doppio):
    net = Net()
    x = net.input("n", 1030)
    net.softmax(net.map("mul", net.normalize(x, [1]), net.weight(1030)), 1)
    net.reduce("sum", x, [0])
    net.check(doppio, {"n": 1}, {"n": 67}, threads=(1, 3))
