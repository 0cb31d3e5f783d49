"""Gradients of Caffe2 nets, operators in training mode, and saved training nets."""

import numpy as np
import pytest

from caffe2_nets import (
    Case,
    Net,
    assert_matches,
    check_cases,
    declare,
    declare_like,
    fill,
    floats,
    init_flags,
    ints,
    op,
)


def wrt(*names):
    return [word for name in names for word in ("--wrt", name)]


def test_which_value_of_a_blob_has_the_gradient(doppio, tmp_path):
    """The one on entry for `x`, the last for `h`; `spare` and `unused` have no effect."""
    net = Net(
        op("Sqr", "x", "x"),
        op("Mul", "x w", "h"),
        op("Sin", "h", "h"),
        op("Cos", "h", "spare"),
        op("Sqr", "h", "loss"),
    )
    x, w = floats(3), floats(3)
    flags = [*init_flags(tmp_path, fill("w", w), fill("unused", floats(2))), *declare("x:f32[3]")]
    flags += ["--output", "loss", "--loss", "loss", *wrt("x", "h", "spare", "unused")]
    got = doppio.compile(net.text(), *flags).run({"x": x})
    h = np.sin(x * x * w)
    assert_matches(got["h_grad"], 2 * h)
    assert_matches(got["x_grad"], 2 * h * np.cos(x * x * w) * w * 2 * x)
    assert_matches(got["spare_grad"], np.zeros(3))
    assert_matches(got["unused_grad"], np.zeros(2))


@pytest.mark.parametrize("flags", [["--loss", "absent"], ["--loss", "y", "--wrt", "absent"]])
def test_an_unknown_name(doppio, flags):
    net = Net(op("Sin", "x", "y")).text()
    assert "no blob 'absent'" in doppio.refuses(net, *declare("x:f32[3]"), *flags)


def test_statistics_are_not_trained(doppio, tmp_path):
    init = init_flags(tmp_path, *(fill(name, np.ones(2, "f4")) for name in "sbmv"))
    net = Net(op("SpatialBN", "x s b m v", "y", is_test=1)).text()
    library = doppio.compile(net, *init, *declare("x:f32[3,2,1,1]"), "--loss", "y")
    assert set(library.run({"x": floats(3, 2, 1, 1)})) == {"y", "s_grad", "b_grad"}


def test_only_training_drops_out_and_moves_statistics(doppio, tmp_path):
    init = init_flags(tmp_path, *(fill(name, np.ones(2, "f4")) for name in "sbmv"))
    net = Net(
        op("SpatialBN", "x s b m v", "h m v mean inverse", momentum=0.5),
        op("Dropout", "h", "y mask", ratio=0.25),
        op("SumElements", "y", "loss"),
        outputs="h y mask m",
    )
    x = floats(2000, 2, 1, 1) + 3
    flags = [*init, *declare_like({"x": x}), "--loss", "loss", "--optimizer", "sgd"]
    library = doppio.compile(net.text(), *flags)
    got = library.run({"x": x})
    assert got["mask"].mean() == pytest.approx(0.75, abs=0.03)
    assert_matches(got["y"], got["h"] * got["mask"] / 0.75)
    assert_matches(got["m"], (1 + x.mean((0, 2, 3))) / 2)
    got = library.run({"x": x}, repeat=2, flags=["--entry", "run"])
    assert_matches(got["y"], (x - 1) / np.sqrt(1 + 1e-5) + 1)
    assert_matches(got["m"], np.ones(2))


def test_random_fills_draw_on_each_call(doppio):
    net = Net(
        op("UniformFill", "x", "real", min=2.0, max=4.0),
        op("UniformIntFill", "x", "whole", min=-1, max=2),
        op("GaussianFill", "x", "normal", mean=1.0, std=2.0),
    )
    library, x = doppio.compile(net.text(), *declare("x:f32[n]")), {"x": floats(10_000)}
    got = library.run(x)
    assert [got["real"].min(), got["real"].max()] == pytest.approx([2, 4], abs=0.01)
    assert set(got["whole"]) == {-1, 0, 1, 2}
    assert [got["normal"].mean(), got["normal"].std()] == pytest.approx([1, 2], abs=0.1)
    assert not np.array_equal(got["real"], library.run(x, repeat=2)["real"])


def test_gradient_operators(doppio):
    x, w, dy, like = floats(2, 3), floats(4, 3), floats(2, 4), floats(2, 3)
    tied, one = np.float32([[[[1, 1, 0]]]]), np.ones((1, 1, 1, 2), "f4")
    check_cases(
        doppio,
        Case("FCGradient", [x, w, dy], (dy.T @ x, dy.sum(0), dy @ w)),
        Case("MulGradient", [like, x, w[0]], (like * w[0], (like * x).sum(0))),
        Case("DivGradient", [like, x, w[0], x], (like / w[0], -(like * x / w[0]).sum(0))),
        Case("TanhGradient", [x, like], like * (1 - x * x)),
        Case("MaxPoolGradient", [tied, one, one], [[[[1.0, 2, 0]]]], {"kernels": [1, 2]}),
        Case("SparseLengthsSumGradient", [x, ints(2, 1)], x[[0, 0, 1]]),
    )


