"""Twenty steps of each optimizer, against PyTorch's rules written in NumPy."""

import numpy as np
import pytest
import safetensors.numpy
from onnx import TensorProto, helper, numpy_helper

STEPS, BATCH, ROWS, WIDTH = 20, 6, 40, 5
RANDOM = np.random.default_rng(0)
WEIGHTS = {
    "table": RANDOM.normal(size=(ROWS, WIDTH)).astype("f4"),
    "w": RANDOM.normal(size=(WIDTH, 3)).astype("f4"),
}
# Rows repeat within a batch, rest for some steps, and most are never read.
DATA = {
    "ids": RANDOM.integers(0, 9, STEPS * BATCH),
    "targets": RANDOM.normal(size=(STEPS * BATCH, 3)).astype("f4"),
}
CASES = [
    ("sgd", {}),
    ("sgd", {"lr": 0.1, "clip-norm": 0.3}),
    ("sgd", {"lr": 0.1, "weight-decay": 0.1}),
    ("momentum", {"lr": 0.05}),
    ("nesterov", {"lr": 0.05, "momentum": 0.8, "weight-decay": 0.01}),
    ("adam", {}),
    ("adam", {"lr": 0.02, "beta1": 0.8, "beta2": 0.9, "epsilon": 0.01, "weight-decay": 0.1}),
    ("adamw", {"lr": 0.02, "clip-norm": 0.3}),
    ("adagrad", {}),
    ("adagrad", {"weight-decay": 0.1}),
    ("rmsprop", {}),
    ("rmsprop", {"momentum": 0.5, "beta2": 0.9, "weight-decay": 0.1}),
]


def embedding_model():
    nodes = [
        helper.make_node("Gather", ["table", "ids"], ["rows"]),
        helper.make_node("MatMul", ["rows", "w"], ["y"]),
    ]
    graph = helper.make_graph(
        nodes,
        "embedding",
        [helper.make_tensor_value_info("ids", TensorProto.INT64, ["batch"])],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, ["batch", 3])],
        [numpy_helper.from_array(array, name) for name, array in WEIGHTS.items()],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)])


def gradients(weights, ids, targets):
    rows = weights["table"][ids]
    dy = 2 * (rows @ weights["w"] - targets) / targets.size
    table = np.zeros((ROWS, WIDTH))
    np.add.at(table, ids, dy @ weights["w"].T)
    return {"table": table, "w": rows.T @ dy}


def steps_of(kind, settings, w):
    """Is sent each gradient, and yields the weight."""
    rate = settings.get("lr", 1e-2 if kind in ["adagrad", "rmsprop"] else 1e-3)
    momentum = settings.get("momentum", 0.9 if kind in ["momentum", "nesterov"] else 0)
    decay = settings.get("weight-decay", 0.01 if kind == "adamw" else 0)
    beta1, beta2 = (
        settings.get("beta1", 0.9),
        settings.get("beta2", 0.99 if kind == "rmsprop" else 0.999),
    )
    epsilon = settings.get("epsilon", 1e-10 if kind == "adagrad" else 1e-8)
    mean = squares = velocity = 0
    for step in range(1, STEPS + 2):
        g = yield w
        w, g = (w * (1 - rate * decay), g) if kind == "adamw" else (w, g + decay * w)
        mean = beta1 * mean + (1 - beta1) * g
        squares = squares + g * g if kind == "adagrad" else beta2 * squares + (1 - beta2) * g * g
        if kind in ["adam", "adamw"]:
            g = mean / (1 - beta1**step) / (np.sqrt(squares / (1 - beta2**step)) + epsilon)
        elif kind in ["adagrad", "rmsprop"]:
            g = g / (np.sqrt(squares) + epsilon)
        velocity = momentum * velocity + g
        w = w - rate * (g + momentum * velocity if kind == "nesterov" else velocity)


def reference(kind, settings):
    runs = {name: steps_of(kind, settings, w.astype(float)) for name, w in WEIGHTS.items()}
    weights = {name: next(run) for name, run in runs.items()}
    for batch in zip(*(np.split(array, STEPS) for array in DATA.values()), strict=True):
        slopes = gradients(weights, *batch)
        norm = np.sqrt(sum(np.sum(g * g) for g in slopes.values()))
        scale = min(1, settings.get("clip-norm", np.inf) / (norm + 1e-6))
        weights = {name: run.send(scale * slopes[name]) for name, run in runs.items()}
    return weights


def trained(doppio, kind, settings):
    flags = [f"--{name}={value}" for name, value in settings.items()]
    library = doppio.compile(embedding_model(), "--loss-fn", "mse", "--optimizer", kind, *flags)
    data, state = doppio.folder / "data.npz", doppio.folder / "state"
    np.savez(data, **DATA)
    flags = ["--inputs", data, "--batch-size", BATCH, "--no-shuffle", "--save", state]
    doppio.call("doppio-run", library.path, *flags)
    return safetensors.numpy.load_file(state)


def deviation(got, want):
    """The worst among the weights, as a share of how far it moved."""
    return max(
        np.linalg.norm(got[n] - want[n]) / np.linalg.norm(want[n] - w) for n, w in WEIGHTS.items()
    )


@pytest.mark.parametrize(("kind", "settings"), CASES, ids=str)
def test_twenty_steps(doppio, kind, settings):
    assert deviation(trained(doppio, kind, settings), reference(kind, settings)) < 1e-3


@pytest.mark.parametrize(
    ("flags", "problem"),
    [
        ("sgd --beta1 0.5", "has no setting --beta1"),
        ("adam --beta2 1", "below 1"),
        ("adam --lr -1", "at least 0"),
        ("sgd --clip-norm 0", "must be positive"),
    ],
)
def test_settings_that_make_no_sense(doppio, flags, problem):
    flags = ["--loss-fn", "mse", "--optimizer", *flags.split()]
    assert problem in doppio.refuses(embedding_model(), *flags)
