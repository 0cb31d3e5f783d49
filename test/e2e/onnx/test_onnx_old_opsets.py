import numpy as np

from onnx_graph import Graph, assert_results, floats, ints


def test_settings_as_attributes(doppio):
    g = Graph(opset=9)
    x = g.input("n", 4, 3, 5)
    g.op("Clip", x, min=-0.5)
    g.op("Slice", x, starts=[1], ends=[-1], axes=[3])
    g.op("Pad", x, pads=[0, 0, 1, 0, 0, 0, 0, 2], value=3.0)
    g.op("Squeeze", g.op("Unsqueeze", x, axes=[0, 2]), axes=[2])
    g.op("Split", x, axis=1, split=[1, 3], outputs=2)
    g.op("ReduceSum", x, axes=[1, 2])
    g.op("Softmax", x)
    g.op("LogSoftmax", x, axis=2)
    g.op("Upsample", x, floats(1, 1, 2, 1.5))
    g.op("Upsample", x, floats(1, 1, 2, 2), mode="linear")
    g.check(doppio, {"n": 2})


def test_first_opset(doppio):
    g = Graph(opset=1)
    name, w = g.input(2, 3, 4, 3), g.weight(3)
    feeds = g.feeds()
    x, channels = feeds[name], w[:, None, None]
    wanted = {
        g.op("Add", name, w, broadcast=1, axis=1, consumed_inputs=[0, 0]): x + channels,
        g.op("Mul", name, w, broadcast=1): x * w,
        g.op("PRelu", name, w): np.where(x > 0, x, x * channels),
        g.op("Reshape", name, shape=[0, -1]): x.reshape(2, -1),
        g.op("Concat", name, name): np.concatenate([x, x], 1),
        g.op("Cast", name, to="DOUBLE"): x.astype(np.float64),
        g.op("Tile", name, ints(2), ints(0)): np.concatenate([x, x]),
        g.op("Upsample", name, height_scale=2.0, width_scale=1.0): x.repeat(2, 2),
    }
    assert_results(doppio.compile(g.model()).run(feeds), wanted)
