"""Matmul and convolution around the edges of tiles, panels, blocks and threads."""

import itertools

import pytest

from guard_pages import fenced_compiler  # noqa: F401
from primitives import Net

CPUS = ["native", "x86-64"]


def layers(net):
    """Products with epilogues that stay in registers, and that do not."""
    for rows, depth, columns in [(1, 5, 1), (1, 64, 70), (5, 3, 8), (13, 7, 17), (301, 12, 33)]:
        y = net.matmul(net.input(rows, depth), net.weight(depth, columns))
        net.map("tanh" if rows == 13 else "relu", net.map("add", y, net.weight(columns)))
    net.softmax(net.matmul(net.input(31, 700), net.input(700, 130)), 1)


@pytest.mark.parametrize("cpu", CPUS)
def test_matmul_at_fixed_sizes(doppio, cpu):
    net = Net()
    layers(net)
    net.check(doppio, flags=["--cpu", cpu], threads=(1, 3))


@pytest.mark.parametrize("cpu", ["x86-64-v2", "x86-64-v4"])
def test_compiles_for_other_cpus(doppio, cpu):
    net = Net()
    layers(net)
    assembly = doppio.call(
        "doppio", "compile", doppio.path_of(net.text()), "--cpu", cpu, "--emit", "asm", "-o", "-"
    ).stdout
    assert ("%zmm" in assembly) == (cpu == "x86-64-v4")
    assert "%ymm" not in assembly or cpu == "x86-64-v4"


def test_matmul_at_run_time_sizes(doppio):
    net = Net()
    a, b = net.input("m", "k"), net.input("k", "n")
    net.map("add", net.matmul(a, b), net.input("n"))
    net.matmul(net.input(2, "m", "k"), net.transpose(net.input(2, "n", "k"), [0, 2, 1]))
    net.matmul(net.transpose(b, [1, 0]), net.input("k", 24))
    sizes = [(0, 2, 2), (2, 0, 2), (2, 2, 0), (1, 1, 1), (300, 9, 50)]
    sizes += [(m, m + 1, 2 * m + 3) for m in range(2, 10)]
    net.check(doppio, *(dict(zip("mkn", each, strict=True)) for each in sizes), threads=(3,))


def test_matmul_element_types(doppio):
    net = Net()
    for dtype in ["int8", "int32", "int64", "float16", "float64"]:
        net.matmul(net.input(7, 5, dtype=dtype), net.weight(5, 19, dtype=dtype))
    net.check(doppio)


def test_matmul_reads_views_in_place(doppio):
    net = Net()
    x, w = net.input(9, 9), net.weight(9, 9)
    net.matmul(net.slice(x, [8, 8], [-2, -1], [5, 9]), w)
    net.matmul(net.broadcast(net.input(7, 1), [7, 9]), w)
    flipped = net.transpose(x, [1, 0])
    net.map("add", net.matmul(flipped, w), flipped)
    net.check(doppio)


def test_a_narrow_transposed_operand_is_the_packed_one(doppio):
    net = Net()
    for depth, rows, columns in [(500, 3, 70), ("n", 1, 9), (300, 17, 140)]:
        narrow = net.transpose(net.input(depth, rows), [1, 0])
        net.matmul(narrow, net.map("neg", net.input(depth, columns)))
    net.check(doppio, {"n": 0}, {"n": 700})


# The input's spatial sizes, the filter's shape, strides, dilations and groups.
CONVOLUTIONS = [
    (["n + 4"], [3, 5, 17], [1], [2], 1),
    ([9, "n + 4"], [3, 3, 3, 16], [2, 2], [1, 1], 1),
    ([7, 7], [1, 1, 20, 33], [2, 1], [1, 1], 1),
    ([6, "n + 4"], [2, 4, 3, 18], [3, 2], [1, 1], 2),
    ([6, "n + 4"], [3, 3, 1, 19], [1, 2], [2, 1], 19),
    ([6, 7], [5, 5, 1, 12], [1, 1], [1, 1], 4),
    ([30, "n + 4"], [3, 3, 4, 32], [1, 1], [1, 1], 8),
    ([4, 3, 5], [2, 3, 2, 2, 9], [2, 1, 3], [1, 1, 2], 1),
]


