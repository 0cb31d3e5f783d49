"""Branches, loops and recurrent layers. Their bodies are random too, and read values outside."""

from collections.abc import Sequence

import numpy as np

from random_graphs.builder import Builder, Motif, require
from random_graphs.graph import BOOL, I32, I64, Graph, Node, Value
from random_graphs.motifs.movement import RANKS, cut, join
from random_graphs.motifs.products import afford, multiply
from random_graphs.motifs.reductions import reduce
from random_graphs.sizes import (
    CALLS,
    Size,
    apply,
    is_fixed,
    least,
    most,
    product,
    replaced,
    size_of,
    values_of,
)


def _total(net: Builder, x: Value) -> Value:
    x = net.cast(x, net.floats[0])
    return net.add("Sin", reduce(net, "Sum", net.add("Tanh", x), range(x.rank), keeps=False))


def _like(net: Builder, wanted: Value) -> Value:
    """A value of the same type, which mostly depends on the latest work."""
    same = [x for x in net.pool if (x.dtype, x.shape) == (wanted.dtype, wanted.shape)]
    y = same[-1] if net.chance(0.7) else net.choose(*same)
    if y != net.pool[-1] and wanted.kind != "b" and net.chance(0.6):
        y = net.add("Add", y, net.cast(_total(net, net.pool[-1]), wanted.dtype))
    return y


def _close(net: Builder, nodes: list[Node], inputs: Sequence[Value], *outputs: Value) -> Graph:
    """A body's outputs must be distinct, and its own."""
    own = {value for node in nodes for value in node.outputs}
    results: list[Value] = []
    for y in outputs:
        results.append(y if y in own and y not in results else _copy(net, y))
    return Graph(tuple(inputs), tuple(nodes), tuple(results))


def _copy(net: Builder, x: Value) -> Value:
    y = net.value(x.dtype, x.shape, x.has_shape)
    net.node("Identity", [x], [y])
    return y


def _condition(net: Builder) -> Value:
    if net.symbols and net.chance(0.25):
        size = net.scalar(net.choose(*net.symbols))
        return net.add("Greater", size, net.between(0, 4), dtype=BOOL)
    if net.chance(0.4):
        return net.add("Less", _total(net, net.pick()), 0.25, dtype=BOOL)
    return net.weight(BOOL, ()) if net.chance(0.3) else net.input(BOOL, ())


def branch(net: Builder) -> None:
    wanted = [net.pick() for _ in range(net.choose(1, 1, 2))]
    require(set(wanted) <= set(net.pool))
    condition = _condition(net)
    sides = []
    for _ in range(2):
        with net.body(wanted[0]) as nodes:
            net.grow(net.between(0, 2))
            sides.append(_close(net, nodes, [], *(_like(net, x) for x in wanted)))
    results = [net.value(x.dtype, x.shape) for x in wanted]
    net.node("If", [condition], results, then_branch=sides[0], else_branch=sides[1])


def uneven_branch(net: Builder) -> None:
    """The sides give different sizes."""
    x = net.pick(ranks=RANKS)
    axis, taken = net.between(0, x.rank - 1), [net.between(0, 1) for _ in range(CALLS)]
    with net.body() as nodes:
        yes = _close(net, nodes, [], join(net, [x, x], axis))
    with net.body() as nodes:
        no = _close(net, nodes, [], cut(net, x, (axis, 0, net.between(1, 3), 1)))
    sizes = (side.outputs[0].shape[axis] for side in (no, yes))
    size = apply(lambda side, *each: each[side], size_of(taken), *sizes)
    condition, shape = net.given(BOOL, (), taken.__getitem__), replaced(x.shape, axis, size)
    net.add("If", condition, shape=shape, dtype=x.dtype, then_branch=yes, else_branch=no)


