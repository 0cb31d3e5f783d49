"""A net as plain data, which is easier to build, rewrite and shrink than ONNX's messages."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import ml_dtypes
import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from random_graphs.sizes import Shape, Varying

OPSET = 23

Array: TypeAlias = NDArray[Any]
Arrays: TypeAlias = dict[str, Array]
Type: TypeAlias = np.dtype[Any]

BOOL, I32, I64 = np.dtype(bool), np.dtype("i4"), np.dtype("i8")
BF16, F16, F32, F64 = np.dtype(ml_dtypes.bfloat16), np.dtype("f2"), np.dtype("f4"), np.dtype("f8")


def kind_of(dtype: Type) -> str:
    """'f', 'i', 'u' or 'b'."""
    return "f" if dtype == BF16 else dtype.kind


def code_of(dtype: Type) -> int:
    return helper.np_dtype_to_tensor_dtype(dtype)


def schema_name(dtype: Type) -> str:
    return f"tensor({onnx.TensorProto.DataType.Name(code_of(dtype)).lower()})"


@dataclass(frozen=True)
class Value:
    name: str
    dtype: Type
    shape: Shape
    # Otherwise data or a loop's turn decides the sizes, and `shape` gives only the rank.
    has_shape: bool = True

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def kind(self) -> str:
        return kind_of(self.dtype)


@dataclass(frozen=True)
class Node:
    operator: str
    inputs: tuple[Value | None, ...]
    outputs: tuple[Value, ...]
    attributes: dict[str, Any] = field(default_factory=dict)

    @property
    def bodies(self) -> dict[str, "Graph"]:
        return {key: body for key, body in self.attributes.items() if isinstance(body, Graph)}

    def reads(self) -> Iterator[Value]:
        """What its bodies read too."""
        yield from filter(None, self.inputs)
        for body in self.bodies.values():
            yield from body.outputs
            for node in body.nodes:
                yield from node.reads()


@dataclass(frozen=True)
class Graph:
    inputs: tuple[Value, ...]
    nodes: tuple[Node, ...]
    outputs: tuple[Value, ...]

    def walk(self) -> Iterator[Node]:
        for node in self.nodes:
            yield node
            for body in node.bodies.values():
                yield from body.walk()


def to_model(graph: Graph, constants: Arrays) -> onnx.ModelProto:
    main = _to_graph(graph)
    main.initializer.extend(numpy_helper.from_array(x, name) for name, x in constants.items())
    return helper.make_model(main, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=11)


def _to_graph(graph: Graph) -> onnx.GraphProto:
    inputs, outputs = list(map(_declare, graph.inputs)), list(map(_declare, graph.outputs))
    return helper.make_graph(list(map(_to_node, graph.nodes)), "random", inputs, outputs)


def _to_node(node: Node) -> onnx.NodeProto:
    def convert(setting: object) -> Any:
        if isinstance(setting, Graph):
            return _to_graph(setting)
        if isinstance(setting, np.ndarray):
            return numpy_helper.from_array(setting)
        return code_of(setting) if isinstance(setting, np.dtype) else setting

    inputs = [value.name if value else "" for value in node.inputs]
    outputs = [value.name for value in node.outputs]
    attributes = {key: convert(setting) for key, setting in node.attributes.items()}
    return helper.make_node(node.operator, inputs, outputs, outputs[0], **attributes)


def _declare(value: Value) -> onnx.ValueInfoProto:
    """A size's name lists its values. Some values get names of their own, as exporters give."""
    own = f"_{value.name}" if value.name.endswith("7") else ""
    sizes = [
        f"n{'_'.join(map(str, size.values))}{own}" if isinstance(size, Varying) else size
        for size in value.shape
    ]
    shape = sizes if value.has_shape else [None] * value.rank
    return helper.make_tensor_value_info(value.name, code_of(value.dtype), shape)
