"""The IR that the importer writes."""

from onnx_graph import parse


def imported(doppio, graph, *flags):
    return doppio.ir(parse(graph), "import", *flags)


def signature(text):
    return next(line for line in text.splitlines() if "func.func" in line)


def test_names_share_a_symbol_and_expressions_do_not(doppio):
    graph = '(float[n, ?] x, float[n, "n + 1"] y) => (float z) { z = Concat <axis = 1> (x, y) }'
    line = signature(imported(doppio, graph))
    assert '<"n", "x_1">' in line
    assert '<"n", "y_1">' in line
    assert '<"n", "x_1 + y_1">' in line


def test_fixing_a_name_fixes_it_for_all_inputs(doppio):
    graph = "(float[n, 3] x, float[n] y) => (float z) { z = Neg (y) }"
    assert "tensor<5xf32>" in signature(imported(doppio, graph, "--input", "x:f32[5,3]"))


def test_shape_arithmetic_leaves_no_operations(doppio):
    graph = """(float[n, 6, m] x) => (float y) <int64[1] two = {2}, int64[1] rest = {-1}> {
        first = Shape <end = 1> (x)
        rows = Mul (first, two)
        shape = Concat <axis = 0> (rows, rest)
        y = Reshape (x, shape)
    }"""
    text = imported(doppio, graph)
    assert '<"2*n", "3*m">' in signature(text)
    for operation in ["net.mul", "net.concat", "net.sizes ", "net.require"]:
        assert operation not in text


def test_float_initializers_are_weights(doppio):
    graph = (
        "(float[2] x) => (float y) <float[2] w = {1, 2}, float[1] idle = {3}> { y = Mul (x, w) }"
    )
    text = imported(doppio, graph)
    assert 'net.weight "w"' in text
    assert "idle" not in text


def test_nearest_resize_by_whole_factors_needs_no_gather(doppio):
    graph = "(float[n, 3, h, w] x) => (float y) <float[4] s = {1, 1, 2, 3}> { y = Resize (x, , s) }"
    assert "net.gather" not in imported(doppio, graph)
