"""ONNX Runtime's results for a net, and how far rounding may move them."""

import collections
import functools
import itertools
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
import onnx
import onnxruntime
from onnxruntime.capi._pybind_state import get_all_opkernel_def

from random_graphs.case import Case
from random_graphs.graph import (
    BF16,
    F16,
    F32,
    F64,
    I32,
    I64,
    OPSET,
    Array,
    Arrays,
    Graph,
    Node,
    Type,
    Value,
    kind_of,
    schema_name,
    to_model,
)
from random_graphs.sizes import least

# How much of an inexact result may be rounding errors. Where ONNX Runtime lacks a kernel for f64,
# it computes in f32.
NOISE = {F64: 4e-6, F32: 4e-6, F16: 2e-3, BF16: 1.6e-2}
WINOGRAD_NOISE = 2e-5
NOISY_RUNS = 64
RUN = Value("run", F64, ())
EXACT = {
    "Abs", "Ceil", "Clip", "Compress", "Concat", "ConstantOfShape", "DepthToSpace", "Expand",
    "Flatten", "Floor", "Gather", "GatherElements", "GatherND", "GlobalMaxPool", "Hardmax",
    "Identity", "If", "Loop", "Max", "MaxPool", "Min", "Neg", "OneHot", "Pad", "ReduceMax",
    "ReduceMin", "Relu", "Reshape", "Round", "Scan", "Sign", "Slice", "SpaceToDepth", "Split",
    "Squeeze", "Tile", "TopK", "Transpose", "Trilu", "Unsqueeze", "Where",
}  # fmt: skip
# Their errors are relative to the operands, which may cancel, or to 1.
OF_ABSOLUTE_ERROR = {
    "Attention", "BatchNormalization", "Celu", "Conv", "ConvTranspose", "Elu", "Equal", "GRU",
    "Gelu", "GroupNormalization", "InstanceNormalization", "LSTM", "LayerNormalization",
    "LogSoftmax", "Mish", "RNN", "Resize", "Selu", "Sigmoid", "Softplus",
}  # fmt: skip
# ONNX Runtime adds their terms one by one, which in f32 loses more than doppio may.
SERIAL_SUMS = {"Einsum", "LayerNormalization"}

# None for a result whose sizes have moved.
Spreads: TypeAlias = dict[str, Array | None]


class Unanswered(Exception):
    """ONNX Runtime fails on a valid net."""


@functools.cache
def _kernels() -> dict[str, list[dict[str, list[str]]]]:
    kernels = collections.defaultdict(list)
    for each in get_all_opkernel_def():
        # These list f64, and then refuse it.
        if each.op_name in ("GRU", "LSTM"):
            continue
        first, last = each.version_range
        if each.provider == "CPUExecutionProvider" and not each.domain and first <= OPSET <= last:
            kernels[each.op_name].append(each.type_constraints)
    return kernels


def _parameters(formals: Any, values: tuple[Value | None, ...]) -> Iterator[tuple[str, Value]]:
    for index, value in enumerate(values):
        if value:
            yield formals[min(index, len(formals) - 1)].type_str, value


def _held(dtype: Type) -> Type:
    return F32 if dtype in (F16, BF16) else dtype


def _stand_ins(node: Node) -> dict[str, Type]:
    """For each of the operator's type parameters, the nearest type that has a kernel."""
    schema = onnx.defs.get_schema(node.operator, OPSET)
    pairs = [*_parameters(schema.inputs, node.inputs), *_parameters(schema.outputs, node.outputs)]
    types = {parameter: _held(value.dtype) for parameter, value in pairs}
    if node.bodies or node.operator in ("Cast", "ConstantOfShape", "Identity"):
        return {}

    def options(dtype: Type) -> list[Type]:
        if kind_of(dtype) == "f":
            return [F64] if node.operator in SERIAL_SUMS else [dtype, F32]
        return [dtype, *[I32] * (dtype.itemsize < 4), I64, F64, F32]

    choices = [
        dict(zip(types, each, strict=True))
        for each in itertools.product(*map(options, types.values()))
    ]
    for choice in sorted(choices, key=lambda each: sum(each[key] != types[key] for key in types)):
        for kernel in _kernels()[node.operator]:
            if all(schema_name(choice[key]) in kernel[key] for key in kernel if key in choice):
                return {key: dtype for key, dtype in choice.items() if dtype != types[key]}
    # What has no kernel of its own is a function of other operators.
    return {key: F32 for key, dtype in types.items() if dtype == F64}


