"""A seed's net, with its inputs and the way in which it is compiled."""

import enum
import platform
import random
from dataclasses import dataclass, replace

import onnx

from random_graphs.builder import Builder
from random_graphs.graph import BF16, F16, F32, F64, Arrays, Graph, Node, Type, Value, to_model
from random_graphs.motifs import FAMILIES


class Mode(enum.Enum):
    INFERENCE = "inference"
    GRADIENT = "gradient"
    # In f64, and with no input on a kink.
    DIFFERENCES = "differences"
    CUDA = "cuda"


SHARES = {Mode.INFERENCE: 11, Mode.GRADIENT: 3, Mode.DIFFERENCES: 3, Mode.CUDA: 3}
FLOATS = [[F32]] * 14 + [[F32, F16, BF16, F64]] * 2 + [[F16, F32], [BF16, F32], [F64, F32]]


@dataclass(frozen=True)
class Case:
    seed: int
    mode: Mode
    graph: Graph
    constants: Arrays
    # The inputs of each call, by its number.
    feeds: dict[int, Arrays]
    flags: tuple[str, ...]
    threads: int

    def model(self) -> onnx.ModelProto:
        return to_model(self.graph, self.constants)

    @property
    def objectives(self) -> list[Value]:
        return [y for y in self.graph.outputs if y.kind == "f" and y.has_shape]

    @property
    def variables(self) -> list[Value]:
        return [x for x in self.graph.inputs if x.kind == "f"]

    @property
    def has_gradients(self) -> bool:
        is_wanted = self.mode in (Mode.GRADIENT, Mode.DIFFERENCES) or (
            self.mode == Mode.CUDA and self.seed % 4 == 0
        )
        return is_wanted and bool(self.objectives and self.variables)

    def all_flags(self) -> list[str]:
        flags = [*self.flags, *["--target=cuda"] * (self.mode == Mode.CUDA)]
        if self.has_gradients:
            flags += [f"--grad-of={y.name}" for y in self.objectives]
            flags += [f"--wrt={x.name}" for x in self.variables]
        return flags

    def pruned(self) -> "Case":
        """Without what no output depends on."""
        graph = _prune(self.graph)
        read = {x.name for node in graph.nodes for x in node.reads()}
        graph = replace(graph, inputs=tuple(x for x in graph.inputs if x.name in read))
        constants = {name: x for name, x in self.constants.items() if name in read}
        feeds = {
            call: {x.name: feed[x.name] for x in graph.inputs} for call, feed in self.feeds.items()
        }
        return replace(self, graph=graph, constants=constants, feeds=feeds)


def _prune(graph: Graph) -> Graph:
    wanted = set(graph.outputs)
    nodes: list[Node] = []
    for node in reversed(graph.nodes):
        if wanted.intersection(node.outputs):
            bodies = {key: _prune(body) for key, body in node.bodies.items()}
            nodes.append(replace(node, attributes=node.attributes | bodies))
            wanted.update(nodes[-1].reads())
    return replace(graph, nodes=tuple(reversed(nodes)))


def _draw_flags(net: Builder, mode: Mode) -> list[str]:
    options = [f"--unroll={net.choose('none', 'full', 2, 3)}", "--no-winograd"]
    if mode != Mode.INFERENCE:
        options.append(f"--save={net.choose('states', 'checkpoints')}")
    if mode == Mode.CUDA:
        options.append("--deterministic")
    elif net.chance(0.5) and platform.machine() == "x86_64":
        options.append("--cpu=x86-64-v2")
    return [flag for flag in options if net.chance(0.3)]


def generate(seed: int) -> Case:
    draws = random.Random(seed)
    (mode,) = draws.choices(list(SHARES), list(SHARES.values()))
    # A net of a few families has more of the pairs that rules and fusion look for.
    families = [family for family in FAMILIES if draws.random() < 0.6] or FAMILIES
    motifs = [motif for family in families for motif, share in family.items() for _ in range(share)]
    floats: list[Type] = [F64] if mode == Mode.DIFFERENCES else draws.choice(FLOATS)
    # The stand-ins interpret each thread.
    may_be_large = mode in (Mode.INFERENCE, Mode.GRADIENT)
    elements = draws.choice([300, 2000, 2000, 8000, *[30_000, 150_000] * may_be_large])
    net = Builder(draws, motifs, floats, elements, is_smooth=mode == Mode.DIFFERENCES)
    net.grow(net.choose(1, 2, 2, 3, 3, 4, 5, 6, 8))

    read = {x for node in net.nodes for x in node.reads()}
    outputs = [y for node in net.nodes for y in node.outputs if y not in read or net.chance(0.04)]
    graph = Graph(tuple(net.inputs), tuple(net.nodes), tuple(outputs[-8:]))
    flags, threads = tuple(_draw_flags(net, mode)), net.choose(1, 1, 2, 3)
    return Case(
        seed, mode, graph, net.constants, dict(enumerate(net.feeds)), flags, threads
    ).pruned()
