import numpy as np
from onnx import numpy_helper

from onnx_graph import Graph, floats, ints, parse

SIZES = [{"n": 3, "m": 4}, {"n": 2, "m": 9}]
END = np.iinfo(np.int64).max


def test_shapes(doppio):
    g = Graph()
    x = g.input("n", 6, "m")
    g.op("Reshape", x, ints(0, -1, 3))
    g.op("Reshape", x, ints(-1, 2))
    g.op("Flatten", x, axis=-1)
    g.op("Squeeze", g.op("Unsqueeze", x, ints(-1, 1)), ints(1))
    g.op("Transpose", x)
    g.op("Shape", x, start=-2)
    g.op("Size", x)
    g.op("Expand", x, ints(2, 1, 1, 1))
    g.op("Tile", x, ints(2, 1, 3))
    g.op("SpaceToDepth", g.input(1, 2, 4, 6), blocksize=2)
    for mode in ["DCR", "CRD"]:
        g.op("DepthToSpace", g.input("n", 8, 2, "m"), blocksize=2, mode=mode)
    g.check(doppio, *SIZES)


def test_shape_arithmetic(doppio):
    g = Graph()
    x = g.input("n", 6, "m")
    n, m = (g.op("Gather", g.op("Shape", x), np.int64(axis)) for axis in (0, -1))
    rows = g.op("Unsqueeze", g.op("Mul", n, np.int64(2)), ints(0))
    shape = g.op("Concat", rows, ints(-1), axis=0)
    g.op("Reshape", x, shape)
    shape = g.op("Where", g.op("Equal", shape, ints(-1)), ints(1), shape)
    g.op("Expand", floats(1, 2, 3), shape)
    g.op("ConstantOfShape", shape, value=numpy_helper.from_array(ints(7)))
    g.op("Range", m, np.int64(-1), np.int64(-2))
    g.op("Range", np.float32(1), np.float32(2), np.float32(0.3))
    g.op("Slice", x, ints(0), g.op("Unsqueeze", g.op("Div", m, np.int64(2)), ints(0)), ints(2))
    g.check(doppio, *SIZES)


def test_cutting_and_padding(doppio):
    g = Graph()
    x = g.input("n", 7, "m")
    g.op("Slice", x, ints(1, -3), ints(END, 100), ints(0, -1), ints(1, 2))
    g.op("Slice", x, ints(-1), ints(-END), ints(2), ints(-3))
    g.op("Slice", x, ints(-20), ints(-END), ints(2), ints(-1))
    g.op("Split", x, ints(2, 0, 5), axis=1, outputs=3)
    g.op("Split", x, axis=2, num_outputs=2, outputs=2)
    g.op("Concat", x, g.input("n", 2, "m"), axis=1)
    g.op("Pad", x, ints(0, 1, -1, 1, -2, 2), np.float32(5))
    for mode in ["reflect", "edge", "wrap"]:
        g.op("Pad", x, ints(2, 1, 0, 3), None, ints(1, -1), mode=mode)
    g.op("CenterCropPad", x, ints(4, 7), axes=[1, 2])
    g.op("Trilu", x)
    g.op("Trilu", x, np.int64(-1), upper=0)
    g.op("EyeLike", g.input("n", "m"), k=1)
    g.check(doppio, *SIZES)


def test_indexing(doppio):
    g = Graph()
    x = g.input("n", 4, 5)

    def indices(*shape):
        return g.input(*shape, dtype=np.int64, low=-4, high=4)

    g.op("Gather", x, indices("m", 2), axis=1)
    g.op("Gather", x, np.int64(-1))
    g.op("GatherElements", x, indices("n", "m", 3), axis=1)
    g.op("GatherND", x, indices("n", "m", 2), batch_dims=1)
    for reduction in ["add", "mul", "max", "min"]:
        g.op("ScatterElements", x, indices(2, 3, 6), g.input(2, 3, 6), axis=2, reduction=reduction)
    g.op("ScatterND", x, ints([1, 2], [0, -1]), g.input(2, 5))
    g.op("OneHot", indices("n", 2), np.int64(3), floats(-1, 2), axis=1)
    lengths = g.input("n", dtype=np.int64, low=1, high=5)
    g.op("ReverseSequence", x, lengths, batch_axis=0, time_axis=1)
    g.check(doppio, *SIZES)


def test_an_index_out_of_range_fails_the_call(doppio):
    g = Graph()
    x, indices = g.input(3), g.input(2, dtype=np.int64)
    g.op("Gather", x, indices)
    message = doppio.compile(g.model()).fails({x: floats(1, 2, 3), indices: ints(0, 3)})
    assert "(Gather)" in message
    assert "out of range" in message


def test_slices_between_the_extremes_of_int64(doppio):
    g, (low, high) = Graph(), (np.iinfo(np.int64).min, np.iinfo(np.int64).max)
    for x in g.input(5), g.input("n"):
        for start, end, step in [(high, low, -1), (high, 0, -2), (low, low, -1), (low, high, 1)]:
            g.op("Slice", x, ints(start), ints(end), ints(0), ints(step))
    g.check(doppio, {"n": 1}, {"n": 6})


def test_an_axis_is_padded_once(doppio):
    graph = "(float[2] x) => (y) { y = Pad (x, pads, , axes) }"
    model = parse(graph, pads=ints(1, 2, 3, 4), axes=ints(0, -1))
    assert "given twice" in doppio.refuses(model)


def test_a_concat_of_hundreds_of_inputs(doppio):
    graph = Graph()
    parts = [graph.input("n", 1), graph.input("n", 2), graph.input("n", 3)]
    graph.op("Concat", *(parts[i * i % 7 % 3] for i in range(300)), axis=1)
    graph.check(doppio, {"n": 2})
