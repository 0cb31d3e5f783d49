"""Turns models into the messages of Case.proto, which the importers' targets read."""

import functools
import re
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from google.protobuf import descriptor_pb2, message_factory, text_format
from google.protobuf.message import DecodeError
from numpy.typing import NDArray

ROOT = Path(__file__).resolve().parents[2]
# In the order of doppio::Element.
ELEMENTS = {
    "bool": "bool",
    **{f"{kind[0]}{bits}": f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)},
    "f16": "float16",
    "bf16": "bfloat16",
    "f32": "float32",
    "f64": "float64",
}
# The targets repeat a tensor's values to fill it.
MAX_VALUES = 16
FLAG_FIELDS = {"--output": "output", "--loss": "objective", "--grad-of": "objective"} | {
    "--wrt": "variable"
}

Case = Any
Arrays = Mapping[str, NDArray[Any]]


@functools.cache
def _classes() -> dict[str, Any]:
    with tempfile.NamedTemporaryFile() as file:
        source = ROOT / "test/fuzz/Case.proto"
        subprocess.run(
            ["protoc", "-I", ROOT, "--include_imports", "-o", file.name, source], check=True
        )
        files = descriptor_pb2.FileDescriptorSet.FromString(file.read()).file
    return dict(message_factory.GetMessages(files))


def new_case(target: str) -> Case:
    return _classes()[f"doppio.fuzz.proto.{target.capitalize()}Case"]()


def as_text(target: str, content: bytes) -> str:
    return text_format.MessageToString(new_case(target).FromString(content))


def _declare(request: Any, declaration: str) -> None:
    match = re.fullmatch(r"(.*):(\w+)\[(.*)\]", declaration)
    names = [*ELEMENTS, *ELEMENTS.values()]
    if not match or match[2] not in names:
        return
    sizes = re.findall(r"\w+", match[3])
    request.input.add(
        name=match[1].encode(),
        element=names.index(match[2]) % len(ELEMENTS),
        size=[int(size) % 2**63 if size.isdigit() else -ord(size[0]) for size in sizes],
    )


def add_flags(request: Any, flags: Sequence[str]) -> None:
    """Takes those of `doppio compile` that reach the importer."""
    for flag, value in zip(flags, flags[1:], strict=False):
        if flag == "--input":
            _declare(request, value)
        elif flag in FLAG_FIELDS:
            getattr(request, FLAG_FIELDS[flag]).append(value.encode())


def _unpack(tensor: Any) -> None:
    """The mutator sees numbers in the typed fields, but only bytes in `raw_data`."""
    if tensor.raw_data and tensor.data_type in range(1, 14):
        dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.data_type)
        field = onnx.helper.tensor_dtype_to_field(tensor.data_type)
        if dtype.kind in "biuf" and len(tensor.raw_data) % dtype.itemsize == 0:
            stored = {"float16": "uint16", "bool": "uint8"}.get(dtype.name, dtype.name)
            getattr(tensor, field).extend(
                np.frombuffer(tensor.raw_data, stored)[:MAX_VALUES].tolist()
            )
            tensor.ClearField("raw_data")
    del tensor.float_data[MAX_VALUES:]


def _trim(graph: Any) -> None:
    del graph.value_info[:]
    for output in graph.output:
        output.ClearField("type")
    for tensor in graph.initializer:
        _unpack(tensor)
    for node in graph.node:
        del node.metadata_props[:]
        for attribute in node.attribute:
            _unpack(attribute.t)
            if attribute.HasField("g"):
                _trim(attribute.g)


def onnx_case(model: bytes) -> Case:
    case = new_case("onnx")
    case.model.ParseFromString(model)
    case.DiscardUnknownFields()
    _trim(case.model.graph)
    return case


def _parse_net(content: bytes, message: Any) -> bool:
    """Returns whether it is text."""
    try:
        message.ParseFromString(content)
        if message.ListFields():
            return False
    except DecodeError:
        pass
    message.Clear()
    text_format.Parse(content.decode("utf-8-sig"), message, allow_unknown_field=True)
    return True