def _step(net: Builder, states: Sequence[Value], rows: Sequence[Value], turns: Size) -> list[Value]:
    """The next states. They are squashed, or a few turns would overflow."""
    for row in rows:
        state = net.choose(*states)
        if row.kind == "f" and row.dtype == state.dtype and row.rank and state.rank:
            weights = net.weight(row.dtype, (row.shape[-1], state.shape[-1]), row.shape[-1])
            term = multiply(net, row, weights)
            if term.shape == state.shape[-term.rank :]:
                net.add("Add", state, term)
    state = net.choose(*states)
    if state.kind == "f" and state.rank and net.chance(0.5):
        width = state.shape[-1]
        term = multiply(net, state, net.weight(state.dtype, (width, width), 4 * width))
        net.add("Add", _like(net, state), term)
    net.grow(net.between(0, 3 if most(turns) < 20 else 1))
    following = [_like(net, state) for state in states]
    return [
        net.add("Tanh", y) if y.kind == "f" and y not in states and net.chance(0.9) else y
        for y in following
    ]


def _turns(net: Builder) -> Size:
    is_long = net.depth == 0 and net.chance(0.3)
    turns = net.size(300) if is_long else net.choose(0, 1, 2, 3, 4, 5, 7, *net.symbols)
    require(most(turns) <= (600 if net.depth == 0 else 9))
    return turns


def _sequence(net: Builder, turns: Size, state: Value) -> Value:
    row = (*state.shape[:-1], net.choose(net.fixed_size(32), *state.shape[-1:]))
    return net.shaped(state.dtype, (turns, *row))


def loop(net: Builder) -> None:
    initial = [net.pick(ranks=(0, 1, 2, 2, 3)) for _ in range(net.choose(1, 1, 2, 3))]
    limit = turns = _turns(net)
    afford(net, turns, 20, *initial[0].shape)
    sequences = [_sequence(net, turns, initial[0])] if least(turns) and net.chance(0.6) else []
    turn, going = net.value(I64, ()), net.value(BOOL, ())
    states = [net.value(x.dtype, x.shape) for x in initial]
    ending = net.choose("count", "count", "count", "turn", "data")
    with net.body(turn, *states) as nodes:
        rows = []
        for x in sequences:
            index = net.add("Sub", net.scalar(-1), turn) if net.chance(0.3) else turn
            rows.append(net.add("Gather", x, index, shape=x.shape[1:]))
        following = _step(net, states, rows, turns)
        # ONNX Runtime takes the sizes of no pieces from the body's declaration.
        pieces = [
            x
            for x in net.some([net.pool[-1], *states, *following, *rows], 0)[:2]
            if least(turns) or is_fixed(x.shape)
        ]
        goes_on = going
        if ending == "turn":
            last = net.between(0, 3)
            goes_on, turns = net.add("Less", turn, last, dtype=BOOL), apply(min, turns, last + 1)
        elif ending == "data":
            goes_on = net.add("Less", _total(net, following[0]), 0.75, dtype=BOOL)
        body = _close(net, nodes, [turn, going, *states], goes_on, *following, *pieces)
    results = [net.value(x.dtype, x.shape) for x in initial]
    results += [net.value(x.dtype, (turns, *x.shape), ending != "data") for x in pieces]
    starts = np.array(True) if ending != "count" or net.chance(0.5) else None
    net.node("Loop", [net.scalar(limit), starts, *initial], results, body=body)


def growing_loop(net: Builder) -> None:
    """The state gains a piece in each turn."""
    x, turns = net.pick("f", (1, 2, 3)), _turns(net)
    require(most(turns) < 20)
    axis = net.between(0, x.rank - 1)
    turn, going = net.value(I64, ()), net.value(BOOL, ())
    state, longer = (net.value(x.dtype, x.shape, has_shape=False) for _ in range(2))
    with net.body() as nodes:
        total = net.add("ReduceSum", state, [axis], shape=replaced(x.shape, axis, 1))
        piece = net.add("Sin", net.add("Add", total, net.partner(total, may_grow=False)))
        net.node("Concat", net.some([state, piece], 2), [longer], axis=axis)
        body = _close(net, nodes, [turn, going, state], going, longer)
    shape = replaced(x.shape, axis, x.shape[axis] + turns)
    net.add("Loop", net.scalar(turns), None, x, shape=shape, dtype=x.dtype, body=body)