@pytest.mark.parametrize(
    ("kind", "inputs", "results", "given", "arguments"),
    [
        ("LayerNorm", "x s b", "y m d", "g y m d x s", {"elementwise_affine": 1, "axis": 2}),
        ("GroupNorm", "x s b", "y m d", "g x s b m d", {"group": 2}),
        ("SpatialBN", "x s b s b", "y m2 v2 m d", "x s g m d", {}),
        ("PRelu", "x s", "y", "y g x s", {}),
        *((kind, "x", "y", "y g", {}) for kind in ("Elu", "Selu", "Softplus", "Softmax")),
    ],
)
def test_a_saved_gradient_is_the_derivative(doppio, kind, inputs, results, given, arguments):
    names = list(dict.fromkeys(inputs.split()))
    saved = " ".join(f"d{name}" for name in names)
    forward = op(kind, inputs, results, **arguments)
    net = Net(forward, op(kind + "Gradient", given, saved, **arguments))
    arrays = {name: floats(3, 4, 4) if name in "xg" else floats(4) for name in [*names, "g"]}
    flags = [*declare_like(arrays), "--grad-of", "y", *wrt(*names)]
    got = doppio.compile(net.text(), *flags).run(arrays | {"y_grad": arrays["g"]})
    for name in names:
        assert_matches(got[f"d{name}"], got[f"{name}_grad"], name)


def test_a_repeated_index_is_updated_again(doppio, tmp_path):
    w, sums, rows, ids = floats(4, 3), np.zeros((4, 3), "f4"), floats(3, 3), ints(2, 0, 2)
    init = init_flags(tmp_path, fill("w", w), fill("sums", sums), fill("n", np.int64([0])))
    net = Net(
        op("Iter", "n", "n"),
        op("LearningRate", "n", "lr", base_lr=-1.0, policy="exp", gamma=0.5),
        op("SparseAdagrad", "w sums ids rows lr", "w sums", epsilon=0.5),
        outputs="w",
    )
    library = doppio.compile(net.text(), *init, *declare("ids:i32[k]", "rows:f32[k,3]"))
    for rate in (-0.5, -0.25):
        for index, row in zip(ids, rows, strict=True):
            sums[index] += row * row
            w[index] += rate * row / (np.sqrt(sums[index]) + 0.5)
    assert_matches(library.run({"ids": ids, "rows": rows}, repeat=2)["w"], w)
    assert "out of range" in library.fails({"ids": ints(0, 4, 1), "rows": rows})


def test_row_wise_adagrad_has_no_decay(doppio, tmp_path):
    fills = fill("w", floats(2, 2)), fill("sums", np.float32([2, 2])), fill("lr", np.float32([-1]))
    update = op("RowWiseSparseAdagrad", "w sums ids rows lr", "w sums", decay=0.5)
    flags = *init_flags(tmp_path, *fills), *declare("ids:i32[1]", "rows:f32[1,2]")
    library = doppio.compile(Net(update, outputs="sums").text(), *flags)
    results = library.run({"ids": ints(1), "rows": np.float32([[3, 3]])})
    assert_matches(results["sums"], np.float32([2, 11]))


def test_learning_rate_policies(doppio):
    warm_up = {"constant_warmup_num_iter": 2, "linear_warmup_num_iter": 4}
    parts = {
        "sub_policy_0_policy": "fixed",
        "sub_policy_1_policy": "exp",
        "sub_policy_1_gamma": 0.5,
    }
    policies = [
        ("alter", {"active_period": 3, "inactive_period": 2}, [1, 0, 1]),
        ("gate", {"num_iter": 4, "multiplier_1": 0.2}, [0.2, 1, 1]),
        ("slope", {"num_iter_1": 3, "num_iter_2": 5, "multiplier_1": 1.0}, [1, 0.5, 0]),
        ("pieceWarmup", {"n1": 2, "n2": 7, "m1": 0.1, "m3": 0.9}, [0.1, 0.5, 0.9]),
        ("hill", {"num_iter": 4, "gamma": 1.0, "power": 1.0}, [0.25, 1, 0.25]),
        ("cyclical", {"stepsize": 2, "max_lr": 3.0, "decay": 0.5}, [2, 1, 1.5]),
        ("cosine", {"period": 2, "lr_shrink": 1.0}, [0.3, 0.5, 0.3]),
        ("constantThenLinearWarmup", warm_up, [0.1, 0.55, 1]),
        ("compositeCosine", warm_up | {"cosine_period": 2}, [0.1, 0.55, 0.3]),
        ("composite", parts | {"sub_policy_num_iters": [4, 1]}, [1, 1, 0.5**7]),
    ]
    cases = [
        Case("LearningRate", [np.int64([n])], float(want), {"base_lr": 1.0, "policy": name, **rest})
        for name, rest, factors in policies
        for n, want in zip([1, 4, 7], factors, strict=True)
    ]
    check_cases(doppio, *cases)
