"""Some element equals the maximum, wherever the compiler would like to compute it twice."""

import numpy as np
import pytest

from onnx_graph import compare, floats, ints, normal, parse


@pytest.mark.parametrize(("name", "dtype"), [("float", np.float32), ("float16", np.float16)])
def test_in_the_gradient_of_a_loop(doppio, name, dtype):
    model = parse(f"""({name}[t, 40] x, {name}[40] w, {name}[40] b, {name}[1] h0)
        => ({name}[1] total, {name}[t, 40] all) {{
        total, all = Scan (h0, x) <num_scan_inputs = 1,
            body = step ({name}[1] h, {name}[40] row) => ({name}[1] next, {name}[40] scaled) {{
            scaled = Mul (row, w)
            y = Add (scaled, b)
            top = ReduceMax (y)
            next = Add (h, top)
        }}>
    }}""")
    values = normal(52, 40).astype(dtype)
    feeds = {"x": values[2:], "w": values[0], "b": values[1], "h0": np.zeros(1, dtype)}
    results = doppio.compile(model, "--loss", "total", "--wrt", "b").run(feeds)
    assert results["b_grad"].sum() == pytest.approx(50, abs=0.1)


def test_in_two_kernels(doppio):
    model = parse(
        """(float[64, 40] x, float[40] w, float[40] b) => (bool[64, 40] wins, float[64, 40] z) {
        scaled = Mul (x, w)
        y = Add (scaled, b)
        top = ReduceMax (y, axes)
        wins = Equal (y, top)
        z = Where (wins, scaled, x)
    }""",
        axes=ints(0),
    )
    values = normal(66, 40)
    results = doppio.compile(model).run({"x": values[2:], "w": values[0], "b": values[1]})
    assert results["wins"].any(axis=0).all()


def test_while_compiling_and_at_run_time(doppio):
    # `y` is much larger than the constants that it comes from, and its maximum is not.
    model = parse(
        """(float[300, 300] x) => (float[300, 300] z) <float zero = {0}> {
        table = Mul (column, row)
        y = Tanh (table)
        top = ReduceMax (y, axes)
        wins = Equal (y, top)
        z = Where (wins, x, zero)
    }""",
        column=normal(300, 1),
        row=normal(300) / 4,
        axes=ints(1),
    )
    results = doppio.compile(model).run({"x": np.ones((300, 300), np.float32)})
    assert results["z"].any(axis=1).all()


def test_the_sum_of_a_mean_need_not_fit_its_integers(doppio):
    model = parse("(int32[3000] x) => (int32[1] y) { y = ReduceMean (x) }")
    compare(doppio, model, {"x": np.full(3000, 1_000_000, np.int32)})


def test_a_large_odd_exponent_keeps_the_sign(doppio):
    model = parse("(float[2] x, int64[2] e) => (float[2] y) { y = Pow (x, e) }")
    compare(doppio, model, {"x": floats(-1, -1), "e": ints(2**24 + 1, 2**24 + 2)})


def test_the_norm_of_halves_need_not_fit_a_half(doppio):
    library = doppio.compile(parse("(float16[2] x) => (y) { y = LpNormalization (x) }"))
    np.testing.assert_allclose(library.run({"x": np.float16([6e4, 6e4])})["y"], 0.5**0.5, 1e-3)


def test_a_range_may_span_more_than_an_integer(doppio):
    library = doppio.compile(parse("(int64 a, int64 b, int64 c) => (y) { y = Range (a, b, c) }"))
    for bounds in (-(2**62) - 5, 2**62 + 3, 2**62), (2**63 - 1, -(2**63), -(2**63)), (3, 3, 1):
        given = dict(zip("abc", ints(*bounds), strict=True))
        assert library.run(given)["y"].tolist() == list(range(*bounds))
