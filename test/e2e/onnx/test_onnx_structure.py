"""Stored tensors, functions, branches, and the choice of inputs and outputs."""

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnx.parser import parse_model

from onnx_graph import Graph, assert_results, floats, ints

HEADER = '<ir_version: 10, opset_import: ["" : 21, "local" : 1]>'
FUNCTION = '<domain: "local", opset_import: ["" : 21, "local" : 1]>'


def test_typed_fields_and_sparse_tensors(doppio):
    g, wanted = Graph(), {}
    for dtype in map(
        np.dtype, ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"]
    ):
        array = ints(-3, 0, 100).astype(dtype)
        code = helper.np_dtype_to_tensor_dtype(dtype)
        g.initializers.append(helper.make_tensor(dtype.name, code, [3], array))
        wanted[g.op("Identity", dtype.name)] = array

    def sparse(indices):
        values = numpy_helper.from_array(floats(5, 6), "sparse")
        return helper.make_sparse_tensor(values, numpy_helper.from_array(indices), [2, 2])

    dense = floats([0, 5], [6, 0])
    wanted[g.op("Constant", sparse_value=sparse(ints([0, 1], [1, 0])))] = dense
    wanted[g.op("Identity", "sparse")] = dense
    wanted[g.op("Constant", value_ints=[1, 2])] = ints(1, 2)
    wanted[g.op("Constant", value_float=0.5)] = np.float32(0.5)
    model = g.model()
    model.graph.sparse_initializer.append(sparse(ints(1, 2)))
    assert_results(doppio.compile(model).run({}), wanted)


def test_external_data_in_a_download_cache(doppio, tmp_path):
    g = Graph()
    # The three bytes leave the floats behind them unaligned.
    g.op("Identity", np.arange(3, dtype=np.uint8))
    x, weights = g.input(2, 100), g.weight(100, 50)
    y = g.op("MatMul", x, weights)
    blobs, snapshot = tmp_path / "blobs", tmp_path / "snapshot"
    blobs.mkdir()
    snapshot.mkdir()
    external = {"save_as_external_data": True, "location": "data", "size_threshold": 0}
    onnx.save(g.model(), snapshot / "model.onnx", **external)
    for name in ["model.onnx", "data"]:
        (snapshot / name).symlink_to((snapshot / name).rename(blobs / f"blob-{name}"))
    feeds = g.feeds()
    assert_results(doppio.compile(snapshot / "model.onnx").run(feeds), {y: feeds[x] @ weights})


def test_functions(doppio):
    model = parse_model(f"""{HEADER}
        main (float[3] x) => (float[3] given, float[3] preset, float[3] clipped) {{
            given = local.Twice <slope = 0.5> (x)
            preset = local.Twice (x)
            limit = Constant <value_float = 1.0> ()
            clipped = local.Leaky (x, limit)
        }}
        {FUNCTION} Twice <slope: float = 0.25> (x) => (y) {{
            once = local.Leaky <alpha: float = @slope> (x)
            y = local.Leaky <alpha: float = @slope> (once)
        }}
        {FUNCTION} Leaky <alpha> (x, high) => (y) {{
            once = LeakyRelu <alpha: float = @alpha> (x)
            y = Clip (once, , high)
        }}""")
    wanted = {"given": floats(-4, 0, 2), "preset": floats(-1, 0, 2), "clipped": floats(-0.16, 0, 1)}
    assert_results(doppio.compile(model).run({"x": floats(-16, 0, 2)}), wanted)


def test_only_the_branch_taken_is_imported(doppio):
    model = parse_model(f"""{HEADER}
        main (float[n, 1] x) => (float[n] y) <int64[1] one = {{1}}> {{
            last = Shape <start = 1> (x)
            thin = Equal (last, one)
            doubled = Add (x, x)
            y = If (thin) <
                then_branch = taken () => (float[n] a) {{ a = Squeeze (doubled, one) }},
                else_branch = other () => (float[n] b) {{ b = NoSuchOperator (x) }}>
        }}""")
    assert_results(doppio.compile(model).run({"x": floats([1], [2])}), {"y": floats(2, 4)})


def test_choosing_inputs_and_outputs(doppio):
    model = parse_model(f"""{HEADER}
        main (float[2] x, float[2] w) => (float[2] y) <float[2] w = {{10, 20}}> {{
            inner = Mul (x, w)
            y = NoSuchOperator (inner)
        }}""")
    feeds = {"x": floats(1, 2), "w": floats(3, 4)}
    for flags, inner in [([], floats(10, 40)), (["--input", "w:f32[2]"], floats(3, 8))]:
        library = doppio.compile(model, "--output", "inner", *flags)
        assert_results(library.run(feeds), {"inner": inner})
