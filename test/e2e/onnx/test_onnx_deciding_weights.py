"""Weights that decide an index, a size or a branch, and then change."""

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from onnx_graph import assert_results, floats, parse

X = {"x": floats(10, 20, 30)}
GATE = """(float[3] x) => (float y) {
    best = ArgMax <keepdims = 0> (w)
    scaled = Mul (x, w)
    y = Gather (scaled, best)
}"""
SPAN = """(float[3] x) => (float y) <int64[1] zero = {0}> {
    end = Cast <to = 7> (w)
    part = Slice (x, zero, end)
    scaled = Mul (part, w)
    y = ReduceSum <keepdims = 0> (scaled)
}"""
BRANCH = """(float[3] x) => (float[3] y) <float zero = {0}> {
    positive = Greater (w, zero)
    y = If (positive) <then_branch = a () => (float[3] p) { p = Add (x, w) },
                       else_branch = b () => (float[3] q) { q = Mul (x, w) }>
}"""
RESIZE = "(float[3] x) => (float[?] y) { y = Resize (x, , w) }"


def given(doppio, w):
    save_file({"w": w}, doppio.folder / "given")
    return "--weights", doppio.folder / "given"


@pytest.mark.parametrize(
    ("graph", "stored", "new", "y"),
    [
        (GATE, [1, 0, 0], [0, 0, 2], 60),
        (SPAN, [1], [2], 60),
        (BRANCH, 1, -3, [-30, -60, -90]),
        (RESIZE, [1], [2], [10, 10, 20, 20, 30, 30]),
    ],
)
def test_given_weights_decide(doppio, graph, stored, new, y):
    model = parse(graph, w=np.array(stored, np.float32))
    library = doppio.compile(model, *given(doppio, np.array(new, np.float32)))
    assert_results(library.run(X), {"y": np.array(y, np.float32)})


def test_imported_ir_keeps_a_weight_that_has_decided(doppio):
    text = doppio.ir(parse(SPAN, w=floats(1)), "import", "--keep-weights")
    assert "'w' has decided a size" in doppio.refuses(text, *given(doppio, floats(2)))
    doppio.compile(text, *given(doppio, floats(1)))


def test_an_index_follows_a_trained_weight(doppio):
    flags = ["--loss", "y", "--optimizer", "sgd", "--lr", 0.05]
    library, state = doppio.compile(parse(GATE, w=floats(1, 0.9, 0)), *flags), doppio.folder / "s"
    library.run(X, flags=["--save", state])
    assert_results(load_file(state), {"w": floats(0.5, 0.9, 0)})
    results = library.run(X, flags=["--load", state, "--entry", "run"])
    assert_results(results, {"y": np.float32(18)})


@pytest.mark.parametrize(("graph", "stored"), [(SPAN, [1]), (BRANCH, 1)])
def test_a_weight_that_has_decided_is_not_trained(doppio, graph, stored):
    model = parse(graph, w=np.array(stored, np.float32))
    message = doppio.refuses(model, "--loss", "y", "--optimizer", "sgd", "--train", "w")
    assert "the weight 'w' decides a size, a branch or a setting" in message


def test_a_checkpoint_of_a_later_version_is_refused(doppio):
    path = doppio.folder / "later"
    save_file({"w": floats(1)}, path, {"doppio_checkpoint_version": "2"})
    assert "reads only version 1" in doppio.refuses(parse(SPAN, w=floats(1)), "--weights", path)