def caffe2_case(model: bytes, init: bytes | None = None) -> Case:
    case = new_case("caffe2")
    try:
        case.as_text = _parse_net(model, case.net)
    except (text_format.ParseError, UnicodeDecodeError):
        case.net.Clear()
    if not any(op.type for op in case.net.op) or any(b"\n" in op.type for op in case.net.op):
        case.ClearField("net")
        case.as_text = _parse_net(model, case.plan)
    if init:
        _parse_net(init, case.init)
    case.DiscardUnknownFields()
    for op in [*case.net.op, *case.init.op]:
        for argument in op.arg:
            if argument.name == b"values":
                del argument.floats[MAX_VALUES:], argument.ints[MAX_VALUES:]
    return case


def copy_of(case: Case) -> Case:
    return case.FromString(case.SerializeToString())


def add_examples(case: Case, arrays: Arrays) -> None:
    """Declares the inputs of a Caffe2 net, and fills them too: each is a constant once a mutation
    drops its declaration."""
    kinds = {"float32": "", "float64": "Double", "int32": "Int", "int64": "Int64", "bool": "Bool"}
    for name, array in arrays.items():
        _declare(case.request, f"{name}:{array.dtype.name}{list(array.shape)}")
        if array.dtype.name in kinds:
            op = case.init.op.add(type=f"GivenTensor{kinds[array.dtype.name]}Fill".encode())
            op.output.append(name.encode())
            op.arg.add(name=b"shape", ints=array.shape)
            values = array.ravel()[:MAX_VALUES]
            if array.dtype.kind == "f":
                op.arg.add(name=b"values", floats=values.tolist())
            else:
                op.arg.add(name=b"values", ints=values.astype(int).tolist())


def with_constants(case: Case, arrays: Arrays) -> Case:
    """An ONNX model whose inputs have these initializers."""
    constant = copy_of(case)
    for name, array in arrays.items():
        if array.dtype.kind in "biuf":
            tensor = constant.model.graph.initializer.add()
            tensor.ParseFromString(onnx.numpy_helper.from_array(array, name).SerializeToString())
            _unpack(tensor)
    return constant


def in_idle_loop(case: Case) -> Case:
    """An ONNX model's nodes in a loop of no turns, where the importer's requirements never fail."""
    idle = copy_of(case)
    graph = idle.model.graph
    graph.ClearField("node")
    graph.initializer.add(name="none", data_type=onnx.TensorProto.INT64, int64_data=[0])
    names = [output.name for output in graph.output]
    body = graph.node.add(op_type="Loop", input=["none"], output=names).attribute.add(name="body")
    body.g.node.extend(case.model.graph.node)
    for name in "turn", "goes on":
        body.g.input.add(name=name)
    for name in "goes on", *names:
        body.g.output.add(name=name)
    return idle


def _keep(entries: Any, wanted: Iterable[bool]) -> None:
    for index, is_wanted in reversed(list(enumerate(wanted))):
        if not is_wanted:
            del entries[index]


def _keep_sources(nodes: Any, names: Iterable[Any]) -> set[Any]:
    """Drops the nodes that `names` do not depend on, and gives the names that the rest mention."""
    needed = set(names)
    for index in reversed(range(len(nodes))):
        if needed.isdisjoint(filter(None, nodes[index].output)):
            del nodes[index]
        else:
            needed.update(nodes[index].input, nodes[index].output)
    return needed


def _last_nodes(nodes: Any) -> list[Any]:
    read = {name for node in nodes for name in node.input if name not in node.output}
    return [node for node in nodes if read.isdisjoint(filter(None, node.output))]


def onnx_parts(case: Case) -> Iterator[Case]:
    """A test's model often has many independent nodes, of which one mutation changes only one."""
    nodes = case.model.graph.node
    if case.request.ListFields() or any(a.HasField("g") for n in nodes for a in n.attribute):
        yield case
        return
    for node in _last_nodes(nodes):
        part = copy_of(case)
        graph = part.model.graph
        needed = _keep_sources(graph.node, node.output)
        for entries in graph.input, graph.initializer, graph.output:
            _keep(entries, [entry.name in needed for entry in entries])
        yield part


def caffe2_parts(case: Case) -> Iterator[Case]:
    nests = any(a.HasField("n") or a.nets for op in case.net.op for a in op.arg)
    if nests or case.request.objective or case.request.output or not case.net.op:
        yield case
        return
    for op in _last_nodes(case.net.op):
        part = copy_of(case)
        needed = _keep_sources(part.net.op, op.output)
        _keep(part.request.input, [entry.name in needed for entry in part.request.input])
        del part.net.external_output[:]
        yield part