class _Adapter:
    """Rewrites a net so that ONNX Runtime has a kernel for each node. Halves are held in f32."""

    def __init__(self, is_noisy: bool) -> None:
        self.is_noisy = is_noisy
        self.numbers = itertools.count()
        # What makes the noise differ from run to run, and from turn to turn.
        self.salt = RUN
        # Whether some node of f64 computes in f32.
        self.narrows = False

    def graph(self, graph: Graph, is_turn: bool = False) -> Graph:
        nodes: list[Node] = []
        outer = self.salt
        if is_turn and self.is_noisy:
            self.salt = self._add(
                nodes, "Add", outer, self._add(nodes, "Cast", graph.inputs[0], to=F64)
            )
        for node in graph.nodes:
            self._adapt(node, nodes)
        self.salt = outer
        inputs, outputs = (
            [replace(x, dtype=_held(x.dtype)) for x in each]
            for each in (graph.inputs, graph.outputs)
        )
        return Graph(tuple(inputs), tuple(nodes), tuple(outputs))

    def _new(self, like: Value) -> Value:
        return replace(like, name=f"adapted{next(self.numbers)}")

    def _add(self, nodes: list[Node], operator: str, *inputs: Value, **attributes: Any) -> Value:
        nodes.append(Node(operator, inputs, (self._new(inputs[0]),), attributes))
        return nodes[-1].outputs[0]

    def _adapt(self, node: Node, nodes: list[Node]) -> None:
        if node.operator == "MatMulInteger" and any(
            least(x.shape[-1]) == 0 for x in node.inputs[:1] if x
        ):
            raise Unanswered("it leaves the result of an empty sum unset")
        schema, wider = onnx.defs.get_schema(node.operator, OPSET), _stand_ins(node)
        self.narrows |= F32 in wider.values()
        casts = {
            (parameter, x): self._add(nodes, "Cast", x, to=wider[parameter])
            for parameter, x in _parameters(schema.inputs, node.inputs)
            if parameter in wider
        }
        inputs = tuple(
            x and casts.get((schema.inputs[min(index, len(schema.inputs) - 1)].type_str, x), x)
            for index, x in enumerate(node.inputs)
        )
        attributes = {key: self._setting(node, setting) for key, setting in node.attributes.items()}
        outputs = tuple(map(self._new, node.outputs))
        nodes.append(Node(node.operator, inputs, outputs, attributes))
        for raw, y in zip(outputs, node.outputs, strict=True):
            if wider:
                raw = self._add(nodes, "Cast", raw, to=_held(y.dtype))
            if y.kind == "f" and node.operator not in EXACT:
                raw = self._blur(nodes, node, raw) if self.is_noisy else self._round(nodes, raw)
            if self.is_noisy and node.operator == "Equal":
                raw = self._match_by_chance(nodes, node, raw)
            nodes.append(Node("Identity", (raw,), (y,)))

    def _setting(self, node: Node, setting: object) -> object:
        if isinstance(setting, Graph):
            return self.graph(setting, is_turn=node.operator == "Loop")
        if isinstance(setting, np.ndarray):
            return setting.astype(_held(setting.dtype))
        return _held(setting) if isinstance(setting, np.dtype) else setting

    def _round(self, nodes: list[Node], y: Value) -> Value:
        if y.dtype == _held(y.dtype):
            return y
        return self._add(nodes, "Cast", self._add(nodes, "Cast", y, to=y.dtype), to=F32)

    def _blur(self, nodes: list[Node], node: Node, y: Value) -> Value:
        """Each element's noise is the sine of a large number, which depends on `salt`."""

        def add(operator: str, *inputs: Value, **attributes: Any) -> Value:
            return self._add(nodes, operator, *inputs, **attributes)

        def number(value: float, dtype: Type = F64) -> Value:
            nodes.append(Node("Constant", (), (self._new(y),), {"value": np.array(value, dtype)}))
            return nodes[-1].outputs[0]

        level = max(NOISE[y.dtype], WINOGRAD_NOISE * (node.operator == "Conv"))
        places = add("Range", number(0), add("Cast", add("Size", y), to=F64), number(1))
        angles = add("Mul", add("Add", places, number(next(self.numbers) ** 1.5)), self.salt)
        noise = add("Mul", add("Sin", add("Mul", angles, angles)), number(level))
        noise = add("Reshape", add("Cast", noise, to=_held(y.dtype)), add("Shape", y), allowzero=1)
        blurred = add("Mul", y, add("Add", noise, number(1, _held(y.dtype))))
        if node.operator in OF_ABSOLUTE_ERROR:
            blurred = add("Add", blurred, noise)
        # A CPU takes denormals for zero.
        zero, tiny = (number(x, _held(y.dtype)) for x in (0, float(np.finfo(_held(y.dtype)).tiny)))
        stays = add("Or", add("GreaterOrEqual", add("Abs", y), tiny), add("Equal", y, zero))
        return add("Mul", blurred, add("Cast", stays, to=_held(y.dtype)))

    def _match_by_chance(self, nodes: list[Node], node: Node, equal: Value) -> Value:
        """Rounding can make near floats equal, which noise all but never does."""
        a, b = node.inputs
        if not a or not b or a.kind != "f":
            return equal
        moved = self._add(nodes, "Sub", self._blur(nodes, node, a), a)
        gap = self._add(nodes, "Abs", self._add(nodes, "Sub", a, b))
        return self._add(nodes, "Or", equal, self._add(nodes, "Less", gap, moved))


