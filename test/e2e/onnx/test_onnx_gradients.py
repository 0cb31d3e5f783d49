"""Gradients, training mode and random numbers."""

import numpy as np
import pytest

from onnx_graph import assert_results, floats, normal, parse


def test_gradients_of_inputs_weights_and_inner_values(doppio):
    model = parse("""(float[2] x) => (float[2] y) <float[2] w = {2, 3}, float[1] idle = {1}> {
        twin = Identity (w)
        inner = Mul (x, w)
        aside = Neg (x)
        y = Mul (inner, twin)
    }""")
    wanted = {"x": (4, 9), "w": (2, 30), "twin": (2, 30), "inner": (2, 3), "aside": (0, 0)}
    wanted["idle"] = (0,)
    library = doppio.compile(model, "--loss=y", *(f"--wrt={name}" for name in wanted))
    results = library.run({"x": floats(1, 10)})
    assert_results(results, {f"{name}_grad": floats(*want) for name, want in wanted.items()})
    assert "inner" not in results
    assert "no value named 'v'" in doppio.refuses(model, "--loss=y", "--wrt=v")
    assert "no value named 'z'" in doppio.refuses(model, "--loss=z")


@pytest.mark.parametrize(
    ("node", "x", "slopes"),
    [
        ("HardSwish", (-3, 0, 3), (0, 0.5, 1)),
        ("HardSigmoid <alpha = 0.25>", (-2, 0, 2), (0, 0.25, 0)),
        ("Elu", (-1000, 0, 1000), (0, 1, 1)),
        ("Softplus", (-1000, 0, 1000), (0, 0.5, 1)),
        ("ReduceL2", (0, 0, 0), (0, 0, 0)),
    ],
)
def test_kinks_and_extremes(doppio, node, x, slopes):
    model = parse(f"(float[3] x) => (float[?] y) {{ y = {node} (x) }}")
    results = doppio.compile(model, "--loss=y", "--wrt=x").run({"x": floats(*x)})
    assert_results(results, {"x_grad": floats(*slopes)})


def test_a_zero_remainder_has_the_sign_of_the_divisor(doppio):
    model = parse("(float[2] x, float[2] d) => (float[2] y) { y = Mod (x, d) }")
    library = doppio.compile(model, "--loss=y", "--wrt=x")
    results = library.run({"x": floats(4, -4), "d": floats(-2, 2)})
    assert list(np.signbit(results["y"])) == [True, False]
    assert list(results["x_grad"]) == [1, 1]


def test_argmax_has_no_derivative(doppio):
    model = parse("(float[3] x) => (float[1] y) { [best] i = ArgMax (x) y = Cast <to = 1> (i) }")
    assert "node 'best' (ArgMax)" in doppio.refuses(model, "--loss=y", "--wrt=x")


def test_the_gradient_operator_nests_and_takes_any_point(doppio):
    model = parse("""(float[2] x, float[2] w, float[2] p) => (float[2] dx, float[2] ddx) {
        square = Mul (x, x)
        y = Mul (square, w)
        dx = ai.onnx.preview.training.Gradient <xs = ["x"], zs = ["w"], y = "y"> (p, w)
        slope = ai.onnx.preview.training.Gradient <xs = ["x"], zs = ["w"], y = "y"> (x, w)
        ddx = ai.onnx.preview.training.Gradient <xs = ["x"], zs = ["w"], y = "slope"> (x, w)
    }""")
    feeds = {"x": floats(1, 2), "w": floats(3, 4), "p": floats(5, 6)}
    assert_results(doppio.compile(model).run(feeds), {"dx": floats(30, 48), "ddx": floats(6, 8)})


def test_dropout_scales_what_it_keeps(doppio):
    model = parse("""(float[n] x, float ratio, bool training) => (float[n] y, bool[n] mask) {
        y, mask = Dropout (x, ratio, training)
    }""")
    library, x = doppio.compile(model, "--loss=y", "--wrt=x"), normal(10000)
    for ratio, training, kept in [(0.75, True, 0.25), (0.75, False, 1), (1, True, 0)]:
        results = library.run({"x": x, "ratio": np.float32(ratio), "training": training})
        assert results["mask"].mean() == pytest.approx(kept, abs=0.02)
        gain = (results["mask"] / (kept or 1)).astype(np.float32)
        assert_results(results, {"y": x * gain, "x_grad": gain})


def test_distributions(doppio):
    model = parse("""(float[n] p, float[1, 2] s) => (float u, float g, float b, int32 m) {
        u = RandomUniformLike <low = 1.0, high = 4.0> (p)
        g = RandomNormal <shape = [20000], mean = 1.0, scale = 2.0> ()
        b = Bernoulli (p)
        m = Multinomial <sample_size = 20000> (s)
    }""")
    feeds = {"p": np.full(20000, 0.2, np.float32), "s": np.log(floats([1, 4]))}
    results = doppio.compile(model).run(feeds)
    moments = {"u": (2.5, 0.866), "g": (1, 2), "b": (0.2, 0.4), "m": (0.8, 0.4)}
    for name, wanted in moments.items():
        assert (results[name].mean(), results[name].std()) == pytest.approx(wanted, rel=0.05)
