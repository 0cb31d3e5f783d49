"""What the flags make of a forward model: its loss, its trained weights and its two entries."""

import numpy as np
import pytest
import safetensors.numpy

from onnx_graph import parse

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(6, 4)).astype("f4")
TARGETS = RANDOM.uniform(size=(6, 4)).astype("f4")
SGD = ["--loss-fn", "mse", "--optimizer", "sgd", "--lr", "0.1"]


def model(nodes, element="float", **weights):
    return parse(f"({element}[n,4] x) => ({element}[n,4] y) {{ {nodes} }}", 17, **weights)


def draw(*shape):
    return RANDOM.uniform(0.5, 1.5, shape).astype("f4")


def state_after(library, inputs, steps=1):
    path = library.path.with_suffix(".safetensors")
    library.run(inputs, steps, flags=["--save", path])
    return path, safetensors.numpy.load_file(path)


@pytest.mark.parametrize("last", ["Identity", "Softmax", "LogSoftmax"])
def test_cross_entropy(doppio, last):
    library = doppio.compile(model(f"y = {last}(x)"), "--loss-fn", "cross-entropy", "--wrt", "x")
    labels = np.array([0, 3, -100, 1, 1, 2])
    counts = labels >= 0
    p, chosen = np.exp(X) / np.exp(X).sum(1, keepdims=True), labels[:, None] == np.arange(4)
    results = library.run({"x": X, "labels": labels})
    np.testing.assert_allclose(results["loss"], -np.log(p[chosen]).mean(), 1e-5)
    np.testing.assert_allclose(results["x_grad"], counts[:, None] * (p - chosen) / 5, atol=1e-6)
    assert "labels" in library.fails({"x": X, "labels": labels + 1})


def test_cross_entropy_finds_a_softmax_behind_a_transpose(doppio):
    net = model("t = Transpose(x) p = Softmax<axis = 0>(t) y = Transpose(p)")
    library = doppio.compile(net, "--loss-fn", "cross-entropy", "--wrt", "x")
    assert library.run({"x": 50 * np.eye(4, dtype="f4"), "labels": np.arange(4)})["loss"] < 1e-6


@pytest.mark.parametrize(
    ("function", "activation", "given"),
    [
        ("cross-entropy", "Softmax", {"labels": np.array([0, 3])}),
        ("bce", "Sigmoid", {"targets": np.eye(2, 4, dtype="f4")}),
    ],
)
def test_a_loss_does_not_repeat_an_earlier_activation(doppio, function, activation, given):
    rows, flags = "i = Constant<value_ints = [2, 0]>() ", ["--loss-fn", function, "--wrt", "x"]
    nets = [f"p = {activation}(x) y = Gather(p, i)", "y = Gather(x, i)"]
    got, want = (doppio.compile(model(rows + net), *flags).run({"x": X} | given) for net in nets)
    np.testing.assert_allclose(got["loss"], want["loss"], 1e-6)
    np.testing.assert_allclose(got["x_grad"], want["x_grad"], 1e-6)
    clipped = model(f"c = Constant<value_float = 0.1>() p = {activation}(x) y = Clip(p, c)")
    assert "needs logits" in doppio.refuses(clipped, *flags)


def test_cross_entropy_counts_more_labels_than_a_half_can(doppio):
    net = model("y = Identity(x)", element="float16")
    library = doppio.compile(net, "--loss-fn", "cross-entropy", "--wrt", "x")
    inputs = {"x": np.zeros((70_000, 4), "f2"), "labels": np.zeros(70_000, int)}
    np.testing.assert_allclose(library.run(inputs)["loss"], np.log(4), 2e-3)


@pytest.mark.parametrize("last", ["Identity", "Sigmoid"])
def test_binary_cross_entropy(doppio, last):
    library = doppio.compile(model(f"y = {last}(x)"), "--loss-fn", "bce", "--wrt", "x")
    x = np.vstack([X[1:], [0, 200, -200, 1]])
    results = library.run({"x": x.astype("f4"), "targets": TARGETS})
    np.testing.assert_allclose(results["loss"], np.mean(np.logaddexp(0, x) - TARGETS * x), 1e-5)
    np.testing.assert_allclose(results["x_grad"], (1 / (1 + np.exp(-x)) - TARGETS) / 24, atol=1e-6)


def test_mean_squared_error(doppio):
    library = doppio.compile(model("y = Identity(x)"), "--loss-fn", "mse", "--wrt", "x")
    results = library.run({"x": X, "targets": TARGETS})
    np.testing.assert_allclose(results["loss"], np.mean((X - TARGETS) ** 2), 1e-5)
    np.testing.assert_allclose(results["x_grad"], (X - TARGETS) / 12, atol=1e-6)