def scan(net: Builder) -> None:
    initial = [net.pick("fi", (1, 2, 2, 3)) for _ in range(net.choose(1, 1, 2))]
    turns = _turns(net)
    require(least(turns) > 0)
    afford(net, turns, 20, *initial[0].shape)
    sequences = [_sequence(net, turns, x) for x in initial[: net.between(1, 2)]]
    states = [net.value(x.dtype, x.shape) for x in initial]
    rows = [net.value(x.dtype, x.shape[1:]) for x in sequences]
    axes = [net.choose(0, 0, 1) for _ in sequences]
    sequences = [
        net.transpose(x, [1, 0, *range(2, x.rank)]) if axis else x
        for x, axis in zip(sequences, axes, strict=True)
    ]
    with net.body(*states, *rows) as nodes:
        following = _step(net, states, rows, turns)
        pieces = net.some([net.pool[-1], *states, *following, *rows])[:2]
        body = _close(net, nodes, [*states, *rows], *following, *pieces)
    places = [net.choose(0, net.between(0, x.rank)) for x in pieces]
    results = [net.value(x.dtype, x.shape) for x in initial]
    results += [
        net.value(x.dtype, (*x.shape[:axis], turns, *x.shape[axis:]))
        for x, axis in zip(pieces, places, strict=True)
    ]
    net.node(
        "Scan",
        [*initial, *sequences],
        results,
        body=body,
        num_scan_inputs=len(rows),
        scan_input_axes=axes,
        scan_output_axes=places,
        scan_input_directions=[net.choose(0, 0, 1) for _ in rows],
        scan_output_directions=[net.choose(0, 0, 1) for _ in pieces],
    )


def recurrent_layer(net: Builder) -> None:
    x = net.pick("f", (3,))
    steps, batch, width = x.shape
    require(isinstance(width, int) and least(product(x.shape)) > 0 and most(steps) <= 600)
    operator, gates = net.choose(("LSTM", 4), ("LSTM", 4), ("GRU", 3), ("GRU", 3), ("RNN", 1))
    direction = net.choose("forward", "forward", "reverse", "bidirectional")
    sides, hidden = 1 + (direction == "bidirectional"), net.fixed_size(64)
    afford(net, steps, batch, sides * gates * hidden, width + hidden)

    def optional(*shape: Size) -> Value | None:
        return net.weight(x.dtype, shape) if net.chance(0.5) else None

    def draw_lengths(call: int) -> object:
        return net.arrays.integers(1, values_of(steps)[call] + 1, values_of(batch)[call])

    inputs = [
        x,
        net.weight(x.dtype, (sides, gates * hidden, width), width),
        net.weight(x.dtype, (sides, gates * hidden, hidden), 4 * hidden),
        optional(sides, 2 * gates * hidden),
        net.given(I32, (batch,), draw_lengths) if net.chance(0.3) else None,
        optional(sides, batch, hidden),
    ]
    if operator == "LSTM":
        inputs += [optional(sides, batch, hidden), optional(sides, 3 * hidden)]
    last = [net.value(x.dtype, (sides, batch, hidden)) for _ in range(1 + (operator == "LSTM"))]
    results = [net.value(x.dtype, (steps, sides, batch, hidden)), *last[: net.between(0, 2)]]
    resets = net.between(0, 1) if operator == "GRU" else None
    net.node(
        operator,
        inputs,
        results,
        hidden_size=hidden,
        direction=direction,
        linear_before_reset=resets,
    )


MOTIFS: dict[Motif, int] = {
    branch: 3,
    uneven_branch: 1,
    loop: 5,
    growing_loop: 1,
    scan: 3,
    recurrent_layer: 3,
}
