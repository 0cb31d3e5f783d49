from onnx_graph import Graph, ints

SIZES = [{"n": 1, "h": 9, "w": 8}, {"n": 2, "h": 12, "w": 13}]


def test_convolution(doppio):
    g = Graph()
    x = g.input("n", 4, "h", "w")
    g.op("Conv", x, g.weight(5, 4, 3, 3), g.weight(5), pads=[1, 0, 2, 1])
    g.op("Conv", x, g.weight(6, 2, 3, 2), group=2, dilations=[2, 3], strides=[1, 2])
    g.op("Conv", x, g.weight(8, 1, 3, 3), group=4, auto_pad="VALID")
    g.op("Conv", x, g.weight(3, 4, 4, 1), strides=[2, 3], auto_pad="SAME_UPPER")
    g.op("Conv", x, g.weight(3, 4, 2, 3), strides=[1, 2], auto_pad="SAME_LOWER")
    g.op("Conv", g.input("n", 2, "w"), g.weight(3, 2, 3))
    g.op("Conv", g.input(1, 2, 4, 4, 4), g.weight(3, 2, 2, 3, 1), pads=[1] * 6)
    g.check(doppio, *SIZES)


def test_transposed_convolution(doppio):
    g = Graph()
    x, weights = g.input("n", 4, "h", "w"), g.weight(4, 3, 3, 3)
    g.op("ConvTranspose", x, weights, g.weight(3), strides=[2, 2], output_padding=[1, 0])
    g.op("ConvTranspose", x, weights, group=2, dilations=[2, 1], pads=[1, 0, 2, 1])
    for mode in ["SAME_UPPER", "SAME_LOWER"]:
        g.op("ConvTranspose", x, weights, strides=[2, 2], auto_pad=mode)
    g.op("ConvTranspose", g.input(1, 4, 3, 3), weights, strides=[3, 2], output_shape=[10, 6])
    g.check(doppio, *SIZES)


def test_pooling(doppio):
    g = Graph()
    x = g.input("n", 3, "h", "w")
    for window in [
        {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1, 1, 1, 1]},
        {"kernel_shape": [3, 2], "strides": [2, 3], "pads": [1, 0, 0, 1], "ceil_mode": 1},
        {"kernel_shape": [2, 2], "dilations": [2, 3]},
        {"kernel_shape": [2, 3], "strides": [2, 2], "auto_pad": "SAME_LOWER"},
    ]:
        g.op("MaxPool", x, **window)
        g.op("AveragePool", x, **window)
        g.op("AveragePool", x, count_include_pad=1, **window)
    g.op("LpPool", x, kernel_shape=[2, 2], p=3)
    for kind in ["GlobalAveragePool", "GlobalMaxPool", "GlobalLpPool"]:
        g.op(kind, x)
    g.check(doppio, *SIZES)


def test_positions_in_windows(doppio):
    g = Graph()
    x, window = g.input(2, 3, 6, 4), {"kernel_shape": [2, 2], "strides": [2, 2]}
    g.op("MaxUnpool", *g.op("MaxPool", x, outputs=2, **window), **window)
    g.op("MaxPool", x, outputs=2, kernel_shape=[3, 2], pads=[1, 1, 1, 0], storage_order=1)
    g.op("Col2Im", g.input(2, 12, 15), ints(5, 4), ints(3, 2), pads=[0, 1, 0, 1])
    g.check(doppio)