@pytest.mark.parametrize("transposed", [False, True], ids=["conv", "conv_transpose"])
def test_convolutions(doppio, transposed):
    net = Net()
    net.input("n")
    for sizes, filter_shape, strides, dilations, groups in CONVOLUTIONS:
        channels = filter_shape[-1] if transposed else filter_shape[-2] * groups
        x = net.input("b", *("n" if isinstance(s, str) else s for s in sizes), channels)
        x = net.pad(x, [0] * len(x.shape), [1] * len(x.shape), ["b", *sizes, channels], fill=1)
        net.conv(x, net.weight(*filter_shape), strides, dilations, groups, transposed)
    sizes = [{"b": b, "n": n} for b, n in [(0, 1), (1, 1), (3, 30)]]
    net.check(doppio, *sizes, threads=(3,))


def test_each_decomposition_of_conv_transpose(doppio):
    net = Net()
    for taps, stride in itertools.product([1, 2, 3, 4], [2, 3]):
        net.conv(net.input(1, 5, 4), net.weight(taps, 3, 4), [stride], [1], 2, transposed=True)
    net.check(doppio)


def test_channels_first_layers_with_batch_norm(doppio):
    net = Net()

    def layer(x, filters):
        y = net.conv(net.transpose(x, [0, 2, 1]), net.weight(1, x.shape[1], filters))
        y = net.transpose(y, [0, 2, 1])
        for name in ["add", "mul", "add"]:
            y = net.map(name, y, net.weight(filters, 1))
        return net.map("relu", y)

    x = layer(net.input("n", 3, 11), 12)
    both = net.concat([net.keep(x), net.map("add", x, layer(x, 12))], 1)
    shuffled = net.transpose(net.reshape(both, ["n", 2, 12, 11]), [0, 2, 1, 3])
    y = layer(net.reshape(shuffled, ["n", 24, 11]), 5)
    net.reshape(net.pool("max", y, [1, 1, 3], [1, 1, 2], [1, 1, 1]), ["n", 25])
    net.gather(y, net.input(2, 2, dtype="int64"), 1)
    net.softmax(x, 1)
    net.check(doppio, {"n": 1}, {"n": 3})


def test_long_sums_in_slabs(doppio):
    """The left operand is copied by rows, by columns, or not at all."""
    net = Net()
    for rows, depth, columns in [(103, 4100, 300), (192, 4096, 97)]:
        y = net.matmul(net.input(rows, depth), net.input(depth, columns))
        net.map("relu", net.map("add", y, net.weight(columns)))
    for rows, depth, columns in [(1, 9, 100), (199, 64, 530), (96, 515, 96), (13, 1000, 20)]:
        net.matmul(net.transpose(net.input(depth, rows), [1, 0]), net.input(depth, columns))
    a, b = net.input(2, 300, 7, dtype="float16"), net.input(2, 300, 99, dtype="float16")
    net.matmul(net.transpose(a, [0, 2, 1]), b)
    net.check(doppio, threads=(1, 3))


def test_slabs_at_run_time_sizes(doppio):
    net = Net()
    net.matmul(net.input("m", 4100), net.weight(4100, 100))
    net.matmul(net.transpose(net.input("k", "m"), [1, 0]), net.input("k", 270))
    net.matmul(net.transpose(net.input("k", 9), [1, 0]), net.input("k", "m"))
    sizes = [(0, 3), (1, 0), (2, 1), (29, 256), (97, 257), (200, 700)]
    net.check(doppio, *({"m": m, "k": k} for m, k in sizes), threads=(1, 3))


def test_depthwise_tiles(doppio):
    net = Net()
    for width, taps, stride, dilation, margin in [
        (1, 3, 1, 1, 1), (7, 3, 1, 1, 1), (33, 3, 1, 1, 1), (40, 3, 2, 1, 1), (25, 5, 1, 2, 4),
        (17, 7, 1, 1, 3), (30, 2, 3, 1, 0), (9, 3, 1, 1, 20),
    ]:  # fmt: skip
        x = net.input(2, "h", width, 19)
        shape = [2, f"h + {2 * margin + 8}", width + 2 * margin, 19]
        x = net.pad(x, [0, margin, margin, 0], [1] * 4, shape)
        y = net.conv(x, net.weight(taps, taps, 1, 19), [stride] * 2, [dilation] * 2, 19)
        net.map("relu", net.map("add", y, net.weight(19)))
    net.map("tanh", net.conv(net.input(3, 41, 27), net.weight(4, 1, 27), [2], [1], 27))
    net.check(doppio, {"h": 0}, {"h": 1}, {"h": 9}, threads=(3,))


def test_few_rows_read_their_weights_in_streams(doppio):
    net = Net()
    net.matmul(net.input(1, 1027), net.weight(1027, 150))
    net.map("tanh", net.matmul(net.input("m", 515), net.weight(515, 150)))
    net.check(doppio, *({"m": m} for m in (1, 2, 5, 7, 100, 150)), threads=(1, 3))
