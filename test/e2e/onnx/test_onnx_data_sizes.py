"""Sizes that the inputs' values decide."""

import numpy as np

from onnx_graph import compare, floats, ints, normal, parse


def test_reshape(doppio):
    model = parse("(float[n, 6] x, int64[3] s) => (float[?, ?, ?] y) { y = Reshape (x, s) }")
    x = normal(4, 6)
    shapes = [(2, 3, 4), (0, -1, 2), (-1, 0, 1)]
    library = compare(doppio, model, *({"x": x, "s": ints(*shape)} for shape in shapes))
    for shape in [(-1, -1, 24), (-2, -3, 4), (5, -1, 1), (2**40, 1, 1), (2**30, 2**30, 16)]:
        assert "(Reshape)" in library.fails({"x": x, "s": ints(*shape)})


def test_known_entries_stay_known(doppio):
    model = parse("""(float[n] x, int64[1] k) => (float[?, ?, 7] y) <int64[2] rest = {-1, 7}> {
        s = Concat <axis = 0> (k, rest)
        y = Reshape (x, s)
    }""")
    assert "tensor<?x?x7xf32" in doppio.ir(model, "import")
    compare(doppio, model, {"x": normal(42), "k": ints(2)})


def test_slice_and_pad(doppio):
    model = parse("""(float[n] x, int64[1] a, int64[1] b, int64[2] p)
        => (float[?] on, float[?] back, float[?] padded)
        <int64[1] axis = {0}, int64[1] step = {-2}> {
        on = Slice (x, a, b)
        back = Slice (x, b, a, axis, step)
        padded = Pad (x, p)
    }""")
    cases = [(1, 4, (1, 2)), (-3, 2**63 - 1, (-1, 3)), (-(2**63), -9, (2, -2)), (5, 2, (0, 0))]
    feeds = [{"x": normal(7), "a": ints(a), "b": ints(b), "p": ints(*p)} for a, b, p in cases]
    library = compare(doppio, model, *feeds)
    assert "(Pad)" in library.fails(feeds[0] | {"p": ints(-5, -5)})


def test_new_shapes(doppio):
    model = parse("""(float[1, 1] x, int64[2] s) => (float[?, ?] a, float[?, ?] b, float[?, ?] c) {
        a = Expand (x, s)
        b = ConstantOfShape (s)
        c = Tile (x, s)
    }""")
    x = normal(1, 1)
    library = compare(doppio, model, {"x": x, "s": ints(2, 3)}, {"x": x, "s": ints(0, 1)})
    assert "negative or too large" in library.fails({"x": x, "s": ints(-1, 2)})
    assert "too large" in library.fails({"x": x, "s": ints(2**30, 2**30)})


def test_range(doppio):
    model = parse("""(int64 a, int64 b, int64 c, float s) => (int64[?] y, float[?] z)
        <float zero = {0}, float two = {2}> {
        y = Range (a, b, c)
        z = Range (zero, two, s)
    }""")
    cases = [(1, 8, 3, 0.3), (5, -1, -2, 1), (3, 1, 4, -1)]
    feeds = [{"a": a, "b": b, "c": c, "s": np.float32(s)} for a, b, c, s in cases]
    assert "the step is zero" in compare(doppio, model, *feeds).fails(feeds[0] | {"c": 0})


def test_selection(doppio):
    model = parse("""(float[n, 4] x, int64[1] k, bool[3] keep)
        => (float[?, ?] top, int64[?, ?] at, int64[2, ?] where, float[?, ?] some) {
        top, at = TopK <largest = 0> (x, k)
        where = NonZero (x)
        some = Compress <axis = 1> (x, keep)
    }""")
    some = {"x": floats([3, 0, 0, -1], [2, 2, 0, 5]), "k": ints(3), "keep": [True, False, True]}
    none = {"x": np.zeros((1, 4), np.float32), "k": ints(1), "keep": [False] * 3}
    assert "k must be" in compare(doppio, model, some, none).fails(some | {"k": ints(5)})
