"""Builds ONNX models that ONNX's own checker, and sometimes its library, would not take."""

from onnx import ModelProto, TensorProto, helper
from onnx.parser import parse_model

from caffe2_nets import varint

OPSETS = 'opset_import: ["" : 21, "local" : 1]'
INPUTS = "float[2] x, bool flag"


def model(nodes, inputs=INPUTS, functions="", edit=None):
    """Its result is `y`. `edit` changes the graph."""
    made = parse_model(
        f"<ir_version: 10, {OPSETS}> main ({inputs}) => (y) {{ {nodes} }} {functions}"
    )
    if edit:
        edit(made.graph)
    return made


def function(name, nodes):
    """From `a` to `b`."""
    return f'<domain: "local", {OPSETS}> {name} (a) => (b) {{ {nodes} }}\n'


def doubling(levels, innermost, call=""):
    """F0 runs the nodes `innermost` 2^levels times. `call` stands before each call."""
    twice = "{0} t = local.F{1} (a) {0} b = local.F{1} (t)"
    outer = [function(f"F{i}", twice.format(call, i + 1)) for i in range(levels)]
    return "".join(outer) + function(f"F{levels}", innermost)


def constant(name, *values):
    """A list of integers."""
    return f"{name} = Constant <value_ints = [{', '.join(map(str, values))}]> () "


def scalar(name, value):
    kind = "float" if isinstance(value, float) else "int"
    return f"{name} = Constant <value_{kind} = {value}> () "


def filled(name, *shape):
    """Floats that differ, so that nothing can take them for one number."""
    count = 1
    for size in shape:
        count *= size
    return (
        scalar(f"{name}_0", 0.0)
        + scalar(f"{name}_1", 1.0)
        + scalar(f"{name}_n", float(count))
        + constant(f"{name}_s", *shape)
        + f"{name}_r = Range ({name}_0, {name}_n, {name}_1) {name} = Reshape ({name}_r, {name}_s) "
    )


def chain(first, step, count):
    """`step` makes {b} from {a}, with {i} to name others. The last is `last`."""
    names = [first, *(f"v{i}" for i in range(count - 1)), "last"]
    return " ".join(step.format(a=names[i], b=names[i + 1], i=i) for i in range(count)) + " "


def with_weight(nodes="y = Neg (w)", **fields):
    tensor = {"name": "w", "data_type": TensorProto.FLOAT} | fields
    return model(nodes, edit=lambda graph: graph.initializer.add(**tensor))


def with_sparse(count, dims, index=0):
    def add(graph):
        for i in range(count):
            values = helper.make_tensor(f"w{i}", TensorProto.FLOAT, [1], [1])
            indices = helper.make_tensor("", TensorProto.INT64, [1], [index])
            graph.sparse_initializer.add(values=values, indices=indices, dims=dims)

    return model(f"y = Sum ({', '.join(f'w{i}' for i in range(count))})", edit=add)


def field(number, payload):
    return varint(number << 3 | 2) + varint(len(payload)) + payload


def nested(depth, kind):
    """The bytes of a model of `If`s or `Loop`s within one another."""

    def graph(node, inputs, outputs):
        names = [(11, name) for name in inputs] + [(12, name) for name in outputs]
        return field(1, node) + b"".join(field(at, field(1, name.encode())) for at, name in names)

    def node(*arguments, **attributes):
        return helper.make_node(*arguments, **attributes).SerializeToString()

    def holding(name, body):
        return field(5, field(1, name.encode()) + field(6, body))

    inner = node("Neg", ["x"], ["y"])
    otherwise = graph(inner, [], ["y"])
    for _ in range(depth):
        if kind == "If":
            branches = holding("then_branch", graph(inner, [], ["y"]))
            inner = node("If", ["flag"], ["y"]) + branches + holding("else_branch", otherwise)
        else:
            # That the body may stop the loop shows only once it is built, so it is built again.
            body = graph(inner, ["i", "c", "x"], ["flag", "y"])
            inner = node("Loop", ["", "", "x"], ["y"]) + holding("body", body)
    return in_graph(field(1, inner))


def in_graph(fields):
    """The bytes of a model without nodes, whose graph has these fields too."""
    empty = model("y = Neg (x)", edit=lambda graph: graph.ClearField("node"))
    return ModelProto.SerializeToString(empty) + field(7, fields)
