"""RNN, GRU and LSTM."""

import numpy as np
import pytest

from onnx_graph import Graph, assert_results

GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}
FEATURES, HIDDEN = 3, 5


def add_layer(g, kind, x, lengths=None, direction="forward", given_state=False, **attributes):
    directions, width = 1 + (direction == "bidirectional"), GATES[kind] * HIDDEN
    inputs = [x, g.weight(directions, width, FEATURES), g.weight(directions, width, HIDDEN)]
    inputs += [g.weight(directions, 2 * width), lengths]
    states = 1 + (kind == "LSTM")
    if given_state:
        shape = ("n", directions) if attributes.get("layout") else (directions, "n")
        inputs += [g.input(*shape, HIDDEN) for _ in range(states)]
        inputs += [g.weight(directions, 3 * HIDDEN)] * (kind == "LSTM")
    attributes |= {"hidden_size": HIDDEN, "direction": direction}
    return g.op(kind, *inputs, outputs=1 + states, **attributes)


@pytest.mark.parametrize("kind", GATES)
def test_directions_lengths_and_states(doppio, kind):
    g = Graph()
    x, lengths = g.input("t", "n", FEATURES), g.input("n", dtype=np.int32, low=1, high=5)
    add_layer(g, kind, x)
    add_layer(g, kind, x, lengths, "reverse", clip=0.7)
    add_layer(g, kind, x, lengths, "bidirectional", given_state=True)
    g.check(doppio, {"t": 4, "n": 1}, {"t": 6, "n": 7})


def test_variants(doppio):
    g = Graph()
    x = g.input("t", "n", FEATURES)
    add_layer(g, "GRU", x, linear_before_reset=1)
    add_layer(g, "LSTM", x, input_forget=1)
    add_layer(g, "RNN", x, direction="bidirectional", activations=["Relu", "Softsign"])
    parameters = {"activation_alpha": [0.3, 0.8, 0.1], "activation_beta": [0.4, 1.2]}
    add_layer(g, "LSTM", x, activations=["HardSigmoid", "ScaledTanh", "LeakyRelu"], **parameters)
    g.check(doppio, {"t": 5, "n": 2})


def test_batch_first(doppio):
    results = []
    for layout in [0, 1]:
        g = Graph()
        x = g.input("t", "n", FEATURES)
        source = g.op("Transpose", x, perm=[1, 0, 2]) if layout else x
        names = add_layer(g, "LSTM", source, direction="bidirectional", layout=layout)
        outputs = doppio.compile(g.model()).run(g.feeds(t=4, n=3))
        results.append([np.moveaxis(outputs[name], 0, -2 if layout else 0) for name in names])
    assert_results(dict(enumerate(results[1])), dict(enumerate(results[0])))


def test_padding_reaches_no_gradient_and_lengths_are_checked(doppio):
    g = Graph()
    x, lengths = g.input("t", 2, FEATURES), g.input(2, dtype=np.int32)
    y, _ = add_layer(g, "GRU", x, lengths)
    library = doppio.compile(g.model(), "--loss", y)
    feeds = g.feeds(t=3) | {lengths: np.int32([3, 1])}
    clean = library.run(feeds)
    feeds[x][1:, 1] = np.nan
    assert_results(library.run(feeds), clean)
    assert "a length is out of range" in library.fails(feeds | {lengths: np.int32([4, 1])})
