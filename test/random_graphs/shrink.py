"""Makes a failing case smaller, for as long as it fails in the same way."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from random_graphs.case import Case, Mode
from random_graphs.graph import Graph, Node, Value
from random_graphs.oracle import Oracle, Unanswered


def _returning(case: Case, *outputs: Value) -> Case:
    return replace(case, graph=replace(case.graph, outputs=outputs))


def _simpler_settings(case: Case) -> Iterator[Case]:
    if len(case.feeds) > 1:
        yield from (replace(case, feeds={call: feed}) for call, feed in case.feeds.items())
    if case.mode != Mode.INFERENCE:
        yield replace(case, mode=Mode.INFERENCE, flags=())
    for flag in case.flags:
        yield replace(case, flags=tuple(other for other in case.flags if other != flag))
    if case.threads > 1:
        yield replace(case, threads=1)


def _earlier_outputs(case: Case) -> Iterator[Case]:
    outputs = case.graph.outputs
    for node in case.graph.nodes:
        yield from (_returning(case, y) for y in node.outputs if (y,) != outputs)
    if len(outputs) > 2:
        yield from (_returning(case, *(y for y in outputs if y != gone)) for gone in outputs)


def _later_inputs(case: Case) -> Iterator[Case]:
    """A node's results become inputs, with the values that they had."""
    graph = case.graph
    for node in reversed(graph.nodes):
        if set(node.outputs) & set(graph.outputs) or not all(y.has_shape for y in node.outputs):
            continue
        try:
            oracle = Oracle(_returning(case, *node.outputs))
            feeds = {call: feed | oracle.run(feed) for call, feed in case.feeds.items()}
        except Unanswered:
            continue
        nodes = tuple(other for other in graph.nodes if other is not node)
        cut = Graph((*graph.inputs, *node.outputs), nodes, graph.outputs)
        yield replace(case, graph=cut, feeds=feeds)


def _bypasses(graph: Graph) -> Iterator[Graph]:
    """A node hands on one of its operands, in bodies too. Sizes and indices stay as they are."""
    for index, node in enumerate(graph.nodes):
        result, *others = node.outputs
        simpler = [
            Node("Identity", (x,), (result,))
            for x in dict.fromkeys(filter(None, node.inputs))
            if replace(x, name=result.name) == result
            if node.operator != "Identity" and result.kind == "f" and not others
        ]
        for key, body in node.bodies.items():
            simpler += [
                replace(node, attributes=node.attributes | {key: g}) for g in _bypasses(body)
            ]
        for each in simpler:
            yield replace(graph, nodes=(*graph.nodes[:index], each, *graph.nodes[index + 1 :]))


def _fewer_nodes(case: Case) -> Iterator[Case]:
    return (replace(case, graph=graph) for graph in _bypasses(case.graph))


def shrink(case: Case, fails: Callable[[Case], bool]) -> Case:
    while True:
        before = case
        for ways in _simpler_settings, _earlier_outputs, _later_inputs, _fewer_nodes:
            while smaller := next(filter(fails, _smaller_than(case, ways(case))), None):
                case = smaller
        if case is before:
            return case


def _smaller_than(case: Case, candidates: Iterator[Case]) -> Iterator[Case]:
    def cost(each: Case) -> tuple[int, ...]:
        work = sum(node.operator != "Identity" for node in each.graph.walk())
        settings = len(each.feeds) + len(each.flags) + each.threads
        return work, len(each.graph.outputs), each.mode != Mode.INFERENCE, settings

    return (each for each in map(Case.pruned, candidates) if cost(each) < cost(case))