class Oracle:
    def __init__(self, case: Case, is_noisy: bool = False) -> None:
        self.case, self.outputs = case, case.graph.outputs
        adapter = _Adapter(is_noisy)
        graph = adapter.graph(case.graph)
        self.narrows = adapter.narrows
        graph = replace(graph, inputs=(*graph.inputs, RUN))
        model = to_model(graph, self._hold(case.constants))
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        try:
            self.session = onnxruntime.InferenceSession(model.SerializeToString(), options)
        except Exception as error:
            raise Unanswered(str(error)) from error

    @staticmethod
    def _hold(arrays: Arrays) -> Arrays:
        return {name: x.astype(_held(x.dtype)) for name, x in arrays.items()}

    def run(self, feed: Arrays, number: int = 0) -> Arrays:
        """The noise differs with `number`."""
        given = self._hold(feed) | {RUN.name: np.array((number + 2) ** 0.3)}
        try:
            results = self.session.run([y.name for y in self.outputs], given)
        except Exception as error:
            raise Unanswered(str(error)) from error
        with np.errstate(over="ignore"):
            return {y.name: x.astype(y.dtype) for y, x in zip(self.outputs, results, strict=True)}

    def spreads(self, feed: Arrays, results: Arrays) -> Iterator[Spreads]:
        """How far each element has moved, first not at all, and then after each of many runs in
        which every inexact operation is off by a little. Near a tie, or after cancellation, it is
        far."""
        found: Spreads = {name: np.zeros(x.shape) for name, x in results.items()}
        yield found
        noisy = Oracle(self.case, is_noisy=True)
        for number in range(NOISY_RUNS):
            for name, moved in noisy.run(feed, number).items():
                spread = found[name]
                if spread is None or moved.shape != spread.shape:
                    found[name] = None
                else:
                    found[name] = np.maximum(spread, distance(moved, results[name]))
            yield found


def distance(a: Array, b: Array) -> Array:
    """Infinite between a NaN and a number."""
    wide_a, wide_b = a.astype(F64), b.astype(F64)
    with np.errstate(invalid="ignore", over="ignore"):
        apart = np.nan_to_num(np.abs(wide_a - wide_b), nan=np.inf, posinf=np.inf)
    # Large integers may differ though their doubles do not.
    apart = apart if kind_of(a.dtype) == "f" else np.maximum(apart, 1)
    return np.where((a == b) | (np.isnan(wide_a) & np.isnan(wide_b)), 0, apart)
