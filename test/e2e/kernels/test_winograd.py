"""Convolutions in mapped tiles, for each kind of tile that the cost model can choose."""

import numpy as np
import pytest
from onnx import TensorProto, helper

from guard_pages import fenced_compiler  # noqa: F401
from primitives import Net, size

# The image, the filter's window, the strides, and the zeros before and behind each axis.
LAYERS = [
    ([13, 14], [3, 3], [1, 1], 1, 1),
    ([17, 12], [3, 3], [1, 1], 0, 0),
    ([2, 2], [3, 3], [1, 1], 1, 1),
    ([1, 3], [3, 3], [1, 1], 1, 1),
    ([9, 10], [5, 5], [1, 1], 2, 2),
    ([11, 9], [2, 4], [1, 1], 0, 3),
    ([31, 32], [3, 3], [2, 2], 1, 1),
    ([25, 22], [7, 5], [2, 3], 3, 2),
    ([8, 21], [1, 3], [1, 1], 0, 0),
    ([50], [3], [1], 1, 1),
]


def layer(net, batch, image, window, strides, before, behind, channels=72, filters=83):
    x = net.input(batch, *image, channels)
    padded = [batch, *(size("{} + {}", each, before + behind) for each in image), channels]
    x = net.pad(x, [0, *[before] * len(image), 0], [1] * len(padded), padded)
    return net.conv(x, net.weight(*window, channels, filters), strides)


def test_each_geometry(doppio):
    net = Net()
    for geometry in LAYERS:
        net.map("relu", net.map("add", layer(net, 6, *geometry), net.weight(83)))
    # With wider vectors, the plain sums of one layer are cheaper.
    layout = doppio.ir(net.text(), "layout", "--triple=x86_64-linux-gnu", "--cpu=x86-64-v3")
    assert layout.count("net.from_tiles") == len(LAYERS)
    net.check(doppio, threads=(1, 3), relative_to_largest=True)


def test_run_time_sizes(doppio):
    net = Net()
    layer(net, "b", ["h", "w"], [3, 3], [1, 1], 1, 1)
    assert "net.from_tiles" in doppio.ir(net.text(), "layout")
    sizes = [(0, 4, 4), (1, 0, 3), (2, 1, 1), (1, 4, 8), (3, 7, 18)]
    each = (dict(zip("bhw", one, strict=True)) for one in sizes)
    net.check(doppio, *each, relative_to_largest=True)


def test_long_strided_windows_get_tiles_that_fit_a_kernel(doppio):
    net = Net()
    for taps, stride in [(6, 3), (7, 3), (11, 4)]:
        layer(net, "b", [100, 100], [taps] * 2, [stride] * 2, 0, 0, 128, 128)
    assert "llvm.func" in doppio.ir(net.text(), "llvm")


def test_the_flag_gives_plain_sums(doppio):
    net = Net()
    layer(net, 2, *LAYERS[0])
    assert "tiles" not in doppio.ir(net.text(), "layout", "--no-winograd")


@pytest.mark.parametrize("geometry", LAYERS[:7], ids=str)
def test_gradients_match_those_of_plain_sums(doppio, geometry):
    image, window, strides, before, behind = geometry
    random = np.random.default_rng(0)
    inputs = {"x": (24, 72, *image), "w": (83, 72, *window)}
    graph = helper.make_graph(
        [
            helper.make_node(
                "Conv", ["x", "w"], ["h"], strides=strides, pads=[before] * 2 + [behind] * 2
            ),
            helper.make_node("Mul", ["h", "h"], ["y"]),
        ],
        "layer",
        [helper.make_tensor_value_info(n, TensorProto.FLOAT, s) for n, s in inputs.items()],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, None)],
    )
    model, flags = helper.make_model(graph), ["--loss", "y", "--wrt", "x", "--wrt", "w"]
    assert doppio.ir(model, "layout", *flags).count("net.from_tiles") >= (
        3 if strides[0] == 1 else 1
    )
    arrays = {name: random.standard_normal(shape, np.float32) for name, shape in inputs.items()}
    got = doppio.compile(model, *flags).run(arrays, threads=3)
    for name, want in doppio.compile(model, *flags, "--no-winograd").run(arrays).items():
        np.testing.assert_allclose(got[name], want, rtol=0, atol=2e-5 * abs(want).max())