LAYERS = {"body.w": draw(4, 4), "body.b": draw(4), "head.w": draw(4, 4), "scale": draw()}


def layers():
    nodes = 'a = Gemm(x, "body.w", "body.b") b = MatMul(a, "head.w") y = Mul(b, scale)'
    return model(nodes, **LAYERS)


def forward(w):
    return (X @ w["body.w"] + w["body.b"]) @ w["head.w"] * w["scale"]


@pytest.mark.parametrize(
    ("flags", "names"),
    [
        ("", "body.b body.w head.w"),
        ("--train *.w", "body.w head.w"),
        ("--freeze body", "head.w"),
        ("--train body --freeze *.b --train scale", "body.w scale"),
    ],
)
def test_globs_choose_the_weights(doppio, flags, names):
    library = doppio.compile(layers(), *SGD, *flags.split())
    path, state = state_after(library, {"x": X, "targets": TARGETS})
    changed = [name for name, w in LAYERS.items() if not np.array_equal(state.get(name, w), w)]
    assert sorted(changed) == names.split()
    # `run` has the new weights, and takes no targets.
    y = library.run({"x": X}, flags=["--entry", "run", "--load", path])["y"]
    np.testing.assert_allclose(y, forward(LAYERS | state), 1e-4)


@pytest.mark.parametrize(
    ("flags", "problem"),
    [("--train tail", "matches no"), ("--freeze tail", "matches no"), ("--freeze *", "no weight")],
)
def test_globs_that_choose_nothing(doppio, flags, problem):
    assert problem in doppio.refuses(layers(), *SGD, *flags.split())


def test_weights_come_from_a_file(doppio, tmp_path):
    path, new = tmp_path / "new.safetensors", {name: draw(*w.shape) for name, w in LAYERS.items()}
    safetensors.numpy.save_file(new, path)
    y = doppio.compile(layers(), "--weights", path).run({"x": X})["y"]
    np.testing.assert_allclose(y, forward(new), 1e-4)
    for name, misfit in [("tail.w", draw(4, 4)), ("body.b", draw(5))]:
        safetensors.numpy.save_file(new | {name: misfit}, path)
        assert name in doppio.refuses(layers(), "--weights", path)


def test_dropout_drops_only_in_train(doppio):
    weights = {"w": np.ones(4, "f4"), "ratio": np.array(0.25, "f4"), "on": np.array(True)}
    net = model("a = Mul(x, w) y = Dropout(a, ratio, on)", **weights)
    library = doppio.compile(
        net, "--loss-fn", "mse", "--optimizer", "sgd", "--lr", "0", "--wrt", "x"
    )
    inputs = {"x": np.ones((1000, 4), "f4"), "targets": np.zeros((1000, 4), "f4")}
    first = library.run(inputs)
    kept = first["y"] != 0
    assert abs(kept.mean() - 0.75) < 0.03 and np.allclose(first["y"][kept], 1 / 0.75)
    assert np.array_equal(first["x_grad"] != 0, kept)
    assert np.array_equal(library.run(inputs)["y"], first["y"])
    assert not np.array_equal(library.run(inputs, repeat=2)["y"], first["y"])
    assert not np.array_equal(library.run(inputs, flags=["--seed", 1])["y"], first["y"])
    assert np.all(library.run(inputs, flags=["--entry", "run"])["y"] == 1)


@pytest.mark.parametrize("training", [True, False])
def test_batch_norm_statistics(doppio, training):
    weights = {name: draw(4) for name in ["scale", "shift", "mean", "variance"]}
    node = (
        "y, m, v = BatchNormalization<training_mode = 1>" if training else "y = BatchNormalization"
    )
    library = doppio.compile(model(node + "(x, scale, shift, mean, variance)", **weights), *SGD)

    def normalized(w, mean, variance):
        return (X - mean) / np.sqrt(variance + 1e-5) * w["scale"] + w["shift"]

    inputs = {"x": X, "targets": TARGETS}
    stored, batch = (
        np.array([weights["mean"], weights["variance"]]),
        np.array([X.mean(0), X.var(0)]),
    )
    want = normalized(weights, *(batch if training else stored))
    np.testing.assert_allclose(library.run(inputs)["y"], want, atol=1e-5)

    path, state = state_after(library, inputs, steps=2)
    # As in PyTorch, the running variance is the unbiased one.
    unbiased = np.array([X.mean(0), X.var(0, ddof=1)])
    state, running = weights | state, 0.81 * stored + 0.19 * unbiased if training else stored
    np.testing.assert_allclose([state["mean"], state["variance"]], running, atol=1e-5)
    y = library.run({"x": X}, flags=["--entry", "run", "--load", path])["y"]
    np.testing.assert_allclose(y, normalized(state, *running), atol=1e-5)
